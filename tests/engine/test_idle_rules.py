"""A rule must not pass because it looked at nothing."""

import pytest

import binaudit
from tests.fixtures.workspace import FUNCTION, check, lib, rows, run, tar_of, write

RULE = "files: [liba.so, libb.so], exports: {deny: g}"


def test_a_full_name_must_match_somewhere_in_the_run():
    lib("one/liba.so")
    lib("two/libb.so")
    (error,) = check(RULE, "one").errors
    assert "libb.so matches no ELF file of any input" in error.message
    assert check(RULE, tar_of("one.tgz", "one"), tar_of("two.tgz", "two")).verdict == "pass"
    assert check(f"{RULE}, optional: true", "one").verdict == "pass"
    assert check(RULE, "one", partial=True).verdict == "pass"
    assert check(RULE, "one", "unbuilt", allow_missing=True).verdict == "pass"
    assert check(RULE.replace("libb", "libb*"), "one").verdict == "pass"


@pytest.mark.parametrize(("condition", "judged"), [("when", "with"), ("unless", "without")])
def test_a_condition_on_what_the_bundle_ships(condition, judged):
    for name in ("with", "without"):
        lib(f"{name}/liba.so")
    lib("with/lib/libnccl-984fdb42.so.2")
    rule = f"{condition}: {{bundled: libnccl}}, files: liba.so, exports: {{deny: f}}"
    report = check(rule, tar_of("with.tgz", "with"), tar_of("without.tgz", "without"))
    assert [finding.file.partition(".")[0] for finding in report.findings] == [judged]


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ("soname: {order: [liba.so, libb.so]}", "order"),
        ("soname: {count: {max: 1}}", "count"),
        ("machine: {count: {min: 1}}", "count"),
        ("exports: {deny: f, binding: local}", "binding"),
        ("exports: {allow: [f, '*']}", "allow"),
        ("imports: {deny: system, except: system}", "except"),
        ("needed: {allow: libc, except: '*'}", "except"),
        ("imports: {allow: 're:.*'}", "allow"),
        ("imports: {deny: f, except: 'f*'}", "except"),
        ("imports: {deny: atoi}", "deny"),
        ("imports: {deny: [atoi, strtol]}", None),
        ("soname: {count: {min: 1}}", None),
        ("soname: {count: {max: 0}}", None),
        ("symbols: {deny: f, binding: local}", None),
    ],
)
def test_an_option_that_cannot_fail_is_a_warning(options, key):
    policy = binaudit.load_policy(write("p.yaml", f"rules: [{{id: r, {options}}}]"))
    assert [one.message.split("'")[1] for one in policy.warnings] == ([key] if key else [])


def test_count_is_unknown_where_deny_is():
    lib("a.so", FUNCTION, "-g", "-DDEBUG")
    for operator in ("deny: -DDEBUG", "count: {max: 0, of: -DDEBUG}"):
        report = check(f"compiler_flags: {{{operator}}}", "a.so")
        assert rows(report) == ["unknown a.so compiler_flags"]


def test_an_emptied_fat_binary_section_is_not_an_empty_list():
    run("objcopy", "--add-section", f".nv_fatbin={write('empty', '')}", lib("a.so"))
    assert rows(check("gpu: {deny: sm_86}", "a.so")) == ["unknown a.so gpu"]
