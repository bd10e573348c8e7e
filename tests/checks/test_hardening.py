import pytest

import binaudit
from tests.fixtures.matrix import BUILDERS, SOURCE, grade
from tests.fixtures.workspace import (
    FUNCTION,
    ORIGIN,
    audit,
    broken_rules,
    calling,
    check,
    cli,
    compiler,
    drop_section_headers,
    exe,
    lib,
    obj,
    program,
    rows,
    run,
    write,
)

HARD = (
    "-O2",
    "-fstack-protector-strong",
    "-U_FORTIFY_SOURCE",
    "-D_FORTIFY_SOURCE=2",
    "-Wl,-z,relro,-z,now",
)


def states(path, *features):
    return [binaudit.inspect(path)[0].hardening[feature] for feature in features]


@pytest.mark.parametrize("toolchain", BUILDERS)
@pytest.mark.slow
def test_no_wrong_answer_where_the_flags_are_known(toolchain):
    truths = BUILDERS[toolchain]()
    files = binaudit.inspect("matrix")
    assert {file.path for file in files} == set(truths)
    for file in files:
        for feature, truth in truths[file.path].items():
            # Only the inferred features may stay undecided, and not where the evidence is there.
            provable = truth and "static" not in file.path
            allowed = ["right"]
            if feature in ("canary", "fortify") and not provable:
                allowed.append("undecided")
            assert grade(truth, file.hardening[feature]) in allowed, (file.path, feature)
        if toolchain in ("go", "rust") and file.kind != "static-executable":
            assert (file.hardening["canary"], file.hardening["fortify"]) == ("n/a", "n/a")


def test_without_section_headers_the_answers_are_the_same():
    before = binaudit.inspect(exe("app", SOURCE, *HARD))[0].hardening
    after = binaudit.inspect(drop_section_headers("app"))[0].hardening
    assert before["canary"] == "pass"
    assert {**before, "separate_code": 0} == {**after, "separate_code": 0}


@pytest.mark.parametrize(
    ("machine", "library", "program_state"),
    [("x86_64", "fail", "fail"), ("aarch64", "pass", "unknown")],
)
def test_a_missing_stack_header(machine, library, program_state):
    cc = compiler(machine)
    run(cc, "-c", write("f.s", ".globl _start\n_start: ret\n"), "-o", "f.o")
    run(cc, "-shared", "-nostdlib", "f.o", "-o", "a.so")
    run(cc, "-static", "-nostdlib", "f.o", "-o", "app")
    if "GNU_STACK" in run("readelf", "-lW", "a.so").stdout:
        pytest.skip("this linker always writes a stack header")
    assert [states(path, "nx")[0] for path in ("f.o", "a.so", "app")] == [
        library,
        library,
        program_state,
    ]


def test_an_executable_stack_is_explained():
    (finding,) = audit("default", lib("a.so", FUNCTION, "-Wl,-z,execstack")).findings
    assert "glibc 2.41" in finding.message and "-Wl,-z,noexecstack" in finding.message


@pytest.mark.parametrize("record", [["-frecord-gcc-switches"], ["-g"], ["-g", "-gz"]])
def test_recorded_flags_decide_the_canary(record):
    protected = obj("on.o", SOURCE, "-fno-stack-protector", "-fstack-protector-all", *record)
    assert states(lib("on.so", FUNCTION, "-fstack-protector-strong", *record), "canary") == ["pass"]
    assert states(
        lib("off.so", FUNCTION, "-fno-stack-protector", *record, protected), "canary"
    ) == ["fail"]
    assert states(protected, "canary") == ["pass"]


def test_nothing_to_bind_or_fortify_is_not_applicable():
    assert (
        states(lib("a.so", FUNCTION, "-nostdlib", "-Wl,-z,lazy"), "bind_now", "fortify", "pie")
        == ["n/a"] * 3
    )
    assert states(lib("b.so", calling("memcpy"), "-fno-builtin"), "fortify") == ["n/a"]


@pytest.mark.parametrize(
    ("machine", "flag", "expected"),
    [
        ("x86_64", "-fcf-protection=full", "pass pass n/a n/a"),
        ("i686", "-fcf-protection=branch", "pass fail n/a n/a"),
        ("x86_64", "-fcf-protection=none", "fail fail n/a n/a"),
        ("aarch64", "-mbranch-protection=standard", "n/a n/a pass pass"),
        ("aarch64", "-mbranch-protection=none", "n/a n/a fail unknown"),
    ],
)
def test_control_flow_marks(machine, flag, expected):
    cc = compiler(machine)
    for path in (
        obj("a.o", FUNCTION, flag, cc=cc),
        drop_section_headers(lib("a.so", FUNCTION, "-nostdlib", flag, cc=cc)),
    ):
        assert states(path, "ibt", "shstk", "bti", "pac") == expected.split()


def test_writable_code():
    lib("d/textrel.so", r'int v; __asm__(".text\n.balign 8\n.quad v");', "-Wl,-z,notext")
    lib("d/wx.so", r'__asm__(".section .jit,\"awx\"\n.long 0\n.text");')
    assert rows(audit("default", "d")) == ["fail d/textrel.so no_textrel", "fail d/wx.so no_wx"]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_separate_code(linker):
    program(f"ld.{linker}")
    paths = [
        exe(layout, SOURCE, f"-fuse-ld={linker}", f"-Wl,-z,{layout}")
        for layout in ("separate-code", "noseparate-code")
    ]
    assert [states(path, "separate_code")[0] for path in paths] == ["pass", "fail"]
    assert states(drop_section_headers(paths[0]), "separate_code") == ["unknown"]


def test_files_that_are_never_loaded():
    run(
        "objcopy", "--only-keep-debug", exe("app", SOURCE, "-g", "-fno-pie", "-no-pie"), "app.debug"
    )
    assert set(binaudit.inspect("app.debug")[0].hardening.values()) == {"n/a"}
    run(program("clang"), "--target=bpf", "-c", "-x", "c", "-", "-o", "bpf.o", input=FUNCTION)
    assert set(binaudit.inspect("bpf.o")[0].hardening.values()) == {"n/a"}


def test_rust_metadata_is_never_linked():
    run(program("rustc"), "--crate-type=rlib", write("a.rs", "pub fn f() -> u8 { 1 }"))
    assert rows(audit("default", "liba.rlib")) == []


@pytest.mark.slow
def test_the_built_in_policies():
    lib("plain.so")
    assert rows(audit("default", "plain.so")) == []
    exe("hard", SOURCE, *HARD, "-fPIE", "-pie")
    lib("hard.so", FUNCTION, *HARD)
    assert audit("hardened", "hard", "hard.so").exit_code == 0
    exe("soft", SOURCE, "-fno-pie", "-no-pie", "-Wl,-z,lazy")
    assert broken_rules(audit("hardened", "soft")) == {"pie", "full-relro", "buffer-checks"}
    report = audit("default", lib("paths.so", FUNCTION, f"{ORIGIN}/a:$ORIGINAL:lib::/opt"))
    assert {(f.subject, f.severity) for f in report.findings} == {
        *((entry, "error") for entry in ("$ORIGINAL", "lib", "")),
        ("/opt", "warning"),
    }


@pytest.mark.slow
def test_inspect_shows_files_against_features():
    heading, row = cli(
        "inspect", "-q", exe("app", SOURCE, "-fno-pie", "-no-pie"), status=0
    ).stdout.splitlines()
    cells = dict(zip(heading.split(), row.split(), strict=True))
    assert (cells["pie"], cells["nx"], cells["file"]) == ("fail", "pass", "app")


def test_a_feature_that_applies_to_no_file_is_skipped():
    assert check("hardening: {require: pie}", lib("a.so")).rules[0].skipped


def test_with_bind_now_the_jump_slots_must_lie_inside_relro():
    script = run("ld", "--verbose", "-shared", "-z", "lazy").stdout.split("=" * 50)[1]
    flags = "-Wl,-z,relro,-z,now"
    lib("good.so", calling("g"), flags)
    lib("bad.so", calling("g"), flags, f"-Wl,-T,{write('lazy.ld', script)}")
    both = check("hardening: {require: [relro, bind_now]}", "good.so", "bad.so")
    assert rows(both) == ["fail bad.so relro"]
    assert rows(check("hardening: {require: relro}", "bad.so")) == []
