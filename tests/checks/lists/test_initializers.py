"""`initializers`, against the order in which functions really run, and against unstripped twins."""

import sys
from pathlib import Path

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    MAIN,
    causes,
    check,
    compiler,
    cxx_lib,
    drop_section_headers,
    exe,
    lib,
    obj,
    poke,
    program,
    rows,
    run,
    subjects,
    write,
)

# They lie beside a destructor, as the toolchain's own initializer does.
THREE = """
int puts(const char *);
__attribute__((destructor)) static void leave(void) { puts(""); }
__attribute__((constructor)) static void hidden(void) { puts("hidden"); }
__attribute__((constructor)) void exported(void) { puts("exported"); }
__attribute__((constructor(200))) static void early(void) { puts("early"); }
"""
NAMES = ["early", "hidden", "exported"]
ATOMICS = "int n; int next(void) { return __atomic_add_fetch(&n, 1, __ATOMIC_SEQ_CST); }"
LIBRARY = ("-shared", "-fPIC")
LINKS = {
    "library": LIBRARY,
    "pie": ("-fPIE", "-pie"),
    "fixed": ("-no-pie",),
    "static": ("-static",),
    "object": ("-c", "-fPIC"),
}
LLD = "-fuse-ld=lld"


def stripped(path, machine=MACHINE, *flags):
    strip = "strip" if machine == MACHINE else program(f"{machine}-linux-gnu-strip")
    run(strip, *flags, path, "-o", f"{path}.stripped")
    return Path(f"{path}.stripped")


def count_of(path):
    report = check("initializers: {count: {min: 1000}}", path, jobs=1)
    assert subjects(report) == ["count"]
    return report.findings[0].value


def assert_lists(path, names):
    listed = ", ".join(names)
    counted = f"count: {{min: {len(names)}, max: {len(names)}}}"
    rule = f"initializers: {{exactly: [{listed}], order: [{listed}], {counted}}}"
    assert rows(check(rule, path, jobs=1)) == []


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("machine", ["x86_64", "i686", "aarch64", "s390x"])
@pytest.mark.slow
def test_every_kind_of_file_with_and_without_its_names(machine, link):
    path = exe("a", THREE + ATOMICS + MAIN, *LINKS[link], cc=compiler(machine))
    assert_lists(path, NAMES)
    assert count_of(stripped(path, machine, "--strip-unneeded")) == 3


@pytest.mark.parametrize(
    "flags",
    [
        ("-fuse-ld=gold",),
        ("-Wl,-z,pack-relative-relocs",),
        ("-nostartfiles",),
        (LLD,),
        (LLD, "-Wl,-z,rel"),
        (LLD, "-Wl,--pack-dyn-relocs=android"),
        (LLD, "-Wl,--pack-dyn-relocs=android+relr,--use-android-relr-tags"),
    ],
    ids=" ".join,
)
def test_each_linker_and_form_of_relocation(flags):
    if LLD in flags:
        program("ld.lld")
    path = lib("a.so", THREE, *flags)
    assert_lists(path, NAMES)
    assert count_of(stripped(path)) == 3
    assert count_of(drop_section_headers(path)) == 3


@pytest.mark.parametrize(
    "flags", [LIBRARY, ("-static", "-Wl,-lc,-lgcc")], ids=["library", "static"]
)
def test_clangs_own_start_up_object(flags):
    clang = program("clang")
    if not Path(
        run(clang, "-rtlib=compiler-rt", "-print-libgcc-file-name").stdout.strip()
    ).exists():
        pytest.skip("needs compiler-rt")
    path = exe("a", THREE + MAIN, "-rtlib=compiler-rt", "-unwindlib=libgcc", *flags, cc=clang)
    assert " __do_init\n" in run("nm", path).stdout
    assert_lists(path, NAMES)
    assert count_of(stripped(path)) == 3
    source = THREE.replace("early(", "__do_init(") + MAIN
    path = exe("b", source, "-rtlib=compiler-rt", "-unwindlib=libgcc", *flags, cc=clang)
    assert_lists(path, ["__do_init", *NAMES[1:]])


@pytest.mark.parametrize("flags", [LIBRARY, (*LIBRARY, "-nostartfiles"), ("-c",)], ids=" ".join)
@pytest.mark.parametrize(
    "name", ["__do_init", "frame_dummy", "init_cacheinfo", "init_have_lse_atomics"]
)
def test_a_constructor_that_is_named_like_the_toolchains(name, flags):
    source = f"""
    int puts(const char *);
    __attribute__((constructor(200))) static void {name}(void) {{ puts("in"); }}
    __attribute__((destructor)) static void __do_fini(void) {{ puts("out"); }}
    """
    path = exe("a", source, *flags)
    assert subjects(check("initializers: {allow: []}", path, jobs=1)) == [name]
    assert count_of(path) == 1


def test_the_order_is_that_in_which_they_run():
    source = """
    static void first(void) { puts("first"); }
    static void old(void) { puts("old"); }
    __attribute__((used, section(".preinit_array"))) static void (*a)(void) = first;
    __attribute__((used, section(".ctors.65000"))) static void (*b)(void) = old;
    """
    called = run(exe("app", THREE + source + MAIN).resolve()).stdout.split()
    assert len(called) == 5
    assert_lists("app", called)
    assert_lists(obj("a.o", THREE + source), called)
    backwards = ", ".join(reversed(called))
    assert subjects(check(f"initializers: {{order: [{backwards}]}}", "app")) == sorted(called[1:])


def test_ctors_that_the_linker_left_apart():
    program("ld.lld")
    source = """
    void elsewhere(void);
    static void here(void) {}
    __attribute__((used, section(".ctors"))) static void (*table[])(void) = {
        (void (*)(void))-1, here, elsewhere, 0};
    """
    assert_lists(lib("a.so", source, LLD), ["elsewhere", "here"])


def test_global_objects_are_named_after_their_source_file():
    write("widget.cpp", "int start(); int value = start();")
    cxx_lib("a.so", "", "widget.cpp")
    assert subjects(check("initializers: {allow: []}", "a.so")) == ["_GLOBAL__sub_I_widget.cpp"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("deny: hidden", ["unknown initializers"]),
        ("deny: exported", ["fail exported"]),
        ("allow: exported", ["unknown initializers"]),
        ("require: hidden", ["unknown hidden"]),
        ("require: exported", []),
        ("require: set_fast_math", ["fail set_fast_math"]),
        ("count: {max: 3}, deny: set_fast_math", []),
        ("count: {max: 2}", ["fail count"]),
        ("count: {max: 2}, except: hidden", ["unknown initializers"]),
        ("count: {max: 3}, except: hidden", []),
        ("count: {max: 1, of: 'e*'}", ["unknown initializers"]),
        ("count: {min: 2, of: 'e*'}", ["unknown initializers"]),
        ("count: {min: 4, of: 'e*'}", ["fail count"]),
        ("count: {max: 0, of: set_fast_math}", []),
    ],
)
def test_a_stripped_file_is_unknown_just_where_the_lost_names_matter(options, expected):
    report = check(f"initializers: {{{options}}}", lib("a.so", THREE, "-s"), jobs=1)
    assert [row.replace(" a.so", "") for row in rows(report)] == expected


def test_a_stripped_file_that_has_none_passes():
    lib("out/a.so", FUNCTION, "-s")
    exe("out/static", MAIN, "-s", "-static")
    assert rows(check("initializers: {exactly: [], count: {max: 0}}", "out")) == []


def test_tables_that_cannot_be_found_are_unknown():
    drop_section_headers(exe("out/static", THREE + MAIN, "-static"))
    obj("out/bytecode.o", THREE, "-flto")
    assert rows(check("initializers: {count: {max: 9}}", "out")) == [
        "unknown out/bytecode.o initializers",
        "unknown out/static initializers",
    ]


def test_a_machine_whose_code_is_not_read():
    path = lib("a.so", THREE, "-s")
    poke(path, 18, (243).to_bytes(2, "little"))  # RISC-V
    assert count_of(path) == 3
    assert rows(check("initializers: {deny: set_fast_math}", path)) == ["unknown a.so initializers"]


def test_a_pointer_that_leads_nowhere_is_damage():
    source = '__attribute__((used, section(".init_array"))) static long wild = 0x7fff0000;'
    report = check("initializers: {count: {max: 9}}", lib("a.so", source))
    assert "which no segment loads" in causes(report)["a.so"]


def fast_math_object(cc):
    return run(cc, "-print-file-name=crtfastmath.o").stdout.strip()


@pytest.mark.parametrize("machine", ["x86_64", "i686", "aarch64"])
def test_fast_math_is_known_by_its_code(machine):
    cc = compiler(machine)
    rounding = {
        "aarch64": 'asm volatile("msr fpcr, %0" :: "r"(1L << 22));',
    }.get(machine, 'int mode = 0x3f80; asm volatile("ldmxcsr %0" :: "m"(mode));')
    others = THREE + f"__attribute__((constructor)) static void round_down(void) {{ {rounding} }}"
    lib("out/clean.so", others, "-s", "-O2", cc=cc)
    lib("out/guilty.so", others, "-s", "-O2", fast_math_object(cc), cc=cc)
    lib("out/named.so", others, "-O2", fast_math_object(cc), cc=cc)
    assert rows(check("initializers: {deny: set_fast_math}", "out")) == [
        "fail out/guilty.so set_fast_math",
        "fail out/named.so set_fast_math",
    ]
    assert count_of("out/guilty.so") == count_of("out/named.so") == 5


@pytest.mark.parametrize("flags", [(), ("-ffast-math",), ("-Ofast",)], ids=" ".join)
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_fast_math_fails_just_if_loading_changes_arithmetic(cc, flags):
    path = lib("a.so", THREE, "-s", *flags, cc=program(cc))
    script = "import ctypes, sys; x = 1e-308; ctypes.CDLL('./a.so'); sys.exit(7 * (x / 100 == 0))"
    status = run(sys.executable, "-c", script, check=False).returncode
    expected = {0: [], 7: ["set_fast_math"]}[status]
    assert subjects(check("initializers: {deny: set_fast_math}", path)) == expected


def test_in_a_condition():
    lib("out/clean.so", THREE, "-s")
    lib("out/guilty.so", THREE, "-s", fast_math_object("gcc"))
    rule = "when: {initializers: set_fast_math}, exports: {deny: exported}"
    assert rows(check(rule, "out")) == ["fail out/guilty.so exported"]
