"""`canary` and `fortify`, by what the machine code does with its buffers."""

import pytest

import binaudit
from tests.fixtures.workspace import MACHINE, audit, compiler, exe, lib, program, rows

HEADERS = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n"
OFF = ("-fno-stack-protector", "-U_FORTIFY_SOURCE")
ON = ("-fstack-protector-strong", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2")
UNSAFE = {
    "sprintf": 'int f(char *s) { char b[64]; sprintf(b, "<%s>", s); return puts(b); }',
    "strcpy": "int f(char **v) { char b[5000]; strcpy(b, v[1]); return puts(b); }",
}
# With the flags, each still leaves a plain call, or no import for the canary.
SOUND = {
    "heap": 'int f(char *b, int n) { return sprintf(b, "%d", n); }',
    "literals": 'int f(int n) { char b[64]; strcpy(b, n ? "yes" : "no"); return puts(b); }',
    "variable": "int f(char *s, int n) { char b[n]; strcpy(b, s); return puts(b); }",
    "either": """int f(char *s, int n) {
        char b[64], *p = n < 64 ? b : malloc(n); strcpy(p, s); return puts(p); }""",
    "bounded": "int f(void) { char b[64]; return read(0, b, sizeof b); }",
    "no-return": "void f(void) { char b[64]; exit(read(0, b, sizeof b)); }",
    "by-value": "struct s { long a[99]; }; int g(struct s); int f(struct s *p) { return !g(*p); }",
    "returned": "struct s { long a[9]; }; struct s g(void); long f(void) { return g().a[3]; }",
}


@pytest.fixture(params=["x86_64 gcc", "aarch64 gcc", "x86_64 clang", "aarch64 clang"])
def build(request):
    machine, name = request.param.split()
    cc = compiler(machine)
    own = []
    if name == "clang":
        cc = program("clang")
        own = [] if machine == MACHINE else [f"--target={machine}-linux-gnu"]
    return lambda out, source, *flags: lib(out, HEADERS + source, "-s", *own, *flags, cc=cc)


def answers(directory):
    return {
        file.path: (file.hardening["canary"], file.hardening["fortify"])
        for file in binaudit.inspect(directory)
    }


def test_a_build_with_no_protection_fails(build):
    for name, source in UNSAFE.items():
        for level in ("-O1", "-O2"):
            build(f"d/{name}{level}.so", source, level, *OFF)
    found = answers("d")
    assert found == dict.fromkeys(found, ("fail", "fail"))


@pytest.mark.slow
def test_a_protected_build_never_fails(build):
    for name, source in (SOUND | UNSAFE).items():
        for level in ("-Os", "-O2"):
            build(f"d/{name}{level}.so", source, level, *ON)
    assert {path: pair for path, pair in answers("d").items() if "fail" in pair} == {}


def test_hardened_fails_only_the_program_with_a_buffer():
    flags = ("-O2", "-fPIE", "-pie", "-Wl,-z,relro,-z,now", *OFF)
    exe("small", HEADERS + 'int main(void) { return puts("x"); }', *flags)
    exe("bad", HEADERS + UNSAFE["sprintf"] + "int main(int n, char **v) { return f(*v); }", *flags)
    assert audit("hardened", "small").exit_code == 0
    report = audit("hardened", "bad")
    assert report.exit_code == 1
    assert {"fail bad canary", "fail bad fortify"} <= set(rows(report))


def test_a_distribution_s_rust_is_not_taken_for_unprotected_c():
    mark = 'const char path[] = "/usr/src/rustc-1.63.0/library/core/src/lib.rs";'
    lib("d/a.so", HEADERS + mark + UNSAFE["sprintf"], *OFF)
    assert answers("d") == {"d/a.so": ("n/a", "n/a")}
