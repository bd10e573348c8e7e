"""What the public headers decide. An old client is the witness of each lost symbol."""

import os
import shutil
from pathlib import Path

import pytest

from binaudit.releases.interfaces.definitions import Definitions
from tests.fixtures.workspace import (
    audit,
    check,
    cli,
    defining,
    lib,
    program,
    run,
    subjects,
    versioned_lib,
    write,
)

KEPT = "int kept(void) { return 0; }"


def release(side, header, source, *flags, cc="gcc"):
    """The header is built in one place, and shipped in another."""
    write("src/api.h", f"int kept(void);\n{header}\n")
    write(f"{side}/include/api.h", Path("src/api.h").read_text())
    language = "c" if cc == "gcc" else "c++"
    text = f'#include "api.h"\n{KEPT}\n{source}'
    lib(f"{side}/lib/liba.so", text, "-g", "-Isrc", *flags, cc=program(cc), language=language)


def compare(options="true"):
    return check(f"compatible: {options}", "new", against="old")


def compare_libraries(options="true"):
    return check(f"compatible: {options}", "new/lib", against="old/lib")


def old_client_breaks(body, cc="gcc"):
    source = write("client.c", f'#include "api.h"\nint main() {{ {body}; return 0; }}')
    run(program(cc), "-w", source, "-Iold/include", "-Lold/lib", "-la", "-o", "client")
    run("./client", env=os.environ | {"LD_LIBRARY_PATH": "old/lib"})
    done = run("./client", check=False, env=os.environ | {"LD_LIBRARY_PATH": "new/lib"})
    return done.returncode != 0


def changed_handle(header="struct db;"):
    for side, members in (("old", "int n;"), ("new", "long cache; int n;")):
        write("src/private.h", f"#pragma once\nstruct db {{ {members} }};")
        source = '#include "private.h"\nint count(struct db *d) { return d->n; }'
        release(side, f"{header}\nint count(struct db *);", source)


@pytest.mark.slow
def test_a_handle_in_a_header_that_is_not_shipped():
    changed_handle()
    assert compare().verdict == compare("{headers: 'include/**'}").verdict == "pass"
    (finding,) = compare_libraries().findings
    assert finding.subject == "struct db" and "'headers'" in finding.help
    cli("check", "-p", "abi", "new/lib", "--against", "old/lib", "--var", "headers=api.h", status=0)
    cli("diff", "old", "new", "--fail-on", "high", status=0)


def test_what_a_shipped_header_includes_is_public():
    changed_handle('#include "private.h"')
    assert subjects(compare()) == ["struct db"]


def test_a_shipped_header_that_was_made_from_others():
    changed_handle()
    write("old/include/api.h", "struct db { int n; }; int count(struct db *);")
    assert subjects(compare()) == ["struct db"]


@pytest.mark.parametrize("form", ["gztar", "zip"])
def test_headers_in_a_package_of_their_own(form):
    changed_handle()
    runtime = shutil.make_archive("liba", form, "old", "lib")
    headers = shutil.make_archive("liba-dev", form, "old", "include")
    assert audit("abi", "new", against=runtime).verdict == "fail"
    assert audit("abi", "new", against=[runtime, headers]).verdict == "pass"
    assert audit("abi", "new", against=[runtime, "old/include"]).verdict == "pass"


@pytest.mark.parametrize(
    ("path", "text"), [("include/api.h", "int of_another(void);"), ("CMakeCache.txt", "")]
)
def test_headers_that_may_not_be_all_of_this_librarys(path, text):
    changed_handle()
    write(f"old/{path}", text)
    assert subjects(compare()) == ["struct db"]


def test_headers_behind_a_link_that_is_not_followed():
    changed_handle()
    Path("old/include/more").symlink_to("../../src")
    assert subjects(compare()) == ["struct db"]


def test_an_export_that_no_header_declares():
    release("old", "/* see helper() */", defining("helper") + "int table[2];")
    release("new", "", "int table[3];")
    report = compare()
    assert report.verdict == "pass" and "1 private symbol: helper" in report.notices[0].message
    for options in ("true", "{headers: api.h}"):  # today's header cannot show what the old one had
        findings = compare_libraries(options).findings
        assert len(findings) == 2 and all("'headers'" in one.help for one in findings)


def test_headers_narrows_the_shipped_ones():
    write("src/more.h", "")
    release("old", '#include "more.h"', defining("a", "b"))
    release("new", "", "")
    write("old/include/more.h", "int a(void);")
    write("old/include/internal.h", "int b(void);")
    assert subjects(compare("{headers: api.h}")) == ["a"]
    assert subjects(compare()) == subjects(compare("{headers: [api.h, absent.h]}")) == ["a", "b"]


@pytest.mark.parametrize(
    ("header", "name", "call"),
    [
        ("int init2(int);\n#define init() init2(1)", "init2", "init()"),
        ("int step(); static inline int walk() { return step(); }", "step", "walk()"),
        ('int get() __asm__("get64");', "get64", "get()"),
        ("#define V(x) x ## _72\n#define len V(len)\nint len();", "len_72", "len()"),
        ("#define J(a, b) a ## b\n#define N(x) J(fft_, x)\nint N(go)();", "fft_go", "N(go)()"),
        ("#define all(t) int t##gemm();\nall(s)", "sgemm", "sgemm()"),
    ],
)
def test_an_export_that_is_declared_in_a_roundabout_way(header, name, call):
    release("old", header, f'int own() __asm__("{name}"); int own() {{ return 1; }}')
    release("new", "", "")
    assert old_client_breaks(call)
    assert subjects(compare()) == [name]


@pytest.mark.slow
def test_members_and_operators_go_with_their_class():
    header = """namespace n { struct Impl;
        struct A { A(); virtual ~A(); operator int() const; static int count; };
        int operator+(A &, int); int make(); }"""
    public = """A::A() {} A::~A() {} A::operator int() const { return 1; } int A::count;
        int operator+(A &, int) { return 1; } int make() { return 1; }"""
    private = (
        "struct Impl { int make(); }; int Impl::make() { return 1; } int helper() { return 1; }"
    )
    release("old", header, f"namespace n {{ {public} }}", cc="g++")
    release("new", "", "", cc="g++")
    declared = subjects(compare_libraries())
    release("old", header, f"namespace n {{ {public} {private} }}", cc="g++")
    assert subjects(compare()) == declared and "_ZTVN1n1AE" in declared
    assert len(subjects(compare_libraries())) == len(declared) + 2


@pytest.mark.slow
def test_a_private_version_needs_no_headers():
    versioned_lib("old/liba.so", {"A_1": ["f", "g"], "A_PRIVATE": ["h"]})
    versioned_lib("new/liba.so", {"A_1": ["f"]})
    assert subjects(compare("{types: false}")) == ["g"]
    cli("check", "-p", "abi", "new", "--against", "old", "--var", "types=false", status=1)


@pytest.mark.parametrize(("name", "subject"), [("mode", "enum mode"), ("", "enumerator WRITE")])
def test_a_type_that_no_signature_names(name, subject):
    for side, values in (("old", "WRITE"), ("new", "READ, WRITE")):
        write("src/private.h", f"enum state {{ {values.lower()} }};")
        source = '#include "private.h"\nint can(int m) { return m == WRITE || m == 9 + write; }'
        header = f"enum {name} {{ {values} }}; int can(int);"
        release(side, header, source, "-fno-eliminate-unused-debug-types")
    assert old_client_breaks("return !can(WRITE)")
    assert subjects(compare()) == subjects(compare_libraries("{headers: api.h}")) == [subject]


TWICE = "template <class T> T twice(T n) { return 2 * n; }\n"
USE = "int four() { return twice(2); }\n"
DECLARED = "template <class T> T twice(T);\n"
HEADER_ONLY = '#ifdef A_HEADER_ONLY\n# include "api-inl.h"\n#endif'


@pytest.mark.parametrize(
    ("header", "source", "breaks"),
    [
        (DECLARED, TWICE, True),
        (DECLARED + HEADER_ONLY, '#include "api-inl.h"\n', True),
        (TWICE + "extern template int twice(int);", "", True),
        (TWICE + "extern template long twice(long);", "", False),
        (DECLARED + '#include "api-inl.h"', "", False),
    ],
)
def test_a_lost_instance_that_the_library_also_uses(header, source, breaks):
    write("src/api-inl.h", TWICE)
    write("old/include/api-inl.h", TWICE)
    release("old", header, source + USE + "template int twice(int);", "-O0", cc="g++")
    release("new", header, source + USE, "-O2", cc="g++")
    assert old_client_breaks("twice(2)", cc="g++") == breaks
    assert subjects(compare()) == ["_Z5twiceIiET_S0_"] * breaks


def test_lost_instances_of_templates_in_a_namespace_and_a_class():
    write(
        "src/private.h", f"namespace n {{ {TWICE} template <class T> T A::get() {{ return 1; }} }}"
    )
    header = f"namespace n {{ {DECLARED} struct A {{ template <class T> T get(); }}; }}"
    source = '#include "private.h"\nint use() { return n::twice(n::A().get<int>()); }'
    instances = "template int n::twice(int); template int n::A::get();"
    release("old", header, source + instances, "-O0", cc="g++")
    release("new", header, source, "-O2", cc="g++")
    assert old_client_breaks("n::twice(n::A().get<int>())", cc="g++")
    assert subjects(compare()) == ["_ZN1n1A3getIiEET_v", "_ZN1n5twiceIiEET_S1_"]


@pytest.mark.parametrize("body", ["", "struct __attribute__((packed)) L { virtual int f(); };"])
def test_a_class_that_the_debug_information_only_declares(body):
    for number, side in enumerate(("old", "new")):
        source = f"int use(L *l, int (*call)(L *)) {{ return call(l) + {number}; }}"
        release(side, f"struct L; int use(L *, int (*)(L *)); {body}", source, cc="g++")
    (finding,) = compare_libraries().findings
    assert finding.status == "unknown" and "'headers'" in finding.help
    assert compare().verdict == "pass"


SINK = """#include <memory>
#define EXPORT __attribute__((visibility("default")))
namespace n {
%s
struct EXPORT sink : base { virtual count a() = 0; MORE };
void set(std::shared_ptr<sink>); int fire();
}"""
PARTS = """struct __attribute__((unused)) base { virtual ~base() {} };
typedef int count;
#if 1
#define MORE
#endif"""


def interface_that_programs_implement(before, after, cc="g++"):
    source = """static std::shared_ptr<n::sink> g; int n::fire() { return g->a() + %d; }
        void n::set(std::shared_ptr<sink> s) { g = s; }"""
    release("old", SINK % PARTS, source % 0, "-O2", cc=cc)
    release("new", (SINK % PARTS).replace(before, after), source % 1, "-O2", cc=cc)


@pytest.mark.slow
@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_a_class_that_is_left_out_goes_by_the_text_of_the_headers(cc):
    interface_that_programs_implement("int fire();", "int fire(); /* new */ int more(int);", cc)
    cli("snapshot", "old", "-o", "abi.json", status=0)
    assert compare().verdict == audit("abi", "new", against="abi.json").verdict == "pass"
    assert audit("abi", "new/lib", against="old").verdict == "incomplete"

    interface_that_programs_implement("virtual count", "virtual int b() = 0; virtual count", cc)
    stored = audit("abi", "new", against="abi.json")
    for report in (compare(), stored, compare_libraries("{headers: api.h}")):
        assert [(one.status, one.subject) for one in report.findings] == [
            ("unknown", "struct n::sink")
        ]
    assert "n::sink" in cli("diff", "old", "new", "--fail-on", "high", status=3).stderr


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("a() = 0;", "a ( )=0; // why\n", True),
        ("int fire();", "inline int more(int a) { return a; } struct sink;", True),
        ("~base() {}", "~base() {} virtual void first();", False),
        ("int fire();", "struct other { enum count { A }; };", True),
        ("int count", "long count", False),
        ("#define MORE", "#define MORE virtual void b();", False),
        ("#if 1", "#if 0", False),
        ("namespace n", "#pragma pack(1)\nnamespace n", False),
    ],
)
def test_the_text_of_a_class_takes_in_what_it_mentions(before, after, is_same):
    old = SINK % PARTS
    was, now = (Definitions([text.encode()]) for text in (old, old.replace(before, after)))
    assert (was["n::sink"] == now["n::sink"]) == is_same


@pytest.mark.slow
def test_a_macro_that_is_a_plain_integer():
    header = """#define REUSE {0}
        #define BIT (1U << {0})
        #define SAME 0{0:o} - {0}
        #define A_VERSION_MINOR {0}
        #ifndef LIMIT
        #define LIMIT {0}
        #endif
        int is_reuse(int);"""
    for side, value in (("old", 4), ("new", 9)):
        release(side, header.format(value), "int is_reuse(int n) { return n == REUSE; }")
    assert old_client_breaks("return !is_reuse(REUSE)")
    cli("snapshot", "old", "-o", "abi.json", status=0)
    assert subjects(compare()) == subjects(audit("abi", "new", against="abi.json"))
    assert subjects(compare()) == ["BIT", "REUSE"]
    assert subjects(compare("{except: 'B*'}")) == ["REUSE"]


@pytest.mark.parametrize(("names", "are_public"), [(["__a"], False), (["__a", "__b", "__c"], True)])
def test_undeclared_names_with_two_underscores(names, are_public):
    release("old", "", defining(*names))
    release("new", "", "")
    assert subjects(compare()) == names * are_public


def test_a_private_header_with_the_name_of_a_shipped_one():
    for side, members in (("old", "int n;"), ("new", "long cache; int n;")):
        write("src/core/api.h", f"struct db {{ {members} }};")
        source = '#include "core/api.h"\nint count(db *d) { return d->n; }'
        release(side, "typedef struct db db; int count(db *);", source)
    assert compare().verdict == "pass"


def test_an_old_version_keeps_the_old_layout():
    get = "int %s(struct %s *p) { return p->a; }\n"
    script = write("old.map", "V1 { global: f; kept; local: *; };")
    header = "struct p { %s int a; }; int f(struct p *);"
    release("old", header % "", get % ("f", "p"), f"-Wl,--version-script={script}")
    script = write("new.map", script.read_text() + "V2 { global: f; } V1;")
    source = "struct p1 { int a; };" + get % ("f1", "p1") + get % ("f2", "p")
    source += '__asm__(".symver f1,f@V1"); __asm__(".symver f2,f@@V2");'
    release("new", header % "long z;", source, f"-Wl,--version-script={script}")
    assert not old_client_breaks("struct p p = {5}; return f(&p) != 5")
    assert compare().verdict == "pass"


def test_a_lost_instance_when_no_header_is_shipped():
    header = DECLARED + "template <class T> struct Box { T get(); };"
    source = TWICE + "template <class T> T Box<T>::get() { return twice(2); }"
    source += "int use() { return Box<int>().get(); }"
    instances = "template struct Box<int>; template int twice(int);"
    release("old", header, source + instances, "-O0", cc="g++")
    release("new", header, source, "-O2", cc="g++")
    assert subjects(compare_libraries()) == ["_ZN3BoxIiE3getEv"]
    assert len(subjects(compare_libraries("{headers: api.h}"))) == 2


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_instances_that_come_and_go_with_inlining(cc):
    write(
        "vendor/other.h", "namespace other { template <class T> struct V { T n() { return 1; } }; }"
    )
    header = TWICE + "namespace other { template <class T> struct V; } int use();"
    source = """#include "../vendor/other.h"
        template <class T> T own(T n) { return n; }
        int use() { return own(twice(other::V<int>().n())); }"""
    release("old", header, source, "-O0", cc=cc)
    release("new", header, source, "-O2", cc=cc)
    assert subjects(compare()) == []
    assert subjects(compare_libraries()) == []
