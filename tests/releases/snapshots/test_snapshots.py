"""A snapshot stands for its release. `pairs.findings` also holds it to that on every pair."""

import json
import os
from pathlib import Path

import pytest

from binaudit.commands.diff import compare
from binaudit.commands.diff.snapshots import inspect_both
from binaudit.commands.snapshot import take_snapshot
from binaudit.engine.request import Settings
from tests.fixtures.images import image, oci
from tests.fixtures.workspace import (
    audit,
    causes,
    check,
    cli,
    defining,
    exe,
    lib,
    program,
    rows,
    run,
    tar_of,
    wheel,
    write,
)

SYMBOLS = "compatible: {types: false}"
HEADER = "typedef struct point { %s union { int a; float b; }; } point_t;"
SOURCE = '#include "api.h"\nint draw(const point_t *p) { return p->y; } int table[3];'


def snapshot(*paths, to="abi.json"):
    taken = take_snapshot(paths, Settings())
    assert not taken.errors
    return write(to, taken.text).read_text()


def release(name, members="int x, y;", *flags, headers="include", cwd="."):
    """Built from a source tree of its own, into the directory `name`."""
    tree = Path(f"{name}-tree").absolute()
    write(tree / headers / "api.h", HEADER % members)
    source = write(tree / "src/a.c", SOURCE)
    (tree / cwd).mkdir(parents=True, exist_ok=True)
    out = write(f"{name}/liba.so", "").absolute()
    run(
        "gcc",
        "-g",
        "-shared",
        "-fPIC",
        *flags,
        f"-I{tree / headers}",
        source,
        "-o",
        out,
        cwd=tree / cwd,
    )


def agree(rule, new, *old, more=""):
    """Returns the findings' statuses and subjects."""
    snapshot(*old)
    policy = f"rules: [{{id: r, {rule}}}]\n{more}"
    reports = [audit(policy, *new, against=against) for against in (old, "abi.json")]
    built, stored = ([(one.status, one.subject) for one in report.findings] for report in reports)
    assert stored == built and reports[0].verdict == reports[1].verdict
    return built


def test_another_build_gives_the_same_bytes():
    release("one")
    release("two", "int x, y;", "-O2", "-Wl,--build-id", cwd="../elsewhere/build")
    release("three", "int x, y;", f"-ffile-prefix-map={os.getcwd()}/three-tree=.", cwd="src")
    assert snapshot("one") == snapshot("two") == snapshot("three")
    assert '"file": "include/api.h"' in snapshot("one")


def test_instances_of_the_standard_library_are_left_out():
    source = "#include <vector>\nint count(int n) { return std::vector<int>(n).size(); }"
    for level in ("-O0", "-O2"):
        lib(f"out{level}/liba.so", source, "-g", level, cc="g++", language="c++")
    assert snapshot("out-O0") == snapshot("out-O2")


def test_a_changed_member_changes_one_line():
    release("old")
    release("new", "int x; float y;")
    changed = set(snapshot("new").splitlines()) - set(snapshot("old").splitlines())
    assert [line.split('"')[1] for line in changed] == ["struct point"]


@pytest.mark.parametrize(
    ("directory", "headers", "fails"),
    [
        ("include", "include/**", True),
        ("src", "src/api.h", True),
        ("src/private", "src/a.c", False),
    ],
)
def test_headers_are_chosen_later(directory, headers, fails):
    release("old", headers=directory)
    release("new", "int x, z, y;", headers=directory)
    found = agree(f"compatible: {{headers: '{headers}'}}", ["new"], "old")
    assert found == [("fail", "struct point")] * fails


@pytest.mark.parametrize("headers", ["src/api.h", "src"])
def test_a_header_that_moved_since_the_snapshot(headers):
    release("old", headers="src")
    release("new", "int x, z, y;", headers="include")
    Path("new-tree/src").rename("new-tree/core")
    run("gcc", "-g", "-shared", "-Inew-tree/include", "new-tree/core/a.c", "-o", "new/liba.so")
    found = agree(f"compatible: {{headers: '{headers}'}}", ["new"], "old")
    assert found == [("fail", "struct point")]


def test_diff_follows_a_library_that_moved():
    lib("old/usr/lib/liba.so.1.0", defining("f", "g"), soname="liba.so.1")
    lib("new/lib/liba.so.1.1", soname="liba.so.1")
    snapshot("old")
    changes = compare(*inspect_both("abi.json", "new", Settings())).changes
    assert [(one.check, one.subject) for one in changes] == [("exports", "g")]


def test_shipped_headers_and_types_that_no_signature_names():
    for side, first, more in (("old", "", "int helper;"), ("new", "NONE, ", "")):
        write(f"{side}/include/api.h", f"enum mode {{ {first}READ, WRITE }}; int can(int);")
        source = f'#include "api.h"\nint can(int m) {{ return (enum mode)m == WRITE; }} {more}'
        lib(f"{side}/lib/liba.so", source, "-g", f"-I{side}/include")
    assert agree("compatible: true", ["new"], "old") == [("fail", "enum mode")]
    assert agree("compatible: true", ["new/lib"], "old/lib") == [("fail", "helper")]
    assert ("fail", "enum mode") in agree("compatible: {headers: api.h}", ["new/lib"], "old/lib")


def test_without_debug_information_the_types_stay_unknown():
    lib("old/liba.so")
    lib("new/liba.so", defining("f", "g"), "-g")
    assert agree("compatible: true", ["new"], "old") == [("unknown", "types")]
    assert "no debug information" in take_snapshot(["old"], Settings()).notices[0].message


@pytest.mark.slow
def test_the_command_takes_debug_files_and_spares_its_output():
    release("old", "int x, y;", "-Wl,--build-id")
    whole = snapshot("old", to="whole.json")
    run(program("objcopy"), "--only-keep-debug", "old/liba.so", "a.debug")
    run(program("strip"), "old/liba.so")
    cli("snapshot", "old", "--debug", "a.debug", "-o", "abi.json", status=0)
    exe("programs/app")
    assert "no shared library" in cli("snapshot", "programs", "-o", "abi.json", status=3).stderr
    assert Path("abi.json").read_text() == whole


@pytest.mark.slow
def test_links_copies_and_libraries_that_are_gone():
    for side in ("old", "new"):
        lib(f"{side}/lib/liba.so.1.0", soname="liba.so.1")
    os.symlink("liba.so.1.0", "old/lib/liba.so.1")
    write("old/lib/liba.so", Path("old/lib/liba.so.1.0").read_bytes())
    lib("old/lib/libb.so")
    link = ("fail", "liba.so.1")
    assert sorted(agree(SYMBOLS, ["new"], "old")) == [link, ("fail", "libb.so")]
    assert agree(f"{SYMBOLS}, exclude: libb.so", ["new"], "old") == [link]
    assert agree(SYMBOLS, ["new"], "old", more="ignore: libb.so") == [link]
    assert agree(SYMBOLS, ["new/lib/liba.so.1.0"], "old") == []


@pytest.mark.slow
def test_every_form_of_input():
    lib("old/usr/lib/liba.so")
    lib("new/usr/lib/liba.so", defining("g"))
    oci("old.tar", image("old"))
    tar_of("old.tgz", "old")
    for old in ("old.tgz", "old.tar", "old/usr/lib/liba.so"):
        assert agree(SYMBOLS, ["new"], old) == [("fail", "f")], old


@pytest.mark.slow
def test_packages_are_paired_by_their_names():
    for side, version, other in (("old", "1.0", "f"), ("new", "1.1", "g")):
        for name, function in (("kept", "f"), ("broken", other)):
            lib(f"{side}-{name}/liba.so", defining(function))
            built = wheel(f"{side}-{name}", name=name, version=version)
            write(side / built, built.read_bytes())
    assert agree(SYMBOLS, ["new"], "old") == [("fail", "f")]
    assert agree(f"{SYMBOLS}, when: {{bundle: 'kept-*'}}", ["new"], "old") == []
    kept = list(Path("new").glob("kept*"))
    assert agree(SYMBOLS, kept, "old") == []
    assert agree(SYMBOLS, kept, *map(str, Path("old").iterdir())) == [("fail", "liba.so")]
    for side in ("old", "new"):
        tar_of(f"{side}.tgz", side)
    assert agree(f"{SYMBOLS}, when: {{format: wheel}}", ["new.tgz"], "old.tgz") == [("fail", "f")]


def test_a_name_that_is_not_utf8():
    lib("old/liba.so", 'int f(void) __asm__("f\\377"); int f(void) { return 1; }', "-g")
    lib("new/liba.so", defining("g"), "-g")
    assert len(agree("compatible: true", ["new"], "old")) == 1


def test_a_condition_on_each_file_is_an_error():
    lib("old/liba.so")
    lib("new/liba.so", defining("g"))
    snapshot("old")
    report = check(f"{SYMBOLS}, when: {{exports: f}}", "new", against="abi.json")
    assert "a snapshot cannot answer" in causes(report)["abi.json"] and not report.findings


def test_diff_compares_only_interfaces_and_says_so():
    release("old", "int x, y;", "-Ddraw=paint")
    release("new", "int x, y;", "-Wl,-rpath,/opt,-soname,liba.so.2")
    write("old/README", "text")
    for side in ("old", "new"):
        snapshot(side, to=f"{side}.json")

    def changes(old, new):
        found = compare(*inspect_both(old, new, Settings()))
        return {(one.check, one.change, one.subject, one.risk) for one in found.changes}, found

    whole, _ = changes("old", "new")
    expected = {one for one in whole if one[0] in ("exports", "soname")}
    assert len(expected) == 3
    for sides in (("old.json", "new"), ("old", "new.json"), ("old.json", "new.json")):
        found, comparison = changes(*sides)
        assert found == expected and "were not compared" in comparison.notices[0]


STORED = Path(__file__).with_name("format_1.json")


def test_the_stored_example_of_format_1_still_opens():
    """Never write it again: a later format gets its own. libb.so is there to use every key."""
    machine = json.loads(STORED.read_text())["bundles"][0]["libraries"][0]["machine"]
    release("same")
    release("new", "int x, z, y;")
    here = json.loads(snapshot("same"))["bundles"][0]["libraries"][0]["machine"]
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        write("saved", STORED.read_text().replace(machine, here).encode(encoding))
        assert audit("abi", "same/liba.so", against="saved").verdict == "pass"
    assert rows(audit("abi", "new/liba.so", against="saved")) == ["fail new/liba.so struct point"]


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("\n ]\n}", "", "cut short"),
        ('"binaudit_snapshot": 1', '"binaudit_snapshot": 2', "format 2"),
        ('"binaudit_snapshot"', '"binaudit_baseline"', "not a snapshot"),
        ('"symbols": {', '"symbols": {\n<<<<<<< HEAD', "merge conflict"),
        ('"symbols": {', '"symbols": {"draw": {},', "'draw' twice"),
        ('"symbols"', '"symbol"', "symbols: Input should be"),
        ('"soname"', '"colour": 1, "soname"', "colour: no such key"),
        ('"object", "size"', '"object", "sise"', "symbol 'table': sise: no such key"),
        ('"bit_offset": 32', '"bit_offset": 32, "bits": 1', "members: 1: bits: no such key"),
        ('"bit_offset": 32', '"bit_offset": "32"', "bit_offset: Input should be a valid integer"),
        ('"target": "struct point"', '"target": "struct pont"', 'no type "struct pont"'),
        ('"target": "struct point"', '"target": 3', "no type 3"),
        ('"target": "struct point"', '"target": "point_t"', "'point_t' is defined by itself"),
        ('"kind": "typedef"', '"kind": "typdef"', "did you mean 'typedef'"),
        ('["liba.so"]', "[]", "files: 0: List should have at least 1 item"),
    ],
)
def test_a_damaged_snapshot_is_an_error(before, after, cause):
    lib("new/liba.so")
    assert before in STORED.read_text()
    write("abi.json", STORED.read_text().replace(before, after, 1))
    report = audit("abi", "new", against="abi.json")
    assert report.verdict == "incomplete" and cause in causes(report)["abi.json"]
