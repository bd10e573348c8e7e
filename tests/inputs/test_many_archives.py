"""Archives that are read side by side, those with no ELF file, and companions at a place."""

import json
import os
import tempfile
from pathlib import Path

import pytest

import binaudit
from binaudit.engine import session
from binaudit.inputs.discovery import batches
from binaudit.inputs.discovery.bundles import BundleMaker
from tests.fixtures.workspace import (
    audit,
    calling,
    causes,
    check,
    cli,
    lib,
    rows,
    tar_of,
    write,
    zip_of,
)

DENY = "imports: {deny: bad}"


def many_archives(count):
    lib("t/a.so", calling("bad"))
    write("t/readme", "text")
    for number in range(count):
        (tar_of if number % 2 else zip_of)(f"dist/{number:02}.x", "t")


@pytest.mark.slow
def test_the_report_does_not_depend_on_how_many_are_read_at_once():
    many_archives(20)
    write("dist/03.x", Path("dist/03.x").read_bytes()[:-900])
    reports = {binaudit.render(check(DENY, "dist", jobs=jobs), "json") for jobs in (1, 2, 5)}
    (report,) = map(json.loads, reports)
    assert len(report["findings"]) == 19 and not report["complete"]


@pytest.mark.slow
def test_only_the_archives_being_read_take_room(monkeypatch):
    many_archives(8)
    os.mkdir("tmp")
    monkeypatch.setattr(tempfile, "tempdir", os.path.abspath("tmp"))
    monkeypatch.setattr(batches, "_SMALL_BATCH_BYTES", 0)
    counts = []
    read = session.Session.read_together

    def count_and_read(*arguments):
        links = [os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd")]
        counts.append(sum(link.startswith(os.path.realpath("tmp")) for link in links))
        return read(*arguments)

    monkeypatch.setattr(session.Session, "read_together", count_and_read)
    assert len(rows(check(DENY, "dist", jobs=2))) == 8 and max(counts) == 2


def test_a_worker_that_dies_while_listing_costs_one_archive(monkeypatch):
    many_archives(3)
    real = BundleMaker.from_archive

    def die_on_one(maker, names):
        return os._exit(1) if names[0].path == "dist/01.x" else real(maker, names)

    monkeypatch.setattr(BundleMaker, "from_archive", die_on_one)
    report = check(DENY, "dist", jobs=2)
    assert list(causes(report)) == ["dist/01.x"] and len(report.findings) == 2


def test_archives_with_no_elf_file_are_bundles_on_request():
    write("t/x.la", "text")
    tar_of("dist/dev.tgz", "t")
    rules = "rules: [{id: r, contents: {deny: '*.la'}}]"
    assert audit(rules, "dist").verdict == "incomplete"
    write("base.yaml", f"{{archives: all, {rules}}}")
    assert rows(audit("extends: base.yaml", "dist")) == ["fail dist/dev.tgz!x.la x.la"]
    assert audit("{extends: base.yaml, archives: native}", "dist").verdict == "incomplete"


@pytest.mark.slow
def test_files_that_are_passed_over_are_counted_and_listed():
    many_archives(1)
    lib("dist/b.so")
    write("dist/notes.txt", "text")
    text = cli("check", "-v", "dist", status=0).stdout
    assert "passed over dist/00.x!readme\npassed over dist/notes.txt\n" in text
    assert "2 other files passed over" in text
    assert json.loads(cli("check", "-f", "json", "dist").stdout)["passed_over"] == 2
    assert not check("bundled: {deny: libx}", "dist/b.so").passed_over  # a neighbour is no input


@pytest.mark.parametrize(
    ("search_path", "place"),
    [("../../vips/lib", "../vips"), ("../../../../v/lib", "../../../v"), ("../x/lib", "x")],
)
@pytest.mark.slow
def test_a_companion_at_a_place(search_path, place):
    needed = lib("dep/lib/libb.so")
    lib("addon/lib/a.node", calling("f"), needed, f"-Wl,-rpath,$ORIGIN/{search_path}")
    tar_of("de:p.tgz", "dep")
    addon = tar_of("addon.tgz", "addon")
    assert rows(check("resolves: true", addon, companions=f"de:p.tgz:{place}")) == []
    for wrong in ("de:p.tgz", "de:p.tgz:../other"):
        assert check("resolves: true", addon, companions=wrong).verdict == "fail"
