"""The policies that replace real projects' release scripts, and the page about them."""

import re
from pathlib import Path

import pytest
import yaml

import binaudit
from tests.fixtures.workspace import EXAMPLES, REPOSITORY, audit, broken_rules, write
from tests.gates import real_binaries, real_layouts, real_packages, real_sections

GATES = real_binaries.GATES | real_packages.GATES | real_layouts.GATES | real_sections.GATES
PAGE = REPOSITORY / "docs/guides/replacing-scripts.md"
WARNINGS = {"has-origin"}


def policy_of(gate):
    example = EXAMPLES / f"{gate}.yaml"
    return example if example.exists() else Path(__file__).with_name("policies") / example.name


def required_vars(gate):
    here = Path.cwd()
    return {
        "arrow-visibility": {"python_exports": f"{here}/python311.txt"},
        "chromium-initializers": {"allowed": f"{here}/allowed.txt", "expected_count": "2"},
        "envoy-executable": {"build_id_file": f"{here}/build-id.txt"},
        "localai-nccl": {"nccl_header": "present"},
        "mesa-symbols": {"required": f"{here}/required.txt", "optional": f"{here}/optional.txt"},
        "onnxruntime-size": {"threshold": "8000"},
        "tt-metal-rpath": {"checkout": "/src/tt"},
    }.get(gate, {})


def builds():
    for gate, (build, *table) in GATES.items():
        for number, (broken, changes) in enumerate([("", {}), *table]):
            name = f"{gate}-{number}-{broken.replace(' ', '+') or 'passes'}"
            yield pytest.param(gate, build, changes, set(broken.split()), id=name)


@pytest.mark.parametrize(("gate", "build", "changes", "broken"), list(builds()))
@pytest.mark.slow
def test_a_build_breaks_just_these_rules(gate, build, changes, broken):
    path = build(**{key: value for key, value in changes.items() if key != "vars"})
    report = audit(
        policy_of(gate), path, vars=required_vars(gate) | changes.get("vars", {}), jobs=1
    )
    assert broken_rules(report) == broken - WARNINGS, report.findings
    assert {finding.rule for finding in report.findings} == broken
    assert report.complete, report.findings


@pytest.mark.parametrize("gate", GATES)
def test_every_rule_is_broken_by_some_build(gate):
    _, *table = GATES[gate]
    rules = {rule["id"] for rule in yaml.safe_load(policy_of(gate).read_text())["rules"]}
    assert {rule for broken, _ in table for rule in broken.split()} == rules


def test_the_page_links_every_policy():
    links = re.findall(r"^\|.*\]\((\S+\.yaml)\)", PAGE.read_text(), re.MULTILINE)
    assert sorted((PAGE.parent / link).resolve() for link in links) == sorted(
        policy_of(g).resolve() for g in GATES
    )


def test_each_one_liner_has_a_rule_that_loads():
    section = PAGE.read_text().split("\n## ")[1]
    rows = [line for line in section.splitlines() if line.startswith("|")][2:]
    assert len(rows) >= 20
    write("exports.txt", "api_open\n")
    for row in rows:
        rule = re.search(r"\| `(\w+: \{[^`]*\})` \|$", row)
        assert rule, row
        policy = binaudit.load_policy(write("binaudit.yaml", f"rules:\n  - id: r\n    {rule[1]}\n"))
        assert [loaded.id for loaded in policy.rules] == ["r"]
