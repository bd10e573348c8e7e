"""The search for a policy says so when it may have found the wrong one."""

import os

import pytest

import binaudit
from tests.fixtures.workspace import cli, lib, write

POLICY = "targets: bazel-bin\nrules: [{id: r, exports: {deny: f}}]"


def warnings():
    return [f"{one.file}: {one.message}" for one in binaudit.load_policy().warnings]


def test_no_policy_anywhere_is_quiet(workspace, monkeypatch):
    monkeypatch.setenv("PWD", str(workspace))
    assert warnings() == []


@pytest.mark.slow
def test_a_second_policy_file_is_named_even_with_q():
    write("binaudit.yaml", "extends: default")
    os.symlink("binaudit.yaml", "binaudit.yml")
    assert warnings() == []
    write(".binaudit.yml", POLICY)
    output = cli("check", "-q", lib("a.so"), status=0).stdout
    assert ".binaudit.yml" in output and "this policy is not used" in output


def test_from_inside_a_link_that_leaves_the_repository(workspace, monkeypatch):
    write("binaudit.yaml", POLICY)
    lib("../cache/bazel-out/bin/a.so")
    os.symlink("../cache/bazel-out/bin", "bazel-bin")
    monkeypatch.chdir("bazel-bin")
    monkeypatch.setenv("PWD", str(workspace / "bazel-bin"))
    assert binaudit.audit().exit_code == 1 and warnings() == []

    monkeypatch.setenv("PWD", str(workspace))
    (warning,) = warnings()
    assert "'default' is used" in warning and str(workspace / "binaudit.yaml") in warning

    monkeypatch.delenv("PWD")
    (warning,) = warnings()
    assert "Bazel" in warning
