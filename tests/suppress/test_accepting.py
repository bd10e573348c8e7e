"""Waivers, baselines and fingerprints."""

import json
import os
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    audit,
    check,
    cli,
    lib,
    poke,
    rows,
    tar_of,
    wheel,
    write,
)

RULES = "rules: [{id: r, exports: {deny: 'x_*'}}]\n"
RELEASED_BASELINE = Path(__file__).with_name("baseline-1.json")


def test_waivers():
    today = date.today()
    waivers = f"""waivers:
      - {{rule: r, subject: x_ok, files: a.so, reason: by design, expires: {today + timedelta(1)}}}
      - {{rule: r, subject: x_late, reason: until the rename, expires: {today - timedelta(1)}}}
      - {{rule: r, files: gone.so, reason: long fixed}}"""
    paths = lib("a.so", "int x_ok, x_late;"), lib("b.so", "int x_ok;")
    report = audit(RULES + waivers, *paths)
    assert rows(report) == [
        "fail a.so x_late",
        "fail b.so x_ok",
        "fail binaudit.yaml r",
        "waived a.so x_ok",
    ]
    assert f"expired on {today - timedelta(1)}" in report.findings[0].message
    assert "fail binaudit.yaml r" not in rows(audit(RULES + waivers, *paths, partial=True))


@pytest.mark.parametrize(
    "narrowing",
    [
        *(
            f"subject: {name}"
            for name in ("libgomp", "libgomp.so.1", "'libgo*'", "[other, libgomp]", "'re:gomp'")
        ),
        *(
            f"files: {name}"
            for name in (
                "liba.so",
                "liba.so.1.2",
                "link",
                "/lib/liba.so",
                "d/lib/liba.so",
                "'*a.so'",
            )
        ),
    ],
)
def test_a_waiver_finds_its_finding_by_any_spelling(narrowing):
    lib("d/lib/liba.so.1.2", FUNCTION, lib("sdk/libgomp-aaaa1111.so.1"))
    os.symlink("liba.so.1.2", "d/lib/link")
    policy = "rules: [{id: r, needed: {deny: libgomp}}]\n"
    policy += f"waivers: [{{rule: r, reason: x, {narrowing}}}]"
    assert rows(audit(policy, "d")) == ["waived d/lib/liba.so.1.2 libgomp-aaaa1111.so.1"]


@pytest.mark.parametrize(
    ("setting", "status", "count"), [("error", 1, 1), ("warning", 0, 1), ("off", 0, 0)]
)
def test_stale_waivers(setting, status, count):
    report = audit(
        f"{RULES}stale_waivers: {setting}\nwaivers: [{{rule: rr, reason: x}}]", lib("a.so")
    )
    assert (report.exit_code, len(report.findings)) == (status, count)
    assert all("did you mean 'r'" in finding.message for finding in report.findings)


def test_waiving_what_is_visible_does_not_pass_what_is_not():
    policy = (
        "rules: [{id: r, symbols: {deny: 'f*'}}]\nwaivers: [{rule: r, subject: f, reason: public}]"
    )
    assert rows(audit(policy, lib("a.so", FUNCTION, "-s"))) == [
        "unknown a.so symbols",
        "waived a.so f",
    ]


def release(version, hash, source="int x_old;"):
    library = lib(
        f"{version}/app-{version}/lib/liba.so.{version}", source, lib(f"sdk/libgomp-{hash}.so.1")
    )
    poke(library, 18, b"\x3e\0")  # x86-64 on any host: the machine is part of a fingerprint
    return tar_of(f"dist-{version}/app-{version}.tgz", version)


@pytest.mark.parametrize("baseline", ["base.json", RELEASED_BASELINE])
@pytest.mark.slow
def test_a_baseline_survives_a_release_and_fails_what_is_new(baseline):
    write("binaudit.yaml", "rules: [{id: r, exports: {deny: 'x_*'}, needed: {deny: libgomp}}]")
    cli("check", release("1.0", "aaaa1111"), "--write-baseline", "base.json", status=0)
    report = audit(
        Path("binaudit.yaml"),
        release("1.1", "bbbb2222", "int x_old, x_new;"),
        baseline=baseline,
    )
    expected = [("fail", "x_new"), ("baselined", "x_old"), ("baselined", "libgomp-bbbb2222.so.1")]
    assert [(finding.status, finding.subject) for finding in report.findings] == expected


@pytest.mark.parametrize(("limit", "better", "worse"), [("max: 0", 1, 3), ("min: 9", 3, 1)])
@pytest.mark.slow
def test_a_worse_value_is_new(limit, better, worse):
    def exporting(count):
        return lib("a.so", "".join(f"int v{n};" for n in range(count)))

    rule = f"exports: {{count: {{{limit}}}}}"
    check(rule, exporting(2))
    cli("check", "a.so", "--write-baseline", "base.json", status=0)
    assert [
        check(rule, exporting(n), baseline="base.json").exit_code for n in (2, better, worse)
    ] == [0, 0, 1]


def test_fingerprints_are_unique_and_tell_wheels_apart():
    lib("w/liba.so.1", "int x_a;")
    lib("w/liba.so.2", "int x_a;")
    prints = [
        finding.fingerprint
        for finding in audit(RULES, wheel("w", name="cpu"), wheel("w", name="cuda")).findings
    ]
    assert len(set(prints)) == 4 and prints[1] == f"{prints[0]}:2" and prints[3] == f"{prints[2]}:2"


def test_a_fingerprint_survives_another_checkout(monkeypatch, workspace):
    prints = set()
    for checkout in (workspace / "one", workspace / "two"):
        lib(checkout / "a.so", FUNCTION, f"-Wl,-rpath,{checkout}/deps")
        monkeypatch.chdir(checkout)
        prints.add(audit("default", "a.so").findings[0].fingerprint)
    assert len(prints) == 1


def test_an_incomplete_run_writes_no_baseline():
    write("binaudit.yaml", RULES)
    write("base.json", "kept")
    cli("check", lib("a.so", "int x_a;"), "missing.so", "--write-baseline", "base.json", status=3)
    assert Path("base.json").read_text() == "kept" and sorted(os.listdir()) == [
        ".git",
        "a.so",
        "base.json",
        "binaudit.yaml",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<<<<<<< HEAD", "not valid JSON"),
        ("[]", "not a binaudit baseline"),
        ('{"binaudit_baseline": 3}', "has format 3"),
        ('{"binaudit_baseline": "new"}', "binaudit_baseline: Input should be a valid integer"),
        ('{"binaudit_baseline": 2}', "findings: Input should be a valid list"),
        ('{"binaudit_baseline": 2, "findings": [{"rule": "r"}]}', "[0]['check']: Field required"),
        ('{"binaudit_baseline": 1, "findings": [{}]}', "[0]['fingerprint']: Field required"),
    ],
)
@pytest.mark.slow
def test_a_bad_baseline_is_bad_usage(content, cause):
    assert (
        cause
        in cli("check", lib("a.so"), "--baseline", write("base.json", content), status=2).stderr
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_as_windows_saves_it(encoding):
    text = json.dumps(json.loads(RELEASED_BASELINE.read_text()), indent=2).replace("\n", "\r\n")
    assert (
        audit(
            RULES, release("1.0", "aaaa1111"), baseline=write("base.json", text.encode(encoding))
        ).exit_code
        == 0
    )
