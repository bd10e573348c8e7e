"""A baseline follows a build through the version spellings that people use, and no further."""

import json
import shutil
from pathlib import Path

import pytest

from tests.fixtures.workspace import calling, check, cli, lib, poke, tar_of, write

RULE = "imports: {deny: bad}"


def release(version, project="app"):
    shutil.rmtree("t", ignore_errors=True)
    library = lib(f"t/{project}-{version}/lib/liba-{version}.so", calling("bad"))
    poke(library, 18, b"\x3e\0")  # x86-64 on any host: the machine is part of a fingerprint
    return tar_of(f"{project}-{version}.tgz", "t")


def record(*arguments):
    write("binaudit.yaml", f"rules: [{{id: r, {RULE}}}]")
    cli("check", *arguments, "--write-baseline", "b.json", status=0)


@pytest.mark.slow
def test_the_archive_its_directory_and_a_library_may_all_change():
    record(release("1.0.0-rc.1"))
    for version in ("1.0.0", "1.1.0-beta.1", "2.0-SNAPSHOT"):
        assert check(RULE, release(version), baseline="b.json").verdict == "pass", version


def test_a_released_fingerprint_that_was_corrected_is_still_accepted():
    released = Path(__file__).with_name("baseline-1-snapshot.json")
    (finding,) = check(RULE, release("2.0-SNAPSHOT"), baseline=released).findings
    assert finding.status == "baselined" and finding.fingerprint not in released.read_text()


@pytest.mark.slow
def test_it_says_why_nothing_matches():
    record(release("1.0"))
    (notice,) = check(RULE, release("1.0", "other"), baseline="b.json").notices
    assert notice.is_urgent and "the archive 'app.tgz' where other-1.0.tgz" in notice.message
    write("binaudit.yaml", f"rules: [{{id: renamed, {RULE}}}]")
    said = cli("check", "-q", "app-1.0.tgz", "--baseline", "b.json", status=1).stdout
    assert "it records the rule 'r' where 'renamed' now fails" in said
    assert not check("imports: {deny: absent}", "app-1.0.tgz", baseline="b.json").notices


@pytest.mark.parametrize("recorded_from", [".", "a/x.so"])
@pytest.mark.slow
def test_in_a_hook_a_baseline_serves_only_the_file_that_it_recorded(recorded_from):
    lib("a/x.so", calling("bad"))
    record(recorded_from)
    assert len(json.loads(Path("b.json").read_text())["findings"]) == 1
    assert check(RULE, "a/x.so", baseline="b.json", partial=True).verdict == "pass"
    for other in ("b/x.so", "x.so"):
        lib(other, calling("bad"))
        assert check(RULE, other, baseline="b.json", partial=True).verdict == "fail"
