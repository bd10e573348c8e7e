"""Stripped files get their names back from debug files and MiniDebugInfo."""

import lzma
from contextlib import closing
from pathlib import Path

import pytest

from binaudit.elf.facts import Facts
from binaudit.io.file_slice import FileSlice
from tests.fixtures.workspace import (
    causes,
    check,
    cli,
    drop_section_headers,
    lib,
    program,
    rows,
    run,
    tar_of,
    write,
    zip_of,
)

SOURCE = "static int secret(void) { return 7; } int f(void) { return secret(); }"
RULE = "symbols: {deny: secret}"
FOUND = ["fail ship/a.so secret"]
UNKNOWN = ["unknown ship/a.so symbols"]
CONSTANT_ID = "-Wl,--build-id=0x0123456789abcdef"


def split(source=SOURCE, build_id="-Wl,--build-id", under="."):
    """Makes `twin/a.so`, `dbg/a.debug` and the stripped `ship/a.so`."""
    twin = lib(f"{under}/twin/a.so", source, "-g", build_id)
    run("objcopy", "--only-keep-debug", twin, write(f"{under}/dbg/a.debug", ""))
    run("strip", twin, "-o", write(f"{under}/ship/a.so", ""))


@pytest.mark.parametrize("given", ["dbg", "dbg/a.debug", "twin/a.so", "dbg.tgz", "dbg.zip"])
def test_a_debug_file_names_the_function_and_its_caller(given):
    split()
    tar_of("dbg.tgz", "dbg")
    zip_of("dbg.zip", "dbg")
    report = check("calls: {deny: secret}", "ship", debug=given)
    assert rows(report) == FOUND
    assert len(report.files) == 1 and not report.notices
    evidence = " ".join(report.findings[0].evidence)
    assert "used by f" in evidence and f"named by the debug file {given}" in evidence


def test_a_debug_file_proves_that_a_name_is_absent():
    split()
    assert "--debug" in " ".join(check("symbols: {deny: other}", "ship").findings[0].evidence)
    assert rows(check("symbols: {deny: other}", "ship", debug="dbg")) == []


@pytest.mark.parametrize("build_id", ["-Wl,--build-id", CONSTANT_ID, "-Wl,--build-id=none"])
def test_another_build_is_not_used_and_is_named(build_id):
    split(build_id=build_id)
    split("int f(void) { return 1; }", build_id, under="other")
    report = check(RULE, "ship", debug=["other/dbg", "other/twin/a.so"])
    assert rows(report) == UNKNOWN
    assert [notice.file for notice in report.notices] == ["other/dbg", "other/twin/a.so"]


def test_a_twin_with_the_same_id_and_layout_needs_the_same_code():
    split(build_id=CONSTANT_ID)
    split(SOURCE.replace("7", "8").replace("secret", "benign"), CONSTANT_ID, under="other")
    assert rows(check(RULE, "ship", debug="other/twin")) == UNKNOWN


def test_the_link_decides_between_files_that_disagree():
    split(build_id=CONSTANT_ID)
    split(SOURCE.replace("secret", "benign"), CONSTANT_ID, under="a")
    assert rows(check(RULE, "ship", debug=["a/dbg", "dbg"])) == UNKNOWN
    run("objcopy", "--add-gnu-debuglink=dbg/a.debug", "ship/a.so")
    assert rows(check(RULE, "ship", debug=["a/dbg", "dbg"])) == FOUND


def test_without_a_build_id_the_crc_must_fit():
    split(build_id="-Wl,--build-id=none")
    run("objcopy", "--add-gnu-debuglink=dbg/a.debug", "ship/a.so")
    assert rows(check(RULE, "ship", debug="dbg")) == FOUND
    write("dbg/a.debug", Path("dbg/a.debug").read_bytes() + b"\0")
    assert rows(check(RULE, "ship", debug="dbg")) == UNKNOWN


def test_a_debug_file_with_a_thinned_table_proves_nothing():
    split()
    run("strip", "-x", "twin/a.so")
    assert rows(check(RULE, "ship", debug="twin")) == UNKNOWN


def test_a_file_still_matches_after_patchelf_and_without_sections():
    split()
    run(program("patchelf"), "--set-rpath", "/long" * 100, "ship/a.so")
    assert rows(check(RULE, "ship", debug="twin")) == FOUND
    split()
    drop_section_headers("ship/a.so")
    assert rows(check(RULE, "ship", debug="dbg")) == FOUND


def test_debug_files_among_the_inputs_serve_from_a_later_archive():
    split()
    assert rows(check("calls: {deny: secret}", "ship", tar_of("z.tgz", "dbg"), jobs=1)) == FOUND


def test_a_missing_or_damaged_debug_file_is_an_error():
    split()
    write("cut.debug", Path("dbg/a.debug").read_bytes()[:900])
    report = check(RULE, "ship", debug=["absent", "cut.debug"], partial=True)
    assert sorted(causes(report)) == ["absent", "cut.debug"]


@pytest.mark.parametrize("command", ["inspect", "tree", "init", "diff other/ship"])
@pytest.mark.slow
def test_every_command_names_only_the_unused_file(command):
    split()
    split("int f(void) { return 1; }", under="other")
    split("int f(void) { return 2; }", under="third")
    done = cli(*command.split(), "ship", "--debug", "dbg", "--debug", "third/dbg", status=0)
    assert done.stderr.count("notice") == 1 and "third/dbg: 1 debug file" in done.stderr


@pytest.mark.parametrize("form", ["none", "zlib", "zlib-gnu", "zstd"])
def test_dwarf_sections_are_expanded(form):
    lib("a.so", SOURCE, "-g")
    run("objcopy", "--dump-section", ".debug_info=expected", "a.so")
    if run("objcopy", f"--compress-debug-sections={form}", "a.so", check=False).returncode:
        pytest.skip(f"this objcopy has no {form}")
    with open("a.so", "rb") as file:
        window = FileSlice(file.fileno(), 0, Path("a.so").stat().st_size)
        with closing(Facts(window)) as facts:
            found = facts.debug_sections.contents(".debug_info").read_all()
    assert found == Path("expected").read_bytes()


def test_the_file_that_dwz_shares_is_found_by_its_build_id():
    common = "struct wide { int first, second, third; long fourth, fifth; } shared;"
    split(common + SOURCE)
    split(common + "int g(void) { return 1; }", under="other")
    run(program("dwz"), "-m", "dbg/common", "dbg/a.debug", "other/dbg/a.debug")
    report = check(RULE, "ship", debug="dbg")
    assert rows(report) == FOUND and not report.notices
    report = check(RULE, "ship", debug=["twin", "dbg/common"])
    assert [notice.file for notice in report.notices] == ["dbg/common"]


def add_mini_debug_info(length=None):
    write("mini.xz", lzma.compress(Path("dbg/a.debug").read_bytes())[:length])
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "ship/a.so")


def test_mini_debug_info_finds_a_name_but_proves_no_absence():
    split()
    add_mini_debug_info()
    report = check("calls: {deny: secret}", "ship")
    assert rows(report) == FOUND
    assert "named by MiniDebugInfo" in report.findings[0].evidence
    assert rows(check("symbols: {deny: other}", "ship")) == UNKNOWN


def test_damaged_mini_debug_info_is_an_error():
    split()
    add_mini_debug_info(length=100)
    assert ".gnu_debugdata" in causes(check(RULE, "ship"))["ship/a.so"]
