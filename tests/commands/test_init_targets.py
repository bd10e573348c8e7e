"""`init` writes `targets` that select what it was given, and the next release of that."""

import os
import shutil

import pytest
import yaml

import binaudit
from tests.fixtures.workspace import cli, lib, tar_of, wheel, write, zip_of


@pytest.mark.slow
def test_targets_select_the_next_release(workspace):
    lib("tree/a.so")
    lib("out [x]/$(v)/a.so")
    lib("../elsewhere/a.so")
    os.symlink("../elsewhere", "bazel-bin")
    given = {
        tar_of("dist/app-1.0.0-linux.tar.gz", "tree"): "dist/app-*-linux.tar.gz",
        tar_of("dist/app_2.1.tgz", "tree"): "dist/app_*.tgz",
        tar_of("dist/x86_64.tgz", "tree"): "dist/x86_64.tgz",
        shutil.move(
            wheel("tree"), "dist/demo-1.0-py3-none-any.whl"
        ): "dist/demo-*-py3-none-any.whl",
        zip_of(
            "dist/w-2.7+cu128-cp311-abi3-manylinux_2_28_x86_64.whl", "tree"
        ): "dist/w-*+cu128*-cp311-abi3-manylinux*_x86_64.whl",
        tar_of("dist/gpu-1.0-cuda12.4.tgz", "tree"): "dist/gpu-*-cuda12.4.tgz",
        lib("lib/libfoo.so.1.2"): "lib/libfoo.so.*",
        "./out [x]/$(v)/": "out [[]x]/$$(v)",
        workspace / "bazel-bin": "bazel-bin",
    }
    text = cli("init", *given, status=0).stdout
    assert yaml.safe_load(text)["targets"] == list(given.values())

    os.rename("dist/app-1.0.0-linux.tar.gz", "dist/app-1.10.2-linux.tar.gz")
    write("dist/app-1.0.0-docs.tar.gz", "not learnt, so not selected")
    report = binaudit.audit(policy=write("binaudit.yaml", text))
    assert report.exit_code == 0 and len(report.files) == len(given)


@pytest.mark.slow
def test_a_path_outside_the_project_is_kept_and_marked(workspace):
    lib("../build/a.so")
    outside = str(lib("../sdk/a.so").resolve())
    text = cli("init", "../build", outside, status=0).stdout
    assert yaml.safe_load(text)["targets"] == ["../build", outside]
    assert "REVIEW: other machines" in text
