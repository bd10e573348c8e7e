from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from tests.fixtures.workspace import (
    MAIN,
    calling,
    check,
    compiler,
    defining,
    drop_section_headers,
    exe,
    lib,
    obj,
    program,
    rows,
    run,
    write,
)

RULE = "calls: {deny: 'cu*Peer*'}"
RUNTIME = (
    defining("cudaMalloc")
    + "int cudaMemcpyPeer(int n) { return n > 1 ? n * cudaMemcpyPeer(n - 1) + 1 : 7; }"
)
DECLARED = "int cudaMemcpyPeer(int);"
USES = {
    "call": "int caller(void) { return cudaMemcpyPeer(2) + 1; }",
    "tail jump": "int caller(void) { return cudaMemcpyPeer(2); }",
    "address": "void *caller(void) { return cudaMemcpyPeer; }",
    "table": "int (*caller[])(int) = {0, cudaMemcpyPeer};",
}
LINKS = {
    "hidden": (lib, ["-fvisibility=hidden"], []),
    "through the PLT": (lib, [], []),
    "through the GOT": (lib, [], ["-fno-plt"]),
    "PIE": (exe, [], ["-fPIE", "-pie"]),
    "fixed address": (exe, [], ["-fno-pie", "-no-pie"]),
    "static": (exe, [], ["-fno-pie", "-static"]),
    "object": (None, [], []),
}
LOOKUP = 'void *dlsym(void *, const char *); void *finder(void) { return dlsym(0, "%s"); }'


def link(how, out, source, cc):
    build, runtime_flags, flags = LINKS[how]
    runtime = obj("runtime.o", RUNTIME, *runtime_flags, cc=cc)
    if build is None:
        Path(out).parent.mkdir(exist_ok=True)
        return run(cc, "-r", "-o", out, obj("user.o", source, "-O2", cc=cc), runtime)
    return build(out, MAIN + source, "-O2", *flags, runtime, cc=cc)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("how", LINKS)
@pytest.mark.slow
def test_every_kind_of_use_is_found_and_mere_presence_is_not(machine, how):
    for name, use in USES.items():
        link(how, f"d/{name}", DECLARED + use, compiler(machine))
    link(how, "d/clean", calling("cudaMalloc"), compiler(machine))
    report = check(RULE, "d")
    assert rows(report) == sorted(f"fail d/{name} cudaMemcpyPeer" for name in USES)
    assert all("caller" in finding.detail for finding in report.findings)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("build", [lib, obj])
def test_a_neighbouring_local_function_and_its_clones(machine, build):
    source = "static __attribute__((noinline)) int cuCtxPeer(int n, int unused) { return n * 3; }"
    build(
        "a", source + "int caller(int n) { return cuCtxPeer(n, 1); }", "-O2", cc=compiler(machine)
    )
    assert rows(check(RULE, "a")) == ["fail a cuCtxPeer"]


@pytest.mark.parametrize(
    "flags", [["-mcmodel=large"], ["-fcf-protection=full", "-Wl,-z,ibtplt"]], ids=str
)
@pytest.mark.parametrize("visibility", ["hidden", "default"])
def test_other_x86_code_models(flags, visibility):
    cc = compiler("x86_64")
    runtime = obj("runtime.o", defining("cudaMemcpyPeer"), cc=cc)
    lib(
        "a.so",
        f'__attribute__((visibility("{visibility}"))) {DECLARED} {USES["call"]}',
        runtime,
        *flags,
        cc=cc,
    )
    (finding,) = check(RULE, "a.so").findings
    assert finding.status == "fail" and "caller" in finding.detail


def test_a_pointer_in_packed_relocations():
    runtime = obj("runtime.o", RUNTIME, "-fvisibility=hidden")
    lib("a.so", DECLARED + USES["table"], runtime, "-Wl,-z,pack-relative-relocs")
    assert rows(check(RULE, "a.so")) == ["fail a.so cudaMemcpyPeer"]


# Options of ld.lld, and the tag of a table that each makes.
PACKINGS = {
    "--pack-dyn-relocs=android": "DT_ANDROID_RELA",
    "--pack-dyn-relocs=android+relr": "DT_RELR",
    "--pack-dyn-relocs=android+relr --use-android-relr-tags": "DT_ANDROID_RELR",
    "--pack-dyn-relocs=relr --use-android-relr-tags": "DT_ANDROID_RELR",
    "--pack-dyn-relocs=android -z rel": "DT_ANDROID_REL",
    "-z rel": "DT_REL",
}


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.slow
def test_every_form_of_relocation_table_gives_the_same_findings(machine):
    source = """
        #define HIDDEN __attribute__((visibility("hidden")))
        HIDDEN int cuHiddenPeer(void) { return 1; }
        HIDDEN int cuUnusedPeer(void) { return 2; }
        int cuExportedPeer(void) { return 3; }
        int cuSlotPeer(void) { return 4; }
        int cuStubPeer(void) { return 5; }
        int cuImportedPeer(void);
        void *table[] = {table, cuHiddenPeer, cuExportedPeer, cuImportedPeer};
        void *taker(void) { return cuSlotPeer; }
        int caller(void) { return cuStubPeer(); }"""
    code = obj("a.o", source, "-fPIC", cc=compiler(machine))

    def findings(*options):
        run(program("ld.lld"), "-shared", *options, code, "-o", "a.so")
        return {f.subject: (f.status, f.detail) for f in check(RULE, "a.so").findings}

    expected = findings()
    assert expected == {
        "cuHiddenPeer": ("fail", "linked statically; pointer in table"),
        "cuExportedPeer": ("fail", "linked statically; pointer in table"),
        "cuImportedPeer": ("fail", "imported; pointer in table"),
        "cuSlotPeer": ("fail", "linked statically; used by taker"),
        "cuStubPeer": ("fail", "linked statically; used by caller"),
    }
    for options, tag in PACKINGS.items():
        assert findings(*options.split()) == expected, options
        with open("a.so", "rb") as file:
            dynamic = ELFFile(file).get_section_by_name(".dynamic")
            assert tag in {entry["d_tag"] for entry in dynamic.iter_tags()}


@pytest.mark.parametrize(
    ("machine", "stray"),
    [
        # The bytes of a call, inside the operand of another instruction.
        ("x86_64", r".byte 0x48, 0xb8, 0xe8\n.long cudaMemcpyPeer - . - 4\n.byte 0, 0, 0\nret"),
        # The word of a BL, in a literal pool.
        ("aarch64", r"ret\n.word 0x94000000 | ((cudaMemcpyPeer - .) >> 2 & 0x3ffffff)"),
    ],
)
def test_a_stray_byte_raises_no_alarm(machine, stray):
    function = r".type {0}, %function\n{0}: {1}\n.size {0}, . - {0}\n"
    code = function.format("cudaMemcpyPeer", "ret") + function.format("innocent", stray)
    lib("a.so", rf'__asm__(".text\n{code}");', cc=compiler(machine))
    assert rows(check(RULE, "a.so")) == []


def test_an_import_names_its_caller_even_without_section_headers():
    lib("a.so", calling("cuMemcpyPeer"))
    (finding,) = check(RULE, "a.so").findings
    assert finding.detail == "imported; used by uses_cuMemcpyPeer"
    assert rows(check(RULE, drop_section_headers("a.so"))) == ["fail a.so cuMemcpyPeer"]


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_a_name_held_as_a_string_is_unknown_even_as_a_merged_tail(machine):
    longer = 'const char *message(void) { return "cannot find cuCtxPeer"; }'
    for name, source in {
        "whole": LOOKUP % "cuCtxPeer",
        "tail": longer + LOOKUP % "cuCtxPeer",
        "prose": longer,
    }.items():
        lib(f"d/{name}", source, "-O2", cc=compiler(machine))
    if machine == "x86_64":  # AArch64 aligns its strings, so the linker may not merge them
        assert b"\0cuCtxPeer\0" not in Path("d/tail").read_bytes()
    assert rows(check(RULE, "d")) == ["unknown d/tail cuCtxPeer", "unknown d/whole cuCtxPeer"]


def test_tables_of_distances():
    clang = program("clang")
    source = """
        const char *m(void) { return "no cuCtxPeer"; }
        const char *name(int n) {
            switch (n) {
                case 0: return "a";
                case 1: return "bb";
                case 2: return "cuCtxPeer";
                case 3: return "c";
            }
            return "";
        }"""
    lib("d/strings", source, "-O2", cc=clang)
    virtual = """
        struct A { virtual int cuCtxPeer(); };
        int A::cuCtxPeer() { return 1; }
        void *f() { return new A; }"""
    flags = "-O2", "-fno-rtti", "-fvisibility=hidden", "-fexperimental-relative-c++-abi-vtables"
    lib("d/vtable", virtual, *flags, f"-fuse-ld={program('ld.lld')}", cc=clang, language="c++")
    expected = ["fail d/vtable _ZN1A9cuCtxPeerEv", "unknown d/strings cuCtxPeer"]
    assert rows(check("calls: {deny: [cuCtxPeer, 'A::cu*']}", "d")) == expected


@pytest.mark.parametrize("pattern", ["cu*Peer*", "cuCtxEnablePeerAccess"])
def test_a_rust_string_has_no_end_mark(pattern):
    source = """extern "C" { fn dlsym(h: usize, n: *const std::ffi::c_char) -> usize; }
        #[no_mangle] pub unsafe extern "C" fn find() -> usize {
            let name = std::ffi::CString::new("cuCtxEnablePeerAccess").unwrap();
            dlsym(0, name.as_ptr())
        }"""
    run(program("rustc"), "-O", "--crate-type=cdylib", write("a.rs", source), "-o", "a.so")
    (row,) = rows(check(f"calls: {{deny: '{pattern}'}}", "a.so"))
    assert row.startswith("unknown a.so cuCtxEnablePeerAccess")


def test_a_further_pattern_hides_no_name_that_other_text_follows():
    source = """extern "C" { fn dlsym(h: usize, n: *const std::ffi::c_char) -> usize; }
        #[no_mangle] pub unsafe extern "C" fn find() -> usize {
            let text = std::hint::black_box("cuCtxEnablePeerAccessNext");
            let name = std::ffi::CString::new(&text[..21]).unwrap(); dlsym(0, name.as_ptr()) }"""
    run(program("rustc"), "-O", "--crate-type=cdylib", write("a.rs", source), "-o", "a.so")
    report = check("calls: {deny: [cuCtxEnablePeerAccess, 'ns:other']}", "a.so")
    assert rows(report) == ["unknown a.so cuCtxEnablePeerAccess"]


def test_a_static_runtime_excuses_a_string_only_while_nothing_else_uses_it():
    runtime = obj(
        "runtime.o", (LOOKUP % "cuCtxPeer").replace("finder", "libcudart_static_1"), "-O2"
    )
    lib("d/clean", MAIN, runtime)
    lib("d/lookup", LOOKUP % "cuCtxPeer", "-O2", runtime)
    assert rows(check(RULE, "d")) == ["unknown d/lookup cuCtxPeer"]


def test_a_stripped_static_program_is_unknown():
    exe("app", "void _start(void) {}", "-static", "-nostdlib", "-s")
    assert rows(check(RULE, "app")) == ["unknown app calls"]


def test_code_that_cannot_be_read_is_unknown():
    lib("a.so", RUNTIME + calling("cuCtxPeer"), cc=compiler("s390x"))
    assert rows(check(RULE, "a.so")) == ["fail a.so cuCtxPeer", "unknown a.so cudaMemcpyPeer"]


def test_code_at_kernel_addresses_is_unknown():
    flags = (
        "-static",
        "-nostdlib",
        "-fPIC",
        "-Wl,-Ttext-segment=0xffffffff81000000",
        "-fvisibility=hidden",
    )
    exe("app", "void _start(void) {}" + RUNTIME, *flags)
    assert "unknown app cudaMemcpyPeer" in rows(check(RULE, "app"))


def test_require_and_conditions():
    lib(
        "a.so", calling("used"), obj("runtime.o", defining("used", "unused"), "-fvisibility=hidden")
    )
    assert rows(check("when: {calls: used}, calls: {require: [used, unused]}", "a.so")) == [
        "fail a.so unused"
    ]


def test_imports_points_to_calls():
    lib("a.so", DECLARED + USES["call"], obj("runtime.o", RUNTIME, "-fvisibility=hidden"))
    report = check("imports: {deny: 'cuda*Peer*'}", "a.so")
    assert report.verdict == "pass" and "defines cudaMemcpyPeer itself" in report.notices[0].message


@pytest.mark.slow
def test_the_real_static_cuda_runtime():
    source = """
        __global__ void k() {}
        int main() { CALL; k<<<1, 1>>>(); return cudaDeviceSynchronize(); }"""
    write("k.cu", source)
    for name, call in {"guilty": "cudaDeviceDisablePeerAccess(1)", "clean": ""}.items():
        nvcc = Path(program("nvcc"))
        run(nvcc, f"-L{nvcc.parents[1]}/lib", "-arch=sm_86", f"-DCALL={call}", "k.cu", "-o", name)
    assert "peer" not in run("nm", "-D", "guilty").stdout.lower()
    (finding,) = check(RULE, "guilty", "clean").findings
    assert (finding.file, finding.detail) == ("guilty", "linked statically; used by main")
