"""Conditions in `extends`, and how the built-ins combine."""

import pytest

import binaudit
from binaudit.errors import PolicyError, UsageError
from binaudit.policy.sources import built_ins
from tests.fixtures.releases import MODULE, verdicts, wheel_of
from tests.fixtures.workspace import FUNCTION, audit, calling, lib, rows, tar_of, write, zip_of

NO_F = "rules: [{id: no-f, exports: {deny: f}}]"


def rule_ids(*names):
    return {rule.id for rule in binaudit.load_policy(*names).rules}


@pytest.mark.parametrize(
    "name",
    [
        "abi@1",
        "cuda@1",
        "cuda@2",
        "default@1",
        "essentials@1",
        "hardened@1",
        "image@1",
        "relocatable@1",
        "relocatable@2",
        "rocm@1",
        "wheel@1",
        "wheel@2",
    ],
)
def test_a_released_number_is_a_spelling_of_the_bare_name(name):
    assert binaudit.load_policy(name).names == (name.partition("@")[0],)


@pytest.mark.parametrize("name", ["wheel@3", "npm@1"])
def test_no_other_number_is(name):
    with pytest.raises(UsageError, match="no built-in policy"):
        binaudit.load_policy(name)


def test_all_built_ins_combine_in_either_order():
    names = list(built_ins())
    assert rule_ids(*names) == rule_ids(*reversed(names)) == set().union(*map(rule_ids, names))


@pytest.mark.parametrize("names", [["mine.yaml", "wheel"], ["wheel", "mine.yaml"]])
def test_a_built_in_combines_with_a_policy_that_changed_it(names):
    write(
        "mine.yaml",
        "extends: default\nvars: {host_libraries: libgone}\n"
        "rules: [{id: wheel-programs-executable, severity: off}]",
    )
    lib("w/p/m.abi3.so", MODULE + calling("f"), lib("libgone.so"), lib("libother.so"))
    report = binaudit.audit([wheel_of("w")], binaudit.load_policy(*names))
    assert verdicts(report) == ["error wheel-resolves libother.so"]
    assert "wheel-programs-executable" not in [rule.id for rule in report.rules]


def test_a_policy_that_does_not_extend_a_built_in_cannot_hide_its_rule():
    write("mine.yaml", "rules: [{id: loadable, exports: {deny: f}}]")
    with pytest.raises(PolicyError, match="differs in a sibling"):
        binaudit.load_policy("mine.yaml", "default")


def test_a_change_that_is_inherited_on_a_condition_does_not_spread():
    write("lax.yaml", "extends: essentials\nrules: [{id: loadable, severity: off}]")
    with pytest.raises(PolicyError, match="differs in a sibling"):
        audit("extends: [essentials, {policy: lax.yaml, when: {format: jar}}]", lib("a.so"))


def test_a_condition_reaches_each_package_of_that_format_and_no_other_file():
    write("no-f.yaml", NO_F)
    lib("j/liba.so")
    zip_of("outer/in.jar", "j")
    zip_of("outer/plain.zip", "j")
    lib("outer/libb.so")
    zip_of("d/outer.jar", "outer")
    tar_of("d/t.tgz", "outer")
    lib("d/loose.so")
    report = audit("extends: [essentials, {policy: no-f.yaml, when: {format: jar}}]", "d")
    assert [row.split()[1] for row in rows(report)] == [
        "d/outer.jar!in.jar!liba.so",
        "d/outer.jar!libb.so",
        "d/outer.jar!plain.zip!liba.so",
        "d/t.tgz!in.jar!liba.so",
    ]


def test_a_rule_that_is_also_inherited_without_a_condition_applies_everywhere():
    write("no-f.yaml", NO_F)
    policy = "extends: [{policy: no-f.yaml, when: {format: jar}}, no-f.yaml]"
    assert rows(audit(policy, lib("a.so"))) == ["fail a.so f"]


def test_a_condition_on_a_variable():
    write("no-f.yaml", NO_F)
    policy = "vars: {gpu: {default: none, choices: [none, x]}}\n"
    policy += "extends: [essentials, {policy: no-f.yaml, when: {vars: {gpu: x}}}]"
    assert rows(audit(policy, lib("a.so"))) == []
    assert rows(audit(policy, "a.so", vars={"gpu": "x"})) == ["fail a.so f"]


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("{policy: wheel, when: {format: whl}}", "wheel"),
        ("{policy: wheel, when: {imports: f}}", "unknown key 'imports'"),
        ("{policy: wheel, when: {vars: {nope: x}}}", "nope"),
        ("{policy: wheel, if: {format: wheel}}", "unknown key 'if'"),
        ("{when: {format: wheel}}", "policy"),
    ],
)
def test_a_bad_entry_is_a_policy_error(entry, complaint):
    with pytest.raises(PolicyError, match=complaint):
        binaudit.load_policy(write("p.yaml", f"extends: [essentials, {entry}]"))


def test_a_built_in_speaks_plainly_and_says_what_was_applied():
    lib("w/p/m.abi3.so", MODULE + FUNCTION, "-Wl,-rpath,lib")
    text = binaudit.render(audit("default", wheel_of("w")))
    assert "m.abi3.so looks for libraries in the working directory" in text
    assert "search_path:" not in text and "{rule: search-path-relative," in text
    assert "deb-" not in text and text.endswith("(policy: default; applied: essentials, wheel)\n")
