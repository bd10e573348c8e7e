import json
import os

import pytest

from tests.fixtures.devices import cuda_code
from tests.fixtures.workspace import (
    FUNCTION,
    ORIGIN,
    calling,
    cli,
    cxx_lib,
    drop_section_headers,
    exe,
    lib,
    obj,
    run,
    versioned_lib,
    wheel,
    write,
)


def changes(old, new):
    return json.loads(cli("diff", old, new, "-f", "json", status=0).stdout)["changes"]


@pytest.mark.slow
def test_every_kind_of_change_with_the_risky_ones_first():
    libc = versioned_lib("sdk/libc.so.6", {"GLIBC_2.17": ["a"], "GLIBC_2.34": ["b"]})
    common = "-nostdlib", libc, "-Wl,-z,now"
    lib(
        "old/p/liba.so.1.0",
        "int gone;" + calling("a") + cuda_code("sm_80"),
        *common,
        ORIGIN,
        soname="liba.so.1",
    )
    flags = lib("sdk/libnew.so"), "-Wl,-z,execstack"
    lib(
        "new/p/liba.so.1.1",
        calling("a", "b") + cuda_code("sm_90"),
        *common,
        *flags,
        soname="liba.so.1",
    )
    lib("old/p/dropped.so")
    write("new/p/notes.txt", "")
    old, new = (
        wheel("old", "manylinux2014_x86_64"),
        wheel("new", "manylinux_2_34_x86_64", version="1.1"),
    )
    found = [
        (c["risk"], c["check"], c["change"], c["subject"])
        for c in changes(old, new)
        if c["check"] not in ("size", "sections", "section_permissions")  # the linker's choice
        and not c["news"]
    ]
    assert found == [
        ("high", "contents", "removed", "p/dropped.so"),
        ("high", "exports", "removed", "gone"),
        ("high", "versions", "changed", "GLIBC_2.34"),
        ("high", "hardening", "removed", "nx"),
        ("high", "needed", "added", "libnew.so"),
        ("high", "search_path", "removed", "$ORIGIN"),
        ("high", "gpu", "removed", "sm_80"),
        ("medium", "exports", "added", "uses_b"),
        ("medium", "imports", "added", "b"),
        ("low", "contents", "added", "p/notes.txt"),
        ("low", "gpu", "added", "sm_90"),
        ("low", "segments", "added", "GNU_STACK:RWX"),
        ("low", "segments", "removed", "GNU_STACK:RW"),
    ]
    assert (
        "high: versions changed\n    p/liba.so.1.1   GLIBC_2.34 (was 2.17)"
        in cli("diff", old, new, status=0).stdout
    )
    assert (
        "### High risk: `exports` removed"
        in cli("diff", old, new, "-f", "markdown", status=0).stdout
    )
    assert changes(old, old) == []


@pytest.mark.slow
def test_two_files_are_compared_whatever_their_names():
    found = changes(
        lib("old.so", soname="a"), lib("new.so", FUNCTION + "char big[99999] = {1};", soname="a")
    )
    assert {(change["check"], change["subject"]) for change in found} == {
        ("exports", "big"),
        ("size", "size"),
    }


@pytest.mark.slow
def test_static_libraries_are_paired_by_member():
    members = obj("a.o"), obj("b.o", "int g;")
    run("ar", "rc", "v1.a", *members)
    run("ar", "rc", "v2.a", *reversed(members))
    assert changes("v1.a", "v2.a") == []


@pytest.mark.slow
def test_an_export_that_moves_to_another_version():
    found = changes(
        *(versioned_lib(f"{version}/a.so", {version: ["f"]}) for version in ("V_1", "V_2"))
    )
    assert [(c["check"], c["subject"], c["risk"]) for c in found] == [("exports", "f", "high")]


def test_an_unreadable_file_is_not_reported_as_removed():
    lib("old/a.so")
    write("new/a.so", b"\x7fELF")
    assert not cli("diff", "old", "new", status=3).stdout


def test_two_releases_of_scipy(published):
    found = changes(published("scipy==1.16.3"), published("scipy==1.17.0"))
    gfortran = {(c["check"], c["subject"]) for c in found if "/libgfortran" in c["file"]}
    assert ("versions", "GLIBC_2.27") in gfortran and "contents" not in dict(gfortran)


@pytest.mark.slow
def test_fail_on():
    lib("old/a.so", FUNCTION, "-Wl,-z,relro")
    lib("more/a.so", FUNCTION + "int more;", "-Wl,-z,relro")
    lib("soft/a.so", FUNCTION, "-Wl,-z,norelro")
    write("cut/a.so", b"\x7fELF")
    for new, risk, status in [
        ("old", "low", 0),
        ("more", "high", 0),
        ("more", "medium", 1),
        ("soft", "high", 1),
        ("soft", "low", 1),
        ("cut", "high", 3),
        ("old", "severe", 2),
    ]:
        cli("diff", "old", new, "--fail-on", risk, status=status)


def risky(old, new, *options):
    found = json.loads(cli("diff", old, new, "-f", "json", *options, status=0).stdout)
    high = [(c["check"], c["subject"]) for c in found["changes"] if c["risk"] == "high"]
    return high, found["notices"]


@pytest.mark.slow
def test_broken_symbols_are_each_shown_once():
    for name in ("a.so", "b.so"):
        lib(f"old/{name}", "int gone, table[4];")
    lib("new/a.so", "int table[400];")
    lib("new/b.so", "int gone = 1, table[4];")
    high, notices = risky("old", "new")
    assert high == [("compatible", "table"), ("exports", "gone")]
    assert len(notices) == 1 and "types were not compared" in notices[0]
    for format in ("text", "markdown"):
        assert cli("diff", "old", "new", "-f", format).stdout.count("were not compared") == 1


@pytest.mark.slow
def test_template_instances_come_and_go():
    source = "template <class T> T twice(T n) { return 2 * n; } int f(int n) { return twice(n); }"
    plain, inlined = cxx_lib("0/a.so", source, "-O0"), cxx_lib("2/a.so", source, "-O2")
    for pair in ((plain, inlined), (inlined, plain)):
        assert [c["risk"] for c in changes(*pair) if c["check"] == "exports"] == ["low"]


@pytest.mark.slow
def test_a_lost_virtual_table_is_no_instance():
    source = "struct W { virtual int f(); }; int W::f() { return 1; }"
    high, _ = risky(cxx_lib("old/a.so", source), cxx_lib("new/a.so", FUNCTION))
    assert ("exports", "_ZTV1W") in high


@pytest.mark.slow
def test_types_from_debug_files():
    for side, members in (("old", "x, y"), ("new", "x, z, y")):
        header = write(f"{side}.h", f"struct point {{ int {members}; }};").absolute()
        source = "int draw(struct point *p) { return p->y; }"
        twin = lib(f"debug/{side}/a.so", source, "-g", "-include", header, "-Wl,--build-id")
        run("strip", write(f"{side}/a.so", twin.read_bytes()))
    assert risky("old", "new", "--debug", "debug") == ([("compatible", "struct point")], [])
    high, notices = risky("old", "new")
    assert not high and notices


@pytest.mark.slow
def test_a_private_type_is_of_low_risk():
    for side, members in (("old", "n"), ("new", "more, n")):
        source = f"struct h {{ int {members}; }}; int use(struct h *h) {{ return h->n; }}"
        lib(f"{side}/a.so", source, "-g")
    found = [c for c in changes("old", "new") if c["check"] == "compatible"]
    assert [(c["subject"], c["risk"]) for c in found] == [("struct h", "low")]


@pytest.mark.slow
def test_damaged_debug_information_stops_only_a_gate():
    old = lib("old.so", FUNCTION, "-g")
    run("objcopy", "--update-section", f".debug_info={write('junk', 'x' * 200)}", old, "new.so")
    assert "DWARF is damaged" in cli("diff", old, "new.so", status=0).stderr
    assert "new.so" in cli("diff", old, "new.so", "--fail-on", "high", status=3).stderr


@pytest.mark.slow
def test_each_list_has_its_risk():
    lib("old/a.so")
    lib("new/a.so", FUNCTION, "-Wl,--filter=libother.so.1,-z,nodelete")
    found = [(c["risk"], c["check"], c["subject"]) for c in changes("old", "new") if not c["news"]]
    assert [row for row in found if row[1] != "size"] == [
        ("high", "also_loaded", "libother.so.1"),
        ("medium", "flags", "DF_1_NODELETE"),
    ]


@pytest.mark.slow
def test_what_differs_in_every_build_is_no_change():
    for side, build_id in (("old", "0x11111111"), ("new", "0x22222222")):
        source = f'{FUNCTION} static const char {side}[] __attribute__((used)) = "built {side}";'
        drop_section_headers(lib(f"{side}/bare.so"))
        lib(f"{side}/a.so", source, f"-Wl,--build-id={build_id}")
    assert changes("old", "new") == []


def linked(*builds):
    for build in builds:
        lib(f"{build}/liba.so.1.0", soname="liba.so.1")
        os.symlink("liba.so.1.0", f"{build}/liba.so.1")


def that_matter(old="old", new="new"):
    found = [c for c in changes(old, new) if c["risk"] != "low" and c["check"] != "size"]
    return [(c["risk"], c["change"], c["subject"], c["detail"]) for c in found]


@pytest.mark.slow
def test_a_link_that_became_text():
    linked("old", "new")
    os.remove("new/liba.so.1")
    write("new/liba.so.1", "liba.so.1.0")
    assert that_matter() == [("high", "changed", "liba.so.1", "is no longer an ELF file")]
    assert that_matter("new", "old") == [("medium", "changed", "liba.so.1", "is now an ELF file")]


@pytest.mark.slow
def test_only_a_program_needs_its_execute_bit():
    for build, mode in ("old", 0o755), ("new", 0o644):
        exe(f"{build}/app").chmod(mode)
        lib(f"{build}/liba.so").chmod(mode)
    assert that_matter() == [("high", "changed", "app", "lost its execute bit")]
    assert that_matter("new", "old") == []


@pytest.mark.slow
def test_a_link_that_became_a_file_is_still_there_and_is_compared():
    linked("old", "new")
    lib("alone/liba.so.1")
    assert that_matter("old", "alone") == that_matter("alone", "old") == []
    os.remove("new/liba.so.1")
    lib("new/liba.so.1", "")
    assert that_matter() == [("high", "removed", "f", "")]


@pytest.mark.slow
def test_vendored_libraries_are_paired_and_their_versions_are_no_risk():
    for build, name in (
        ("old", "Demo.libs/libz-0123abcd.so.1.2"),
        ("new", "demo.libs/libz-4567cdef.so.1.3"),
    ):
        lib(f"{build}/m.so", FUNCTION, lib(f"{build}/{name}"))
    assert that_matter() == []
