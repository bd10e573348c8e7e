"""Where the formats for CI services say that a finding lies."""

import json
import os
import re
from dataclasses import replace

import pytest

import binaudit
from tests.fixtures.workspace import check, lib, write

RULE = "exports: {deny: f}"


def sarif_run(report):
    return json.loads(binaudit.render(report, "sarif"))["runs"][0]


def reported_path(report):
    """The three formats must agree."""
    (result,) = sarif_run(report)["results"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    (issue,) = json.loads(binaudit.render(report, "gitlab"))
    assert issue["location"]["path"] == uri
    assert re.search("file=([^,]*),", binaudit.render(report, "github"))[1] == uri
    return uri


@pytest.mark.parametrize("variable", ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"])
def test_paths_start_at_the_checkout_with_links_resolved(workspace, monkeypatch, variable):
    lib("build/real/a.so")
    os.symlink("real", "build/lib")
    os.symlink(workspace, "../checkout")
    monkeypatch.setenv(variable, str(workspace.parent / "checkout"))
    monkeypatch.chdir("build")
    report = check(RULE, "lib/a.so")
    assert reported_path(report) == "build/real/a.so"
    rule = sarif_run(report)["results"][0]["relatedLocations"][0]["physicalLocation"]
    assert rule["artifactLocation"]["uri"] == "build/binaudit.yaml"
    for format in ("github", "junit"):
        assert "rule: build/binaudit.yaml:1" in binaudit.render(report, format)


def test_a_path_never_leaves_the_checkout(workspace, monkeypatch):
    outside = lib("../cache/a.so").resolve()
    os.symlink("../cache", "bazel-bin")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(workspace))
    assert reported_path(check(RULE, "../cache/a.so")) == f"outside-the-repository{outside}"
    assert reported_path(check(RULE, "bazel-bin/a.so")) == "bazel-bin/a.so"
    monkeypatch.chdir("bazel-bin")
    monkeypatch.setenv("PWD", str(workspace / "bazel-bin"))
    assert reported_path(check(RULE, "a.so")) == "bazel-bin/a.so"


def test_every_sarif_result_has_the_region_that_github_requires():
    results = sarif_run(check(RULE, lib("a.so"), write("cut.so", b"\x7fELF")))["results"]
    regions = [result["locations"][0]["physicalLocation"]["region"] for result in results]
    assert regions == [{"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 2}] * 2


def test_long_rule_ids_and_messages_are_cut():
    report = check(RULE, lib("a.so"))
    ids = ["r" * 300 + end for end in "ab"]
    rules = [replace(report.rules[0], id=id) for id in ids]
    findings = [replace(report.findings[0], rule=id, subject="{" * 3000) for id in ids]
    run = sarif_run(replace(report, rules=rules, findings=findings))
    names = [rule["name"] for rule in run["tool"]["driver"]["rules"]]
    assert [result["ruleId"] for result in run["results"]] == names
    assert len(set(names)) == 2 and max(map(len, names)) == 255
    assert all(1000 < len(result["message"]["text"]) <= 2048 for result in run["results"])
