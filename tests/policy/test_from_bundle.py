"""Variables that each bundle's name gives a value."""

import pytest

import binaudit
from tests.fixtures.workspace import audit, causes, cli, defining, lib, rows, tar_of, write

VARS = "vars: {v: {from_bundle: 're:^app-(.*)\\.tgz'%s}}\n"
EXPORTS = "rules: [{id: r, exports: {exactly: $(v)}}]"


def archives(*values):
    lib("d/a.so", defining("one"), "-nostdlib")
    return [tar_of(f"app-{value}.tgz", "d") for value in values]


def failed(report):
    assert not report.errors, report.errors
    return sorted({finding.location.artifact for finding in report.findings})


def test_each_bundle_has_its_own_value_unless_one_is_given():
    paths = archives("one", "two", "uno")
    policy = VARS % ", map: {'u*': one}" + EXPORTS
    assert failed(audit(policy, *paths)) == ["app-two.tgz"]
    assert failed(audit(policy, *paths, vars={"v": "one"})) == []


def test_a_name_that_does_not_fit_is_an_error_unless_there_is_a_default():
    paths = archives("two", "*")
    report = audit(VARS % "" + EXPORTS, *paths, "d")
    assert sorted(causes(report)) == ["app-*.tgz", "d"]
    assert "pass --var v=VALUE" in causes(report)["d"]
    assert report.findings and not report.complete
    assert rows(audit(VARS % ", default: one" + EXPORTS, "d")) == []


def test_a_value_that_is_no_choice_is_an_error_and_conditions_see_the_others():
    policy = VARS % ", choices: [one, two]"
    policy += "rules: [{id: r, when: {vars: {v: two}}, exports: {deny: one}}]"
    assert failed(audit(policy, *archives("one", "two"))) == ["app-two.tgz"]
    assert "cannot be 'three'" in causes(audit(policy, *archives("three")))["app-three.tgz"]


def test_a_value_may_be_a_size_or_name_a_file():
    write("1MB.txt", "one\n")
    write("10.txt", "one\n")
    policy = (
        VARS % ""
        + "rules: [{id: r, bundle_size: {max: $(v)}, exports: {exactly: 'file:$(v).txt'}}]"
    )
    report = audit(policy, *archives("1MB", "10"))
    assert failed(report) == ["app-10.tgz"]
    assert [rule.id for rule in report.rules] == ["r"]
    assert "v=big, which binaudit.yaml:2" in causes(audit(policy, *archives("big")))["app-big.tgz"]


def test_a_nested_archive_that_is_judged_as_a_bundle_has_its_own_value():
    lib("d/a.so", defining("one"), "-nostdlib")
    for value in ("one", "two"):
        tar_of(f"outer/app-{value}.tgz", "d")
    lib("outer/loose.so")
    policy = VARS % ", default: one"
    policy += "rules: [{id: r, when: {bundle: '*.tgz'}, exports: {exactly: $(v)}}]"
    assert failed(audit(policy, "outer")) == ["outer/app-two.tgz"]


def test_validate_needs_no_value():
    write("p.yaml", VARS % "" + EXPORTS)
    assert "valid, 1 rule" in cli("validate", "p.yaml", status=0).stdout


@pytest.mark.parametrize(
    "use",
    [
        "rules: [{id: r-$(v), loadable: true}]",
        "rules: [{id: r, severity: $(v), loadable: true}]",
        "extends: default\ntargets: $(v)",
        "extends: default\nignore: $(v)",
        "extends: default\nwaivers: [{rule: r, subject: $(v), reason: why}]",
    ],
)
def test_what_is_the_same_in_every_bundle_cannot_use_it(use):
    with pytest.raises(binaudit.PolicyError, match="comes from each bundle's name"):
        binaudit.load_policy(write("p.yaml", VARS % "" + use))


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("from_bundle: 'app-*'", "write 're:'"),
        ("from_bundle: 're:app'", "one group"),
        ("from_bundle: 're:('", "no regular expression"),
        ("default: a, map: {a: b}", "give that too"),
        ("from_bundle: 're:(a)', map: {a: b}, choices: c", "cannot be 'b'"),
    ],
)
def test_a_bad_declaration_is_refused(declaration, message):
    with pytest.raises(binaudit.PolicyError, match=message):
        binaudit.load_policy(write("p.yaml", f"vars: {{v: {{{declaration}}}}}\n{EXPORTS}"))
