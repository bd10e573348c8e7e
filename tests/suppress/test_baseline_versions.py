"""A baseline follows a build through the version spellings that people use, and no further."""

import json
import shutil
from pathlib import Path

import pytest

from binaudit.releases.spellings import release_name
from binaudit.releases.stable import stable_release
from tests.fixtures.workspace import calling, check, cli, lib, poke, tar_of, write

RULE = "imports: {deny: bad}"
VERSIONS = """1.0.0 1.1.0-beta.1 2.0-SNAPSHOT 1.2rc1 1.2.0-rc.2 1.2-RC1 2.7.0+cu128 2.7.0+rocm6.4
1.2.dev0+g1234567.d20260101 1.2.0-nightly.20260101 1.2-2026-01-01 1.2.3-14-g1a2b3c4-dirty 5.3.Final
1.0.0-alpha.1+build.5 1.0-M2 1.0.post1 3.0.0-canary.1a2b3c4""".split()  # noqa: SIM905


@pytest.mark.parametrize("form", ["app-{}.tar.gz", "app-v{}-linux-x64.zip", "app-{}"])
def test_every_spelling_is_one_release(form):
    expected = stable_release(form.format("1.0.0"))
    assert [v for v in VERSIONS if release_name(form.format(v)) != expected] == []


@pytest.mark.parametrize(
    "names",
    [
        "z-1.2.13-h5eee18b_0.conda z-1.3-py311_0.conda z-2-0.conda z-1.4-py312h1234567_12.conda",
        "z-1.0-cuda126py311h1234567_201.conda z-1.1-cuda126_py312_habcdef0_300.conda",
        "z-1.0-h5eee18b_0.tar.bz2 z-1.1-py39_1.tar.bz2",
        "a_1.0-1_amd64.deb a_2%3a1.1~rc1+dfsg-2ubuntu0.1_amd64.deb",
        "a-1.0-1.el9.x86_64.rpm a-1.1~rc1-2.el9.x86_64.rpm",
    ],
)
def test_package_revisions_and_build_strings(names):
    assert len(set(map(release_name, names.split()))) == 1


def test_projects_and_flavours_stay_apart():
    names = """app-1.0.tgz other-1.0.tgz app-1.0-beta.1-cpu.tgz app-1.0-beta.1-cuda.tgz
    app-1.0-debug.tgz app-1.0-prefork.tgz z-1.0-cpu_py311h1234567_0.conda
    z-1.0-cuda126_py311h1234567_0.conda a_1.0_amd64.deb a_1.0_all.deb""".split()  # noqa: SIM905
    assert len(set(map(release_name, names))) == len(names)


def release(version, project="app"):
    shutil.rmtree("t", ignore_errors=True)
    library = lib(f"t/{project}-{version}/lib/liba-{version}.so", calling("bad"))
    poke(library, 18, b"\x3e\0")  # x86-64 on any host: the machine is part of a fingerprint
    return tar_of(f"{project}-{version}.tgz", "t")


def record(*arguments):
    write("binaudit.yaml", f"rules: [{{id: r, {RULE}}}]")
    cli("check", *arguments, "--write-baseline", "b.json", status=0)


def test_the_archive_its_directory_and_a_library_may_all_change():
    record(release("1.0.0-rc.1"))
    for version in ("1.0.0", "1.1.0-beta.1", "2.0-SNAPSHOT"):
        assert check(RULE, release(version), baseline="b.json").verdict == "pass", version


def test_a_released_fingerprint_that_was_corrected_is_still_accepted():
    released = Path(__file__).with_name("baseline-1-snapshot.json")
    (finding,) = check(RULE, release("2.0-SNAPSHOT"), baseline=released).findings
    assert finding.status == "baselined" and finding.fingerprint not in released.read_text()


def test_it_says_why_nothing_matches():
    record(release("1.0"))
    (notice,) = check(RULE, release("1.0", "other"), baseline="b.json").notices
    assert notice.is_urgent and "it is for app-1.0.tgz, and other-1.0.tgz" in notice.message
    write("binaudit.yaml", f"rules: [{{id: renamed, {RULE}}}]")
    said = cli("check", "-q", "app-1.0.tgz", "--baseline", "b.json", status=1).stdout
    assert "it records the rule 'r' where 'renamed' now fails" in said
    assert not check("imports: {deny: absent}", "app-1.0.tgz", baseline="b.json").notices


@pytest.mark.parametrize("recorded_from", [".", "a/x.so"])
def test_in_a_hook_a_baseline_serves_only_the_file_that_it_recorded(recorded_from):
    lib("a/x.so", calling("bad"))
    record(recorded_from)
    assert len(json.loads(Path("b.json").read_text())["findings"]) == 1
    assert check(RULE, "a/x.so", baseline="b.json", partial=True).verdict == "pass"
    for other in ("b/x.so", "x.so"):
        lib(other, calling("bad"))
        assert check(RULE, other, baseline="b.json", partial=True).verdict == "fail"
