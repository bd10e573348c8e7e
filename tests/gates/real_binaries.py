"""Stand-ins for the programs and libraries that real projects gate.

GATES gives each policy a function that makes a passing build and returns its path, and a table.
A row holds the ids of the rules that must block, and the changes to that build; `vars` goes to
the policy instead.
"""

from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    OLD_ORIGIN,
    ORIGIN,
    calling,
    compiler,
    cxx_lib,
    defining,
    exe,
    lib,
    obj,
    poke,
    run,
    versioned_lib,
    write,
)

START = "void _start(void) {}"
PIE = ("-fPIE", "-pie")
BARE = ("-nostdlib", "-fno-builtin", "-fno-stack-protector")
E_MACHINE = {
    "x86_64": 62,
    "aarch64": 183,
    "ppc64le": 21,
    "riscv64": 243,
    "loongarch64": 258,
    "armv7l": 40,
    "ppc64": 21,
}


def relabel(path, machine):
    """Makes a file claim another machine, so that one compiler reaches the rules of all."""
    order = "little" if path.read_bytes()[5] == 1 else "big"
    poke(path, 18, E_MACHINE[machine].to_bytes(2, order))
    return path


def stubs(*names, flags=()):
    """Libraries to link against, which are not shipped."""
    return [lib(f"stubs/{name}", "", "-nostdlib", *flags) for name in names]


def needing(*versions):
    """The source and the library that make a file need just these symbol versions."""
    functions = {version: [f"from_{number}"] for number, version in enumerate(versions)}
    return calling(*(names[0] for names in functions.values())), versioned_lib(
        "stubs/libc.so.6", functions
    )


def in_section(name, flags, content):
    return rf'__asm__(".pushsection {name},{flags}\n.balign 8\n{content}\n.popsection");'.replace(
        "'", r"\""
    )


BITCOIN_ABIS = {
    "x86_64": ("/lib64/ld-linux-x86-64.so.2", "3,2,0"),
    "aarch64": ("/lib/ld-linux-aarch64.so.1", "3,7,0"),
    "ppc64le": ("/lib64/ld64.so.2", "3,10,0"),
    "riscv64": ("/lib/ld-linux-riscv64-lp64d.so.1", "4,15,0"),
    "armv7l": ("/lib/ld-linux-armhf.so.3", "3,2,0"),
    "ppc64": ("/lib64/ld64.so.1", "3,2,0"),
}


def bitcoin_symbols(
    machine=MACHINE, loader=None, kernel=None, version="GLIBC_2.27", needs="libm.so.6", flag="-O0"
):
    usual_loader, usual_kernel = BITCOIN_ABIS.get(machine, BITCOIN_ABIS[MACHINE])
    note = rf".long 4,16,1\n.asciz 'GNU'\n.long 0,{kernel or usual_kernel}"
    source = START + in_section(".note.ABI-tag", "'a',%note", note).replace("balign 8", "balign 4")
    flags = (*BARE, *PIE, flag, f"-Wl,--dynamic-linker,{loader or usual_loader}")
    if alike := {"armv7l": "i686", "ppc64": "s390x"}.get(
        machine
    ):  # the same word size and byte order
        return relabel(exe("bitcoind", source, *flags, cc=compiler(alike)), machine)
    calls, libc = needing(version)
    return relabel(exe("bitcoind", source + calls, *flags, libc, *stubs(needs)), machine)


def bitcoin_security(
    machine=MACHINE, calls=("__stack_chk_fail", "__memcpy_chk"), main="f30f1efa", extra="", flags=()
):
    code = ",".join(map(str, bytes.fromhex(main)))
    source = in_section(
        ".text", "'ax'", rf".globl main\n.type main,%function\nmain: .byte {code}\n.size main,4"
    )
    libc = versioned_lib("stubs/libc.so.6", {"GLIBC_2.17": calls})
    linking = (
        *(() if "-no-pie" in flags else PIE),
        "-Wl,-z,relro,-z,now,-z,separate-code,-z,noexecstack",
        *flags,
    )
    return relabel(
        exe("bitcoind", START + source + calling(*calls) + extra, *BARE, *linking, libc), machine
    )


def pytorch(
    functions=100,
    extra="",
    c10="cpuinfo_initialize",
    uses="cpuinfo_initialize",
    cuda="f",
    machine=MACHINE,
):
    source = """namespace std {
        template<class> class list;
        inline namespace __cxx11 { template<class> class basic_string; }
    }"""
    source += "".join(
        f"namespace at {{ void f{n}(std::basic_string<char>&) {{}} }}" for n in range(functions)
    )
    relabel(
        cxx_lib(
            "torch/lib/libtorch_cpu.so", f'{source} extern "C" {{ {calling(uses)} }} {extra}', *BARE
        ),
        machine,
    )
    relabel(lib("torch/lib/libc10.so", defining(c10), *BARE), machine)
    relabel(lib("torch/lib/libtorch_cuda.so", defining(cuda), *BARE), machine)
    return "torch"


def firefox(version="GLIBCXX_3.4.19", needs=(), extra="", flags=(), rust="socketpair", helper=None):
    calls, libc = needing("GLIBC_2.17", version)
    lib("dist/libxul.so", calls + extra, *BARE, *flags, *stubs(*needs), libc)
    run("ar", "rc", "dist/libgkrust.a", obj("rust.o", calling(rust)))
    if helper:
        exe(f"dist/{helper}", START, *BARE, "-static", "-no-pie")
    return "dist"


CUOPT_API = ("cuOptCreateProblem", "cuOptReadProblem", "cuOptSolve", "cuOptDestroyProblem")


def cuopt(api=CUOPT_API, extra=""):
    source = """
        namespace rmm { struct stream {}; void throw_error() {} template<class T> void fill(T) {} }
        namespace cuopt {
            void solve(rmm::stream s) { rmm::fill(s); }
            namespace details { void f() {} }
        }"""
    return cxx_lib("libcuopt.so", f'{source} extern "C" {{ {defining(*api)} }} {extra}', *BARE)


def scipy(exports=("PyInit__ufuncs",)):
    script = write(
        "exports.map",
        f"{{ {'global: ' + '; '.join(exports) + ';' if exports else ''} local: *; }};",
    )
    lib(
        "scipy/special/_ufuncs.abi3.so",
        defining("PyInit__ufuncs", "helper"),
        f"-Wl,--version-script,{script}",
    )
    for name in ("libspecial_error.so", "libgfortran.so.5"):
        lib(f"scipy/special/{name}", defining("get", "set"), *BARE)
    return "scipy"


BUILD_ID = "0123456789abcdef" * 2 + "01234567"


def envoy(build_id=BUILD_ID, flags=PIE, needs=(), plugin_needs=None, extra=""):
    write("build-id.txt", f"{BUILD_ID}\n")
    libraries = stubs(*needs)
    if plugin_needs:
        libraries += [lib("bin/libplugin.so", FUNCTION, *BARE, *stubs(*plugin_needs)), ORIGIN]
    exe(
        "bin/envoy-static", START + extra, *BARE, *flags, f"-Wl,--build-id=0x{build_id}", *libraries
    )
    return "bin"


def tt_metal(path="$ORIGIN:/opt/openmpi/lib", tags="enable"):
    return lib(
        "libtt_metal.so",
        FUNCTION,
        *BARE,
        *([f"-Wl,--{tags}-new-dtags,-rpath,{path}"] if path else []),
    )


def mesa(exports=("eglInitialize", "eglTerminate"), optional="eglOptional"):
    write("required.txt", "# EGL 1.0\neglInitialize\neglTerminate\n")
    write("optional.txt", optional)
    return lib(
        "libEGL.so.1", defining(*exports, "_ZNSt6vectorIiE5clearEv", "__cxa_guard_abort"), *BARE
    )


def bun(version="GLIBC_2.17", needs=(), shipped=()):
    calls, libc = needing(version)
    libraries = [lib(f"bin/{name}", FUNCTION, *BARE) for name in shipped]
    exe("bin/bun", START + calls, *BARE, ORIGIN, libc, *stubs(*needs), *libraries)
    return "bin"


DWARF = ("abbrev", "aranges", "frame", "info", "line", "ranges", "str")


def firecracker(flags=("-static", "-no-pie"), dwarf=DWARF, extra=""):
    sections = "".join(in_section(f".debug_{name}", "''", ".quad 0") for name in dwarf)
    # What crtbegin.o brings to a real link.
    start_up = "static __attribute__((used)) void frame_dummy(void) {}"
    program = exe("release/firecracker", START + start_up + sections + extra, *BARE, *flags)
    run("objcopy", "--only-keep-debug", program, "release/firecracker.debug")
    run("objcopy", "--strip-debug", program)
    return "release"


ANDROID = {"os": "android"}
ITERATOR = "namespace std { struct recursive_directory_iterator { void pop(); }; }"
STATIC_PIE = ("-fPIE", "-static-pie")

GATES = {
    "bitcoin-symbols": (
        bitcoin_symbols,
        *(("", {"machine": machine}) for machine in BITCOIN_ABIS),
        *((f"abi-{machine}", {"machine": machine, "kernel": "5,4,0"}) for machine in BITCOIN_ABIS),
        ("abi-ppc64le", {"machine": "ppc64le", "loader": "/lib64/ld64.so.1"}),
        ("known-machine", {"machine": "loongarch64"}),
        ("symbol-versions", {"version": "GLIBC_2.28"}),
        ("", {"version": "GLIBC_2.28", "vars": {"glibc": "2.31"}}),
        ("symbol-versions", {"version": "GLIBCXX_3.4"}),
        ("no-exports", {"flag": "-rdynamic"}),
        ("", {"flag": "-rdynamic", "machine": "riscv64"}),
        ("known-libraries", {"needs": "libm.so.7"}),
        ("no-search-path", {"flag": ORIGIN}),
        ("no-search-path", {"flag": OLD_ORIGIN}),
    ),
    "bitcoin-security": (
        bitcoin_security,
        ("pie", {"flags": ["-no-pie"]}),
        ("stack-not-executable", {"flags": ["-Wl,-z,execstack"]}),
        ("full-relro", {"flags": ["-Wl,-z,norelro"]}),
        ("full-relro", {"flags": ["-Wl,-z,lazy"]}),
        ("canary", {"calls": ["__memcpy_chk"]}),
        ("fortified", {"calls": ["__stack_chk_fail"]}),
        ("", {"calls": ["__stack_chk_fail"], "extra": 'const char option[] = "\\0--monolithic";'}),
        ("section-permissions", {"flags": ["-Wl,-z,noseparate-code"]}),
        ("section-permissions plt-is-code", {"extra": in_section(".plt", "'awx'", ".quad 0")}),
        ("plt-is-data", {"machine": "ppc64le"}),
        ("control-flow", {"machine": "x86_64", "main": "90909090"}),
        ("", {"machine": "aarch64", "main": "90909090"}),
    ),
    "pytorch-symbols": (
        pytorch,
        ("no-old-abi", {"extra": "namespace c10 { static void old(std::list<int>&) {} }"}),
        ("", {"extra": "namespace cudnn { void old(std::list<int>&) {} }"}),
        ("new-abi-in-use", {"functions": 99}),
        (
            "no-static-libstdcxx",
            {"extra": ITERATOR + "void std::recursive_directory_iterator::pop() {}"},
        ),
        (
            "",
            {
                "extra": ITERATOR
                + "static void walk() { std::recursive_directory_iterator().pop(); }"
            },
        ),
        ("c10-owns-cpuinfo", {"c10": "f"}),
        ("no-second-cpuinfo", {"cuda": "cpuinfo_get_cores"}),
        ("cpu-imports-cpuinfo", {"uses": "f"}),
        ("", {"c10": "f", "uses": "f", "cuda": "cpuinfo_get_cores", "machine": "ppc64le"}),
    ),
    "firefox-binaries": (
        firefox,
        *(
            ("old-runtime", {"version": v})
            for v in ("GLIBC_2.18", "GLIBCXX_3.4.20", "CXXABI_1.3.8", "GCC_7.0.0")
        ),
        ("", {"version": "GCC_4.8.0"}),
        ("", {"version": "GLIBC_2.18", "vars": {"stdcxx_compat": "off"}}),
        ("dynamically-linked", {"helper": "updater"}),
        ("", {"helper": "libclang-plugin.so"}),
        (
            "no-text-relocations",
            {"extra": in_section(".text", "'ax'", ".quad elsewhere"), "flags": ["-Wl,-z,notext"]},
        ),
        ("xul-segments", {"flags": ["-Wl,-N,-Bdynamic"]}),
        ("", {"needs": ["libmozglue.so", "libc.so"], "vars": ANDROID}),
        ("", {"needs": ["libc.so"], "vars": ANDROID}),
        ("mozglue-before-libc", {"needs": ["libc.so", "libmozglue.so"], "vars": ANDROID}),
        ("mozglue-before-libc", {"needs": ["libmozglue.so"], "vars": ANDROID}),
        ("rust-stays-offline", {"rust": "recv"}),
        ("", {"extra": calling("recv")}),
    ),
    "cuopt-exports": (
        cuopt,
        ("private-namespaces", {"extra": "namespace rmm { void allocate() {} }"}),
        (
            "private-namespaces",
            {"extra": "namespace cuopt { namespace routing { namespace detail { int n; } } }"},
        ),
        (
            "private-namespaces",
            {"extra": "struct io_error; namespace rmm { void log(io_error&) {} }"},
        ),
        ("c-api", {"api": CUOPT_API[1:]}),
        ("c-api", {"api": CUOPT_API[1:], "extra": "int cuOptCreateProblem;"}),
        ("", {"api": (), "vars": {"c_api": "no"}}),
        (
            "logger-stays-private",
            {"extra": "namespace cuopt { __attribute__((weak)) void default_logger() {} }"},
        ),
    ),
    "scipy-symbol-hiding": (
        scipy,
        ("one-export", {"exports": ["PyInit__ufuncs", "helper"]}),
        ("one-export", {"exports": []}),
    ),
    "envoy-executable": (
        envoy,
        ("", {"flags": STATIC_PIE}),
        ("static-cxx-runtime", {"needs": ["libstdc++.so.6"]}),
        ("static-cxx-runtime", {"plugin_needs": ["libgcc_s.so.1"]}),
        ("whole-closure", {"needs": ["libicuuc.so.72"]}),
        ("pie", {"flags": ["-no-pie"]}),
        ("build-id", {"build_id": "f" * 40}),
        ("fips-module", {"vars": {"fips": "yes"}}),
        ("", {"vars": {"fips": "yes"}, "extra": "static void BORINGSSL_bcm_text_start(void) {}"}),
    ),
    "tt-metal-rpath": (
        tt_metal,
        ("origin-first", {"path": "/opt/openmpi/lib:$ORIGIN"}),
        ("origin-first", {"path": "/opt/openmpi/lib:$ORIGIN/../lib", "tags": "disable"}),
        *(
            ("no-build-paths", {"path": f"$ORIGIN:{path}"})
            for path in ("/src/tt/build", "/tmp/b", "/home/me")
        ),
        ("has-origin", {"path": "/opt/openmpi/lib"}),
        ("has-origin", {"path": ""}),
    ),
    "mesa-symbols": (
        mesa,
        ("", {"exports": ["eglInitialize", "eglTerminate", "eglOptional"]}),
        (
            "exports-match-list",
            {"exports": ["eglInitialize", "eglTerminate", "eglOptional"], "optional": ""},
        ),
        ("exports-match-list", {"exports": ["eglInitialize"]}),
    ),
    "bun-symbols": (
        bun,
        ("old-glibc", {"version": "GLIBC_2.18"}),
        ("no-libatomic", {"shipped": ["libatomic.so.1"]}),
        ("no-libatomic whole-closure", {"needs": ["libatomic.so.1"]}),
        ("whole-closure", {"needs": ["libicuuc.so.72"]}),
    ),
    "firecracker-binary": (
        firecracker,
        ("", {"flags": STATIC_PIE}),
        ("static", {"flags": PIE}),
        ("debug-info", {"dwarf": DWARF[1:]}),
        ("no-gdb", {"extra": "static void _ZN3vmm3gdb6target3runE(void) {}"}),
    ),
}
