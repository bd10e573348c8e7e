"""What `compatible` says of symbols, with the real loader as the witness where it can be one."""

import os

import pytest

from tests.fixtures.workspace import (
    MACHINE,
    ORIGIN,
    check,
    compiler,
    cxx_lib,
    defining,
    exe,
    lib,
    program,
    run,
    subjects,
    versioned_lib,
    write,
)

CLIENT = "int f(void); int main(void) { f(); return 0; }"


def compare(options=""):
    return check(f"compatible: {{types: false, {options}}}", "new", against="old")


def details(report):
    return {finding.subject: finding.detail for finding in report.findings}


def old_client_runs():
    exe("client", CLIENT, "-Lold", "-l:liba.so")
    done = run("./client", check=False, env=os.environ | {"LD_LIBRARY_PATH": "new"})
    return done.returncode == 0


def scripted(out, source, script, *flags):
    return lib(out, source, f"-Wl,--version-script,{write('versions.map', script)}", *flags)


def test_removal_kind_and_size():
    lib("old/liba.so", defining("gone", "shape") + "int table[4], same[2], local;", "-s")
    lib("new/liba.so", "int shape = 1, table[400], same[2], added; __thread int local;", "-s")
    assert details(compare()) == {
        "gone": "",
        "shape": "was a function, and is now a variable",
        "table": "grew from 16 to 1600 bytes",
        "local": "was a variable, and is now a thread-local variable",
    }
    assert subjects(compare("except: [gone, 's*']")) == ["local", "table"]


def test_a_function_may_become_indirect():
    lib("old/liba.so")
    resolver = "static int g(void) { return 1; } static void *pick(void) { return g; }"
    lib("new/liba.so", resolver + 'int f(void) __attribute__((ifunc("pick")));')
    assert subjects(compare()) == [] and old_client_runs()


TWO_VERSIONS = defining("f1", "f2") + '__asm__(".symver f1,f@V1; .symver f2,f@@V2");'
ONLY_HIDDEN = defining("f2") + '__asm__(".symver f2,f@V2");'


@pytest.mark.parametrize(
    ("old", "source", "script", "runs"),
    [
        ("V1", defining("f"), "V2 { f; };", False),
        ("V1", defining("f"), "V1 { }; V2 { f; };", False),
        ("V1", TWO_VERSIONS, "V1 { }; V2 { };", True),
        (None, defining("f"), "V1 { }; V2 { f; };", True),
        (None, TWO_VERSIONS, "V1 { }; V2 { };", True),
        (None, ONLY_HIDDEN, "V1 { }; V2 { };", False),
    ],
)
def test_versions(old, source, script, runs):
    if old:
        versioned_lib("old/liba.so", {old: ["f"]})
    else:
        lib("old/liba.so")
    scripted("new/liba.so", source, script)
    assert old_client_runs() == runs
    assert subjects(compare()) == ([] if runs else ["f"])


def test_types_are_those_of_the_version_that_an_old_program_gets():
    scripted("old/liba.so", "int f(int n) { return n; }", "V1 { f; };", "-g")
    source = "int f1(%s n) { return n; } int f2(double n) { return n + 1; }"
    source += '__asm__(".symver f1,f@V1; .symver f2,f@@V2");'
    for parameter, failed in (("int", []), ("float", ["f"])):
        scripted("new/liba.so", source % parameter, "V1 { }; V2 { };", "-g")
        assert subjects(check("compatible: true", "new", against="old")) == failed


@pytest.mark.parametrize("is_needed", [True, False])
def test_a_symbol_may_move_to_a_needed_library(is_needed):
    lib("old/liba.so")
    lib("new/libb.so")
    lib("new/liba.so", "int g;", *(["new/libb.so", ORIGIN] if is_needed else []))
    assert old_client_runs() == is_needed
    assert subjects(compare()) == ([] if is_needed else ["f"])


INLINED = """#include <map>
#include <memory>
#include <string>
#include <vector>
struct Shape { virtual int sides() { return 0; } int strong(); };
int Shape::strong() { return 1; }
inline int counter() { static std::string text("a"); return text.size(); }
int api(int n) {
  std::vector<int> list(n); std::map<int, std::string> names; names[n] = "x";
  struct Local : Shape { int sides() { return 3; } } local;
  return Shape().sides() + local.sides() + counter() + *std::make_shared<int>(n);
}"""


@pytest.mark.parametrize("cc", ["g++", "clang++"])
@pytest.mark.slow
def test_inlining_is_no_break(cc):
    cxx_lib("old/liba.so", INLINED, "-O0", "-g")
    lib("new/liba.so", INLINED, "-O2", "-g", cc=program(cc), language="c++")
    report = check("compatible: true", "new", against="old")
    assert subjects(report) == []
    (notice,) = report.notices
    assert "Shape::" in notice.message.partition("std::")[0]  # the library's own names lead


def test_globals_that_only_gcc_exports():
    source = "struct A { A(); virtual int f() = 0; virtual int g(); }; int A::g() { return 1; }"
    source += "A::A() {} int make(); extern const int &number; const int &number = make();"
    cxx_lib("old/liba.so", source)
    lib("new/liba.so", source, cc=program("clang++"), language="c++")
    report = compare()
    assert subjects(report) == [] and not report.notices
    cxx_lib("new/liba.so", source.replace("A::A() {}", ""))
    assert subjects(compare()) == ["_ZN1AC2Ev"]


def test_marks_of_the_linker_are_no_exports():
    lib("old/liba.so", "extern char _edata[], _end[]; long f(void) { return _end - _edata; }")
    lib("new/liba.so")
    assert "_edata" in run(program("nm"), "-D", "old/liba.so").stdout
    assert subjects(compare()) == []


def test_a_weak_c_function_is_part_of_the_interface():
    lib("old/liba.so", "__attribute__((weak)) int f(void) { return 1; }")
    lib("new/liba.so", "int g;")
    assert subjects(compare()) == ["f"] and not old_client_runs()


TEMPLATES = """
template <class T> T twice(T n) { return 2 * n; }
template <class T> struct Box { T n; Box() : n(1) {} virtual ~Box() {} };
inline int one() { return 1; }
int api() { Box<int> box; return twice(box.n) + one(); }
"""


def test_a_removed_explicit_instance_is_unknown():
    cxx_lib("old/liba.so", TEMPLATES + "template long twice(long);", "-O0")
    cxx_lib("new/liba.so", TEMPLATES, "-O2")
    (finding,) = compare().findings
    assert (finding.status, finding.subject) == ("unknown", "_Z5twiceIlET_S0_")


@pytest.mark.parametrize("flag", ["-O0", "-Wl,-Bsymbolic", "-Wl,-Bsymbolic-functions"])
def test_instances_that_the_library_used_are_a_notice(flag):
    cxx_lib("old/liba.so", TEMPLATES, "-O0", flag)
    cxx_lib("new/liba.so", TEMPLATES, flag, "-O2")
    report = compare()
    assert report.verdict == "pass"
    assert "weak C++ symbols" in report.notices[0].message


@pytest.mark.parametrize(
    "source",
    [
        "struct W { virtual int a(); }; int W::a() { return 1; }",
        "struct W { virtual ~W(); virtual int a() = 0; }; W::~W() {}",
    ],
)
@pytest.mark.parametrize("flags", [(), ("-Wl,-Bsymbolic",)])
def test_typeinfo_of_a_class_with_a_key_function(source, flags):
    cxx_lib("old/liba.so", source, *flags)
    cxx_lib("new/liba.so", source, "-fno-rtti")
    assert subjects(compare()) == ["_ZTI1W", "_ZTS1W"]


def test_a_virtual_table_is_measured_in_slots():
    source = "struct W { virtual int a(); %s }; int W::a() { return 1; }"
    cxx_lib("old/liba.so", source % "")
    cxx_lib("new/liba.so", source % "virtual int b() { return 2; }")
    assert details(compare()) == {"_ZTV1W": "grew from 1 to 2 slots"}


def test_another_machine():
    lib("old/liba.so")
    other = "aarch64" if MACHINE == "x86_64" else "x86_64"
    lib("new/liba.so", defining("f"), "-nostdlib", cc=compiler(other))
    assert details(compare()) == {"machine": f"was {MACHINE}, and is now {other}"}
