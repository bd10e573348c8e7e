"""Findings know a rule by its id, so no variable may give two rules the same one."""

import pytest

import binaudit
from tests.fixtures.workspace import write

VARS = "vars: {flavour: cpu, other: cpu, key: id}\n"
LITERAL = "{id: imports-cpu, imports: {deny: gets}}"
VARIABLE = "{id: imports-$(flavour), imports: {deny: puts}}"
OTHER_VARIABLE = "{id: imports-$(other), imports: {deny: open}}"
VARIABLE_KEY = "{$(key): imports-cpu, imports: {deny: read}}"


def policy(name, *rules, head=""):
    return write(name, f"{head}{VARS}rules: [{', '.join(rules)}]\n")


def in_one_file(first, second):
    return [policy("a.yaml", first, second)]


def inherited(first, second):
    policy("a.yaml", first)
    return [policy("b.yaml", second, head="extends: a.yaml\n")]


def side_by_side(first, second):
    return [policy("a.yaml", first), policy("b.yaml", second)]


def extended_side_by_side(first, second):
    side_by_side(first, second)
    return [write("c.yaml", "extends: [a.yaml, b.yaml]")]


ARRANGEMENTS = [in_one_file, inherited, side_by_side, extended_side_by_side]


@pytest.mark.parametrize("arrange", ARRANGEMENTS)
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (VARIABLE, LITERAL),
        (LITERAL, VARIABLE),
        (VARIABLE, OTHER_VARIABLE),
        (VARIABLE_KEY, LITERAL),
        (LITERAL, VARIABLE_KEY),
    ],
)
def test_an_id_made_twice_is_refused(arrange, first, second):
    with pytest.raises(binaudit.PolicyError) as caught:
        binaudit.load_policy(*arrange(first, second))
    (problem,) = caught.value.problems
    assert "duplicate id 'imports-cpu' (also at a.yaml:2" in problem.message


@pytest.mark.parametrize("arrange", ARRANGEMENTS)
def test_the_command_line_can_make_an_id_twice(arrange):
    files = arrange(VARIABLE, LITERAL.replace("cpu", "cuda"))
    assert [rule.id for rule in binaudit.load_policy(*files).rules] == [
        "imports-cpu",
        "imports-cuda",
    ]
    with pytest.raises(binaudit.PolicyError, match="duplicate id 'imports-cuda'"):
        binaudit.load_policy(*files, vars={"flavour": "cuda"})


def test_an_id_that_is_written_alike_changes_the_inherited_rule():
    files = inherited(VARIABLE, "{id: imports-$(flavour), severity: note}")
    (rule,) = binaudit.load_policy(*files).rules
    assert (rule.id, rule.keys.severity) == ("imports-cpu", "note")


def test_a_rule_that_is_inherited_along_two_paths_is_one_rule():
    policy("base.yaml", VARIABLE)
    files = [write(name, "extends: base.yaml") for name in ("a.yaml", "b.yaml")]
    assert len(binaudit.load_policy(*files).rules) == 1
