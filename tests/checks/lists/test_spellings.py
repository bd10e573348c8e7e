"""A pattern that denies takes any spelling of a thing, and one that excuses is strict."""

import os

import pytest

from tests.fixtures.workspace import FUNCTION, audit, check, cli, defining, lib, subjects

EXECUTABLE_STACK = ["GNU_STACK:RWE", "PT_GNU_STACK:*X", "PT_GNU_STACK:*E", "PT_GNU_STACK"]


def statuses(rule, subject):
    policy = f"rules: [{{id: r, {rule}}}]\nstale_waivers: off\n"
    policy += f"waivers: [{{rule: r, reason: x, subject: '{subject}'}}]"
    return [finding.status for finding in audit(policy, "a.so").findings]


@pytest.mark.parametrize("pattern", EXECUTABLE_STACK)
def test_segments_take_readelfs_spellings(pattern):
    lib("a.so", FUNCTION, "-Wl,-z,execstack")
    assert subjects(check(f"segments: {{deny: '{pattern}'}}", "a.so")) == ["GNU_STACK:RWX"]
    conditional = f"when: {{segments: '{pattern}'}}, exports: {{require: absent}}"
    assert subjects(check(conditional, "a.so")) == ["absent"]
    assert statuses("segments: {deny: 'GNU_STACK:RWX'}", pattern) == ["waived"]


def test_readelfs_permissions_are_exact():
    lib("a.so", FUNCTION, "-Wl,-z,noexecstack")
    rule = "segments: {deny: ['LOAD:R E', 'GNU_STACK:RWE']}"
    assert subjects(check(rule, "a.so")) == ["LOAD:RX"]


@pytest.fixture(params=["absolute", "relative"])
def needed_path(request):
    path = "sdk/libfoo.so"
    if request.param == "absolute":
        path = os.path.abspath(path)
    lib("sdk/libfoo.so", soname=path)
    lib("a.so", FUNCTION, "-nostdlib", "-Wl,--no-as-needed", "sdk/libfoo.so")
    return path


@pytest.mark.slow
def test_a_path_is_excused_only_by_a_pattern_for_the_path(needed_path):
    for options in ("allow: P", "exactly: P", "deny: libfoo, except: P"):
        for name in ("libfoo.so", "libfoo", "'re:^libfoo'"):
            rule = f"needed: {{{options.replace('P', name)}}}"
            assert subjects(check(rule, "a.so")) == [needed_path]
        rule = f"needed: {{{options.replace('P', repr('*sdk/libfoo.so'))}}}"
        assert subjects(check(rule, "a.so")) == []
    assert statuses("needed: {deny: libfoo}", "libfoo.so") == ["fail"]
    assert statuses("needed: {deny: libfoo}", needed_path) == ["waived"]
    for condition in ("when", "unless"):
        rule = f"{condition}: {{needed: libfoo}}, exports: {{require: absent}}"
        assert subjects(check(rule, "a.so")) == ["absent"]


@pytest.mark.parametrize(
    ("pattern", "excuses"),
    [
        ("*.so", False),
        ("*foo*", False),
        ("re:foo", False),
        ("re:[^/]*foo", False),
        ("re:^/opt/|foo", False),
        ("*", True),
        ("re:.*", True),
        ("*/libfoo.so", True),
        ("re:^libz|sdk/lib(foo|bar)", True),
    ],
)
@pytest.mark.slow
def test_a_wildcard_for_names_excuses_no_path(needed_path, pattern, excuses):
    left = [] if excuses else [needed_path]
    assert subjects(check(f"needed: {{allow: '{pattern}'}}", "a.so")) == left
    assert subjects(check(f"needed: {{deny: '*', except: '{pattern}'}}", "a.so")) == left
    assert statuses("needed: {deny: libfoo}", pattern) == ["waived" if excuses else "fail"]
    assert subjects(check(f"needed: {{deny: '{pattern}'}}", "a.so")) == [needed_path]


@pytest.mark.slow
def test_a_learnt_policy_allows_the_path_of_its_own_library(needed_path):
    cli("init", ".", status=0)
    cli("check", ".", status=0)
    cli("validate", "--strict", status=0)


def test_a_library_beside_the_file_is_allowed_by_its_name():
    lib("libfoo.so", soname="$ORIGIN/libfoo.so")
    lib("a.so", FUNCTION, "-nostdlib", "-Wl,--no-as-needed", "libfoo.so")
    assert subjects(check("needed: {exactly: libfoo}", "a.so")) == []


@pytest.mark.parametrize("expression", ["^(?!zz::)(?!_ZN5boost)", "^(?!_ZN5boost|zz::)"])
def test_each_leading_negation_sees_its_own_spelling(expression):
    lib("a.so", defining("_ZN5boost1bEv", "_ZN2zz1zEv", "_ZN2ok1fEv"))
    denied = subjects(check(f"exports: {{allow: 're:{expression}'}}", "a.so"))
    assert sorted(denied) == ["_ZN2zz1zEv", "_ZN5boost1bEv"]


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
@pytest.mark.parametrize("rule", ["runpath: {exactly: []}", "search_path: {deny: '*'}"])
def test_a_rule_that_wants_no_search_path_advises_removing_it(rule, tags):
    lib("a.so", FUNCTION, f"-Wl,{tags},-rpath,/opt")
    (finding,) = check(rule, "a.so").findings
    assert "--remove-rpath" in finding.help and "new-dtags" not in finding.help
