"""How `compatible` reports changed types, and which of them are private."""

import json
import shutil

import pytest

import binaudit
from binaudit.report.formats import FORMATS
from tests.fixtures.workspace import audit, check, cli, lib, obj, program, rows, run, write

DRAW = "int draw(struct point *p) { return p->y; }"


def release(name, members, *, header="include/api.h", more=""):
    write(header, f"struct point {{ {members} }};")
    lib(f"{name}/liba.so", f'#include "{header}"\n{DRAW} {more}', "-g", "-I.", "-Wl,--build-id")


def compare(options="true", **keywords):
    return check(f"compatible: {options}", "new", against="old", **keywords)


def moved_member(**keywords):
    release("old", "int x, y;", **keywords)
    release("new", "int x, z, y;", **keywords)


def test_a_finding_in_every_format():
    moved_member()
    report = audit("abi", "new", against="old")
    (finding,) = report.findings
    assert finding.subject == "struct point" and finding.file == "new/liba.so"
    assert finding.detail.startswith("struct point: ")
    assert finding.detail.endswith("(reached from draw, parameter 1)")
    for format in FORMATS:
        assert "member y moved from byte 4 to 8" in binaudit.render(report, format), format


@pytest.mark.parametrize("name", ["point", "struct point"])
def test_except_and_waivers_name_a_type_with_or_without_its_keyword(name):
    moved_member()
    assert rows(compare(f"{{except: {name}}}")) == []
    waiver = f"waivers: [{{rule: r, subject: {name}, reason: agreed}}]"
    report = audit(f"rules: [{{id: r, compatible: true}}]\n{waiver}", "new", against="old")
    assert rows(report) == ["waived new/liba.so struct point"]


@pytest.mark.parametrize(("pattern", "count"), [("ns:a", 0), ("a::b::*", 0), ("ns:b", 1)])
def test_except_names_a_type_by_its_namespace(pattern, count):
    for name, members in (("old", "int x;"), ("new", "long y, x;")):
        write("api.h", f"namespace a::b {{ struct P {{ {members} }}; }}")
        source = '#include "api.h"\nint f(a::b::P *p) { return p->x; }'
        lib(f"{name}/liba.so", source, "-g", "-I.", cc="g++", language="c++")
    assert len(rows(compare(f"{{except: '{pattern}'}}"))) == count


@pytest.mark.slow
def test_a_baseline_accepts_only_the_change_that_it_recorded():
    release("old", "int x, y;", more="int table[1];")
    release("new", "int x, z, y;", more="int table[2];")
    cli("check", "-p", "abi", "new", "--against", "old", "--write-baseline", "b.json", status=0)
    assert audit("abi", "new", against="old", baseline="b.json").verdict == "pass"
    release("new", "float x; int z, y;", more="int table[3];")
    report = audit("abi", "new", against="old", baseline="b.json")
    assert rows(report) == ["fail new/liba.so struct point", "fail new/liba.so table"]


@pytest.mark.parametrize(
    ("header", "options", "expected"),
    [
        ("src/impl.c", "true", []),
        ("src/internal.h", "true", ["fail"]),
        ("src/internal.h", "{headers: 'include/**'}", []),
        ("include/deep/point.h", "{headers: include}", ["fail"]),
        ("include/point.h", "{headers: 'include/**/*.h'}", ["fail"]),
        ("include/point.h", "{headers: 'inculde/**'}", ["unknown"]),
        ("src/impl.c", "{headers: 'inculde/**'}", []),
    ],
)
def test_private_types(header, options, expected):
    write("include/colour.h", "enum colour { RED };")
    more = '\n#include "include/colour.h"\nint paint(enum colour c) { return c; }'
    moved_member(header=header, more=more)
    report = compare(options)
    assert [finding.status for finding in report.findings] == expected
    assert any("private type" in notice.message for notice in report.notices) == (not expected)


def test_headers_that_define_no_type_are_found_on_disk():
    moved_member(header="src/internal.h")
    assert [one.status for one in compare("{headers: 'api/**'}").findings] == ["unknown"]
    write("api/handles.h", "struct point;")
    assert compare("{headers: 'api/**'}").verdict == "pass"


def test_an_instance_for_an_internal_type_is_no_way_to_it():
    write("box.h", "template <class T> int weigh(T value) { return sizeof value; }")
    source = '#include "box.h"\nstruct Own { %s }; int api() { return weigh(Own()); }'
    for name, members in (("old", "int a;"), ("new", "double a, b;")):
        lib(f"{name}/liba.so", source % members, "-g", "-I.", cc="g++", language="c++")
    assert rows(compare()) == []


def test_debug_files_serve_both_releases():
    moved_member()
    for name in ("old", "new"):
        run(program("objcopy"), "--only-keep-debug", f"{name}/liba.so", f"{name}.debug")
        run(program("strip"), f"{name}/liba.so")
    assert rows(compare()) == ["unknown new/liba.so types"]
    (finding,) = compare(debug="new.debug").findings
    assert finding.detail == "the last release has no debug information"
    report = compare(debug=["old.debug", "new.debug"])
    assert rows(report) == ["fail new/liba.so struct point"] and not report.notices


def test_the_same_bytes_need_no_debug_information():
    lib("old/liba.so")
    shutil.copytree("old", "new")
    assert compare().verdict == "pass"


@pytest.mark.slow
def test_exports_that_the_debug_information_leaves_out():
    obj("plain.o", "int plain(int n) { return n; }")
    for name in ("old", "new"):
        lib(f"{name}/liba.so", f'const char *f(void) {{ return "{name}"; }}', "-g", "plain.o")
    done = cli("check", "-p", "abi", "new", "--against", "old", "-f", "json", status=3)
    (finding,) = json.loads(done.stdout)["findings"]
    assert "leaves out 1 export: plain" in finding["message"]


def test_except_names_one_enumerator():
    for name, values in (("old", "A, B"), ("new", "A, B, C")):
        release(name, f"enum kind {{ {values}, KIND_COUNT }} y;")
    assert rows(compare()) == ["fail new/liba.so enum kind"]
    assert rows(compare("{except: '*_COUNT'}")) == []
    release("new", "enum kind { A, C, B, KIND_COUNT } y;")
    assert rows(compare("{except: '*_COUNT'}")) == ["fail new/liba.so enum kind"]


@pytest.mark.parametrize(("pattern", "passes"), [("a::detail::*", True), ("a::other::*", False)])
def test_except_takes_in_the_virtual_table_and_thunks_of_a_class(pattern, passes):
    for name, more in (("old", ""), ("new", "long z; virtual void h() {}")):
        source = f"""namespace a::detail {{
            struct A {{ virtual void f(); {more} }}; struct B {{ virtual void g(); }};
            struct C : A, B {{ void g(); }};
            void A::f() {{}} void B::g() {{}} void C::g() {{}}
        }}"""
        lib(f"{name}/liba.so", source, "-g", cc="g++", language="c++")
    assert (compare(f"{{except: '{pattern}'}}").verdict == "pass") is passes


def nested(innermost, member):
    chain = (f"struct s{n + 1} {{ struct s{n} m; }};" for n in range(1500))
    return f"struct s0 {{ {innermost} }}; {' '.join(chain)} struct point {{ {member} int y; }};"


@pytest.mark.slow
def test_structs_nested_very_deeply_get_a_verdict():
    for name, innermost in (("old", "int x;"), ("new", "float x;")):
        write("api.h", nested(innermost, "struct s1500 deep;"))
        lib(f"{name}/liba.so", f'#include "api.h"\n{DRAW}', "-g", "-I.")
    assert rows(compare()) == ["fail new/liba.so struct s0"]


@pytest.mark.slow
def test_nesting_that_is_too_deep_to_follow_is_unknown():
    for name, result in (("old", 1), ("new", 2)):
        function = f"int f(struct s1500 by_value) {{ return {result}; }}"
        lib(f"{name}/liba.so", nested("int x;", "") + function, "-g")
    (finding,) = compare().findings
    assert finding.status == "unknown" and "nested too deeply" in finding.detail
