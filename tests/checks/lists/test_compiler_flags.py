"""`compiler_flags`, on files whose flags are known because the test chose them."""

from pathlib import Path

import pytest

from binaudit.names.compiler_flags import flags_in_force
from tests.fixtures.workspace import (
    check,
    cli,
    compiler,
    defining,
    exe,
    lib,
    obj,
    poke,
    program,
    rows,
    run,
    write,
)

STRONG = "-fstack-protector-strong"
RULE = f"compiler_flags: {{require: {STRONG}}}"
MAIN = "int atexit(void (*)(void)), g(void); void f(void) {} int main() { atexit(f); return g(); }"


def unit(name, *flags, cc="gcc"):
    source = "__attribute__((noipa)) " + defining(name, f"{name}_too")
    run(cc, "-c", "-fPIC", "-O2", *flags, write(f"{name}.c", source))
    return f"{name}.o"


@pytest.mark.parametrize(
    ("tool", "flags"),
    [
        ("gcc", "-gdwarf-2"),
        ("gcc", "-gdwarf-4 -ffunction-sections -Wl,--gc-sections"),
        ("gcc", "-gdwarf-5 -gdwarf64"),
        ("gcc", "-g -gz"),
        ("gcc", "-g -gz=zlib-gnu"),
        ("gcc", "-g -flto"),
        ("gcc", "-g -no-pie -fdebug-types-section"),
        ("clang", "-gdwarf-5 -grecord-command-line -ffunction-sections"),
        ("musl-gcc", "-g"),
        ("aarch64", "-g"),
        ("i686", "-g"),
        ("s390x", "-g"),
    ],
)
@pytest.mark.slow
def test_every_unit_must_have_the_flag(tool, flags):
    cc = program(tool) if "gcc" in tool or tool == "clang" else compiler(tool)
    flags = flags.split()
    for name, other in (("good", [*flags, STRONG]), ("mixed", flags), ("blind", [STRONG])):
        if name == "blind" and "-flto" in flags:
            other = [STRONG, "-flto"]
        exe(name, MAIN, "-O2", *flags, STRONG, unit("g", *other, cc=cc), cc=cc)
    report = check(RULE, "good", "mixed", "blind")
    assert rows(report) == [f"fail mixed {STRONG}", f"unknown blind {STRONG}"]
    assert any("not in force in g.c" in finding.message for finding in report.findings)


@pytest.mark.parametrize("machine", ["x86_64", "i686", "aarch64", "s390x"])
def test_object_files_are_relocated(machine):
    cc = compiler(machine)
    good, bad, blind = unit("a", "-g", STRONG, cc=cc), unit("b", "-g", cc=cc), unit("c", cc=cc)
    run(cc, "-r", "-nostdlib", good, bad, "-o", "mixed.o")
    run(cc, "-r", "-nostdlib", good, blind, "-o", "blind.o")
    report = check(RULE, good, "mixed.o", "blind.o")
    assert rows(report) == [f"fail mixed.o {STRONG}", f"unknown blind.o {STRONG}"]
    assert any("not in force in b.c" in finding.message for finding in report.findings)


@pytest.mark.parametrize(
    ("written", "in_force"),
    [
        (f"-O2 {STRONG} -O0 -fno-stack-protector", "-O0 -fno-stack-protector"),
        ("-g", "-g -O0"),
        ("-O1 -fno-plt -fplt -fPIC -fno-pie", "-O1 -fplt -fno-pie"),
        ("-O1 -fcf-protection -fcf-protection=none", "-O1 -fcf-protection=none"),
        ("-O1 -fsanitize=a,b -fno-sanitize=a", "-O1 -fno-sanitize=a -fsanitize=b"),
        ("-O1 -fsanitize=a -fno-sanitize=all", "-O1 -fno-sanitize=all"),
        ("-O1 -D A=1 -U A -Wp,-DB=2", "-O1 -UA -DB=2"),
        ("-O1 --param a=1 --param=b=1 --param=a=2", "-O1 --param=a=2 --param=b=1"),
    ],
)
def test_the_last_flag_wins(written, in_force):
    assert flags_in_force(f"clang version 14 {written}") == tuple(in_force.split())


def test_deny_names_the_unit_and_sees_the_default_level():
    lib("a.so", defining("f"), "-g", unit("g", "-g"))
    lib("b.so", defining("f"), "-g", "-O0", "-O2")
    report = check("compiler_flags: {deny: -O0}", "a.so", "b.so")
    assert rows(report) == ["fail a.so -O0"]
    assert "<stdin>" in report.findings[0].message and "g.c" not in report.findings[0].message


def test_merged_command_lines_can_fail_a_linked_file_but_not_pass_it():
    record = "-frecord-gcc-switches"
    good = unit("g", record, STRONG)
    lib("a.so", defining("f"), "-s", record, good)
    lib("b.so", defining("f"), "-s", good)
    assert rows(check(RULE, "a.so", "b.so", good)) == [
        f"fail a.so {STRONG}",
        f"unknown b.so {STRONG}",
    ]


def test_assembly_and_split_dwarf_are_unknown():
    run("gcc", "-g", "-c", write("fast.s", ".text\nfast: nop\n.long 0x12345678\n"))
    lib("a.so", defining("f"), "-g", STRONG, "fast.o")
    lib("b.so", defining("f"), "-g", STRONG, unit("g", "-g", "-gsplit-dwarf", STRONG))
    report = check(RULE, "a.so", "b.so")
    assert rows(report) == [f"unknown a.so {STRONG}", f"unknown b.so {STRONG}"]
    assert "fast.s" in report.findings[0].message and "g.dwo" in report.findings[1].message
    assert "build without -gsplit-dwarf" in report.findings[1].message


def test_what_gcc_does_not_record_is_unknown_and_warned_of():
    obj("gcc.o", defining("f"), "-g", "-DNDEBUG")
    obj("clang.o", defining("f"), "-g", "-grecord-command-line", "-DNDEBUG", cc=program("clang"))
    assert rows(check("compiler_flags: {deny: -DNDEBUG}", "gcc.o", "clang.o")) == [
        "fail clang.o -DNDEBUG",
        "unknown gcc.o compiler_flags",
    ]
    report = check("compiler_flags: {require: -DNDEBUG}", "gcc.o", "clang.o")
    assert rows(report) == ["unknown gcc.o -DNDEBUG"]
    done = cli("validate", "binaudit.yaml")
    assert "gcc does not record" in done.stdout + done.stderr


def test_link_time_code_in_a_namespace_is_covered():
    source = "namespace n { int f(int x) { return x * 3; } }"
    path = lib("a.so", source, "-g", "-O2", "-flto", STRONG, cc="g++", language="c++")
    assert rows(check(RULE, path)) == []


def test_damaged_dwarf_is_an_error():
    path = lib("a.so", defining("f"), "-g", STRONG)
    run("objcopy", "--dump-section", ".debug_info=info", path)
    with open("info", "rb") as info:
        poke(path, path.read_bytes().index(info.read()) + 4, b"\x63\x63")
    (error,) = check(RULE, path).errors
    assert "DWARF is damaged" in error.message


def test_a_debug_file_decides_flags_and_canary_also_after_dwz():
    Path("debug").mkdir()
    source = "struct s { int a, b; long c, d; }; int f(struct s *p) { return p->a; }"
    flags = {"on": STRONG, "on2": STRONG, "off": "-fno-stack-protector"}
    for name, flag in flags.items():
        lib(f"{name}.so", source, "-g", "-O2", flag, "-Wl,--build-id")
        run("objcopy", "--only-keep-debug", f"{name}.so", f"debug/{name}")
        run("strip", f"{name}.so")
    run(program("dwz"), "-m", "debug/shared", *(f"debug/{name}" for name in flags))
    rule = f"{RULE}, hardening: {{require: canary}}"
    report = check(rule, "on.so", "off.so", debug=["debug"])
    assert rows(report) == [f"fail off.so {STRONG}", "fail off.so canary"]
    assert rows(check(rule, "on.so")) == [f"unknown on.so {STRONG}", "unknown on.so canary"]
