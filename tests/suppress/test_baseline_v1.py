"""Baselines that releases 0.1 and 0.2 wrote, and the fingerprints that must outlast them.

Each file in released/0.1 and released/0.2 is what that release wrote for `build(0)` with POLICY and
the arguments in RUNS. That release accepted `build(1)` with it, except for what NOT_IN_01 names.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.fixtures.devices import embedding, fat_binary
from tests.fixtures.workspace import audit, lib, poke, tar_of, write, zip_of

RELEASED = Path(__file__).parent / "released"
POLICY = """rules:
  - {id: r, exports: {deny: 'x_*'}, needed: {deny: 'libz*'}}
  - {id: paths, contents: {deny: '*.la'}}
  - {id: cards, files: gpu.so, optional: true, runs_on: {gpus: sm_80}}
"""
RUNS = {"packages": ["dist"], "tree": ["tree"], "loose": ["tree/sub/liba.so"]}
# Each name, and its successor.
RIGHT = {
    "plain-1.0.tar.gz": "plain-1.1.tar.gz",
    "arch-1.0-x86_64.tgz": "arch-2.0-x86_64.tgz",
    "node-v20.1.0-linux-x64.tgz": "node-v22.0.0-linux-x64.tgz",
    "go1.21.0.linux-amd64.tgz": "go1.22.0.linux-amd64.tgz",
    "bare-2.zip": "bare-3.zip",
    "commit-1a2b3c4.zip": "commit-5d6e7f8.zip",
    "w-1.0-cp311-cp311-linux_x86_64.whl": "w-1.1rc1-cp311-cp311-linux_x86_64.whl",
    "conda-1.0-h5eee18b_0.tar.bz2": "conda-1.1-h0a1b2c3_1.tar.bz2",
    "snapshot-2.0-SNAPSHOT.jar": "snapshot-2.1.jar",
    "llama-b7880-bin.zip": "llama-b7999-bin.zip",
    "dated-2026-01-01.tgz": "dated-2026-02-03.tgz",
}
MERGED = {
    "cuda-app-1.0-cuda11.8.tgz": "cuda-app-1.1-cuda11.8.tgz",
    "os-1.0-ubuntu20.04.tgz": "os-1.1-ubuntu24.04.tgz",
    "local-1.0+cu121-cp311-cp311-linux_x86_64.whl": "local-1.1+cu121-cp311-cp311-linux_x86_64.whl",
}
NOT_IN_01 = ("conda", "snapshot", "llama")


def x86_library(path, source, *flags):
    poke(lib(path, source, *flags), 18, b"\x3e\0")  # on any host, since the machine is hashed


def build(release):
    for directory in ("dist", "tree", "t"):
        shutil.rmtree(directory, ignore_errors=True)
    needed = lib("sdk/libz.aaaa1111.so.1")
    x86_library(f"t/app-1.{release}/lib/liba.so.1.{release}", "int x_a;", needed)
    write(f"t/app-1.{release}/lib/liba.la", "text")
    for names in (RIGHT | MERGED).items():
        pack = zip_of if names[0].endswith((".zip", ".whl", ".jar")) else tar_of
        pack(f"dist/{names[release]}", "t")
    x86_library("tree/sub/liba.so", "int x_a;", needed)
    x86_library("tree/gpu.so", embedding(fat_binary("sm_90")))
    tar_of(f"tree/inner-1.{release}-x86_64.tgz", "t")


def failing(*paths, baseline, **options):
    report = audit(POLICY, *paths, baseline=baseline, **options)
    assert report.findings and not report.errors
    return {os.path.basename(one.location.artifact) for one in report.findings if one.active}


@pytest.mark.parametrize("release", ["0.1", "0.2"])
@pytest.mark.slow
def test_it_accepts_what_its_release_accepted(release):
    for number in (0, 1):
        build(number)
        for run, paths in RUNS.items():
            left = failing(*paths, baseline=RELEASED / release / f"{run}.json")
            if (release, number) == ("0.1", 1):
                left = {name for name in left if not name.startswith(NOT_IN_01)}
            assert left == set(), (number, run)


@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_it_accepts_nothing_new(release):
    build(0)
    tar_of("dist/other-1.0.tgz", "t")
    x86_library("tree/sub/liba.so", "int x_a, x_new;")
    assert failing("dist", baseline=RELEASED / release / "packages.json") == {"other-1.0.tgz"}
    assert failing("tree", baseline=RELEASED / release / "tree.json") == {"liba.so"}


def test_a_hook_may_use_the_baseline_of_a_directory():
    build(0)
    assert not failing("tree/sub/liba.so", baseline=RELEASED / "0.2/tree.json", partial=True)


def test_only_release_01_accepts_any_count_of_fat_binaries():
    build(0)
    x86_library("tree/gpu.so", embedding(fat_binary("sm_90"), fat_binary("sm_90")))
    assert failing("tree", baseline=RELEASED / "0.1/tree.json") == set()
    assert failing("tree", baseline=RELEASED / "0.2/tree.json") == {"gpu.so"}


@pytest.mark.parametrize("run", RUNS)
def test_only_the_fingerprints_that_merged_variants_have_changed(run):
    build(0)
    lines = json.loads((RELEASED / "0.2" / f"{run}.json").read_text())["findings"]
    released = {(line["file"], line["subject"]): line["fingerprint"] for line in lines}
    findings = audit(POLICY, *RUNS[run]).findings
    assert len(findings) == len(released)
    for finding in findings:
        is_same = finding.fingerprint == released[finding.file, finding.subject]
        assert is_same != (os.path.basename(finding.location.artifact) in MERGED), finding.file
