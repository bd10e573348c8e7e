import os
from itertools import combinations

import pytest

import binaudit
from binaudit.policy.sources import built_ins
from tests.fixtures.workspace import (
    FUNCTION,
    MAIN,
    REPOSITORY,
    audit,
    broken_rules,
    calling,
    causes,
    check,
    defining,
    exe,
    lib,
    rows,
    run,
    subjects,
    versioned_lib,
    write,
)

DENY_F = "rules:\n  - id: r\n    description: gr\u00f6\u00dfe\n    exports: {deny: f}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_as_editors_save_it(encoding, newline):
    report = audit(write("p.yaml", DENY_F.replace("\n", newline).encode(encoding)), lib("a.so"))
    assert subjects(report) == ["f"] and report.findings[0].policy.line == 4
    assert report.rules[0].description == "gr\u00f6\u00dfe"


def test_scalars_keep_their_spelling():
    library = versioned_lib(
        "sdk/libfoo.so", {"FOO_2.4": ["a"], "FOO_2.30": ["b"], "FOO_2.31": ["c"]}
    )
    lib("a.so", calling("a", "b", "c") + defining("no", "off"), library)
    assert subjects(check("versions: {max: {FOO: 2.30}}, exports: {deny: [no, off]}", "a.so")) == [
        "FOO_2.31",
        "no",
        "off",
    ]


def test_list_variables_multiply_items():
    policy = """
    vars: {n: [2, 4], kind: [a, b]}
    rules: [{id: r, description: "$(n) $$(n)", exports: {require: [f, "$(kind)_$(n)"]}}]"""
    lib("a.so", defining("f", "a_2", "b_4"))
    report = audit(policy, "a.so")
    assert subjects(report) == ["a_4", "b_2"] and report.rules[0].description == "2, 4 $(n)"
    assert subjects(audit(policy, "a.so", vars={"n": "4", "kind": ["b"]})) == []


def test_variables_in_a_pattern_file():
    write("names.txt", "$(name)\n")
    assert subjects(
        audit("vars: {name: f}\nrules: [{id: r, exports: {deny: 'file:names.txt'}}]", lib("a.so"))
    ) == ["f"]


def test_targets_reach_hidden_directories():
    lib("out/.libs/a.so")
    assert subjects(audit("targets: 'out/**/*.so'\n" + DENY_F)) == ["f"]


def test_anchors_and_merge_keys():
    policy = "rules: [&a {id: a, severity: note, exports: {deny: f}}, {<<: *a, id: b}]"
    assert [(f.rule, f.severity) for f in audit(policy, lib("a.so")).findings] == [
        ("a", "note"),
        ("b", "note"),
    ]


def test_extends_replaces_or_changes_a_rule_and_paths_stay_relative_to_their_file():
    write("org/names.txt", "f  # the only one\n")
    rules = ", ".join(
        f"{{id: {id}, exports: {{deny: 'file:names.txt'}}}}"
        for id in ("kept", "eased", "off", "replaced")
    )
    write("org/base.yaml", f"targets: ../out/*.so\nrules: [{rules}]")
    lib("out/a.so")
    changes = "{id: eased, severity: note}, {id: off, severity: off}, "
    changes += "{id: replaced, exports: {require: g}}"
    report = audit(f"extends: org/base.yaml\nrules: [{changes}]")
    assert [(f.rule, f.severity, f.file, f.subject, f.policy.file) for f in report.findings] == [
        ("eased", "note", "out/a.so", "f", "org/base.yaml"),
        ("kept", "error", "out/a.so", "f", "org/base.yaml"),
        ("replaced", "error", "out/a.so", "g", "binaudit.yaml"),
    ]


@pytest.mark.slow
def test_any_two_built_ins_combine():
    assert len(built_ins()) == len(list(REPOSITORY.glob("policies/*.yaml"))) > 1
    for pair in combinations(built_ins(), 2):
        if len({name.partition("@")[0] for name in pair}) == 2:  # not two versions of one
            assert binaudit.load_policy(*pair).names == pair


def test_the_nearest_policy_within_the_repository_is_used(monkeypatch):
    write("../binaudit.yaml", DENY_F)
    assert binaudit.load_policy().names == ("default",)
    write(".binaudit.yml", DENY_F)
    os.makedirs("a/b")
    monkeypatch.chdir("a/b")
    assert binaudit.load_policy().names == ("../../.binaudit.yml",)


@pytest.mark.parametrize(
    ("condition", "files"),
    [
        ("when: {kind: library}", ["d/a.so", "d/b.so"]),
        ("when: {kind: library, imports: [x, y]}", ["d/b.so"]),
        ("unless: {kind: library, imports: x}", ["d/a.so", "d/app"]),
        ("when: {bundle: d}, exclude: '*.so'", ["d/app"]),
        ("unless: {bundle: other, kind: library}, files: '*.so'", ["d/a.so", "d/b.so"]),
    ],
)
def test_conditions(condition, files):
    lib("d/a.so")
    lib("d/b.so", calling("x"))
    exe("d/app", MAIN)
    assert [
        finding.file for finding in check(f"{condition}, size: {{max: 1}}", "d").findings
    ] == files


def test_a_condition_that_cannot_be_decided_makes_a_failure_unknown():
    run("strip", lib("a.so", FUNCTION))
    rule = "when: {symbols: debug_*}, exports: {deny: %s}"
    assert rows(check(rule % "f", "a.so")) == ["unknown a.so f"]
    assert check(rule % "f", "a.so").exit_code == 3
    assert (
        check("on_unknown: warn, " + rule % "f", "a.so").exit_code
        == check(rule % "g", "a.so").exit_code
        == 0
    )


def test_a_rule_that_variables_skip_needs_no_files():
    policy = """
    vars: {gpu: {default: cpu, choices: [cpu, "cuda*"]}}
    rules:
      - {id: gpu, when: {vars: {gpu: "cuda*"}}, files: libgpu.so, loadable: true}
      - {id: any, exports: {deny: f}}
    waivers: [{rule: gpu, reason: none needed}]"""
    report = audit(policy, lib("a.so"))
    assert broken_rules(report) == {"any"} and len(report.findings) == 1 and report.rules[0].skipped
    assert (
        "libgpu.so matches no ELF file"
        in causes(audit(policy, "a.so", vars={"gpu": "cuda13"}))["."]
    )


def test_ignored_files_are_not_read_but_are_still_contents():
    lib("d/a.so")
    write("d/testdata/broken.so", b"\x7fELF")
    report = audit("ignore: testdata/**\nrules: [{id: r, contents: {deny: broken.so}}]", "d")
    assert subjects(report) == ["testdata/broken.so"] and "ignore" in report.notices[0].message


def test_an_empty_default_serves_only_where_it_checks_more():
    empty = "vars: {x: {default: []}}\n"
    write("host.yaml", empty + "rules: [{id: r, resolves: {host: $(x)}}]")
    assert binaudit.load_policy("host.yaml").variables == {"x": ()}
    write("deny.yaml", empty + "rules: [{id: r, imports: {deny: [f, $(x)]}}]")
    with pytest.raises(binaudit.PolicyError, match="a variable here is empty"):
        binaudit.load_policy("deny.yaml")
