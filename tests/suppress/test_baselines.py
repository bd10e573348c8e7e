"""What a baseline accepts, what it must not, and what is said when it accepts nothing."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from binaudit.model.diagnostics import Code
from binaudit.suppress.baseline import baseline_text
from tests.fixtures.images import image, oci
from tests.fixtures.workspace import (
    MACHINE,
    audit,
    check,
    cli,
    compiler,
    lib,
    tar_of,
    write,
)

RULE = "exports: {deny: 'x_*'}"
RELEASED = Path(__file__).parent / "released"  # written by binaudit at commit ef59e93


def guilty(*paths, machine=MACHINE):
    first = lib(paths[0], "int x_a;", "-nostdlib", cc=compiler(machine))
    for path in paths[1:]:
        write(path, first.read_bytes())


def record(*paths, rule=RULE, **options):
    findings = check(rule, *paths, **options).findings
    write("b.json", baseline_text(replace(one, status="baselined") for one in findings))


def failing(*paths, rule=RULE, baseline="b.json", **options):
    report = check(rule, *paths, baseline=baseline, **options)
    assert not report.errors
    return [finding.file for finding in report.findings if finding.status == "fail"]


def why_unused(report):
    return " ".join(one.message for one in report.notices if one.code is Code.BASELINE_UNUSED)


def release(version, *libraries, machine=MACHINE):
    guilty(*(f"{version}/app-{version}/{name}" for name in libraries), machine=machine)
    return str(tar_of(f"app-{version}.tgz", version))


def test_a_new_release_is_accepted_in_every_name():
    record(release("1.0.0", "liba.so.1.0.0"))
    for version in ("1.1.0-beta.1", "2.0-SNAPSHOT", "2.1.dev0+g1234567.d20260101"):
        assert failing(release(version, f"liba.so.{version}")) == []


def released_layout():
    """Each run that the released baselines were written for."""
    guilty("a/x.so", "b/x.so", machine="x86_64")
    guilty("d/liba-1.0-beta.1.so", "d/liba-1.0.so", "d/liba-2.0.so", machine="x86_64")
    archive = release("1.1.0-beta.1", "liba.so.1", "liba.so.2", machine="x86_64")
    return {"loose": ["--partial", "a/x.so"], "numbered": ["d"], "archive": [archive]}


def test_a_released_baseline_accepts_what_it_did():
    released_layout()
    assert failing("a/x.so", baseline=RELEASED / "loose.json", partial=True) == []
    assert failing("a/x.so", baseline=RELEASED / "loose.json") == []
    assert failing("d", baseline=RELEASED / "numbered.json") == []
    shutil.rmtree("1.1.0-beta.1")
    for version in ("1.1.0-beta.1", "1.2.0-beta.1"):
        archive = release(version, "liba.so.2", "liba.so.3", machine="x86_64")
        assert failing(archive, baseline=RELEASED / "archive.json") == []


def test_a_released_baseline_accepts_no_more_than_it_did():
    released_layout()
    assert failing("b/x.so", baseline=RELEASED / "loose.json") == ["b/x.so"]
    shutil.copy("d/liba-1.0.so", "d/liba-0.9.so")
    assert failing("d", baseline=RELEASED / "numbered.json") == ["d/liba-0.9.so"]
    document = json.loads((RELEASED / "numbered.json").read_text())
    for index, removed in enumerate(document["findings"]):
        rest = document["findings"][:index] + document["findings"][index + 1 :]
        write("b.json", json.dumps({**document, "findings": rest}))
        assert failing("d") == ["d/liba-0.9.so", removed["file"]]


@pytest.mark.parametrize("partial", [False, True])
def test_a_record_excuses_no_other_loose_file(partial):
    guilty("a/x.so", "b/x.so", "split-2/y.so", "split-4/y.so")
    record("a/x.so", "split-2/y.so", partial=partial)
    assert failing("split-4/y.so", "a/x.so", partial=partial) == ["split-4/y.so"]
    record("a/x.so", partial=partial)
    assert failing("b/x.so", partial=partial) == ["b/x.so"]
    assert failing(Path("b/x.so").absolute(), partial=partial) != []
    assert failing("a/x.so", "b/x.so", partial=partial) == ["b/x.so"]


def test_another_build_directory_or_checkout(monkeypatch):
    guilty("debug/x.so", "release/x.so", "../other/debug/x.so")
    record("debug")
    assert failing("release") == []
    record(Path("debug/x.so").absolute())
    baseline = shutil.copy("b.json", "../other")
    record("debug/x.so")
    shutil.rmtree("release")
    Path("debug").rename("moved")
    assert failing("moved/x.so") == []
    Path("moved").rename("debug")
    monkeypatch.chdir("../other")
    assert failing("debug/x.so", baseline=baseline) == []


def test_a_fixed_file_hands_its_record_to_no_other():
    guilty("a/x.so", "b/x.so")
    record("b")
    lib("b/x.so")
    assert failing("a", "b") == ["a/x.so"]


def test_a_new_file_does_not_take_the_number_of_an_old_one():
    record(release("1.0", "liba.so.2"))
    assert failing(release("1.1", "liba.so.1", "liba.so.2")) == ["app-1.1.tgz!app-1.1/liba.so.1"]


def test_a_machine_after_the_version_is_no_part_of_it():
    guilty("d/a.so")
    record(tar_of("app-1.0-x64.tgz", "d"))
    assert failing(tar_of("app-1.1-x64.tgz", "d")) == []
    assert failing(tar_of("app-1.1-i686.tgz", "d")) == ["app-1.1-i686.tgz!a.so"]


@pytest.mark.parametrize("rule", [RULE, "contents: {deny: x.so}"])
def test_a_staged_file_has_the_fingerprint_of_a_whole_run(rule):
    guilty("x.so", "vendor/lib/x.so", "vendor/bin/y.so")

    def fingerprint(*paths, **options):
        findings = check(rule, *paths, **options).findings
        return next(one.fingerprint for one in findings if one.file == "vendor/lib/x.so")

    for others in ([], ["vendor/bin/y.so"], ["x.so"]):
        assert fingerprint("vendor/lib/x.so", *others, partial=True) == fingerprint(".")


def test_the_hook_agrees_with_a_whole_run():
    guilty("x.so", "dist/lib/y.so")
    tar_of("vendor/a.tgz", "dist")
    record("dist")
    assert failing("dist/lib/y.so", partial=True) == []
    record(".")
    assert failing("vendor/a.tgz", "dist/lib/y.so", partial=True) == []
    Path("x.so").rename("vendor/x.so")
    assert failing("vendor/x.so", partial=True) == failing(".") == ["vendor/x.so"]


@pytest.mark.slow
def test_why_nothing_matches():
    guilty("app/lib/x.so", "other/y.so", "more/x.so")

    def why(*paths, **options):
        return why_unused(check(RULE, *paths, baseline="b.json", **options))

    record("app")
    assert why("app") == why("app", "other") == why("other/y.so", partial=True) == ""
    assert why("more/x.so", partial=True) == why(lib("clean.so")) == ""
    assert failing("app/lib") == []
    assert "the path 'lib/x.so' where more/x.so has 'x.so'" in why("more")
    assert "other files or subjects" in why("other")
    renamed = audit(
        f"rules: [{{id: new, {RULE}}}]", "app/lib/x.so", baseline="b.json", partial=True
    )
    assert "the rule 'r' where 'new' now fails" in why_unused(renamed)
    record(tar_of("app-cpu-1.0.tgz", "app"))
    cuda = tar_of("app-cuda-1.0.tgz", "app")
    assert "archive 'app-cpu.tgz'" in cli("check", "-q", cuda, "--baseline", "b.json").stdout


def test_a_baseline_for_another_machine_is_named():
    guilty("app/x.so", machine="aarch64")
    record("app")
    guilty("app/x.so", machine="x86_64")
    assert "the machine 'aarch64'" in why_unused(check(RULE, "app", baseline="b.json"))


def test_a_line_holds_its_identity_in_plain_text():
    lib("t/app-1.0/liba.so.1.0", "", lib("libgomp-aaaa1111.so.1"))
    record(tar_of("app-1.0-cuda12.4.tgz", "t"), rule="needed: {deny: libgomp}")
    line = {
        "rule": "r",
        "check": "needed",
        "operator": "deny",
        "machine": MACHINE,
        "archive": "app-cuda12.4.tgz",
        "path": "app/liba.so",
        "subject": "libgomp.so",
        "file": "app-1.0-cuda12.4.tgz!app-1.0/liba.so.1.0",
        "seen_as": "libgomp-aaaa1111.so.1",
    }
    assert json.loads(Path("b.json").read_text()) == {"binaudit_baseline": 2, "findings": [line]}


@pytest.mark.parametrize(
    ("name", "variant", "other"),
    [
        ("app-{}-{}.tgz", "ubuntu20.04", "ubuntu24.04"),
        ("app-{}+{}.tgz", "cpu", "cu128"),
        ("app-{}-{}h5eee18b_0.tar.bz2", "py311", "py312"),
    ],
)
def test_a_baseline_stays_with_its_variant(name, variant, other):
    guilty("d/a.so")
    record(tar_of(name.format("1.0", variant), "d"))
    assert failing(tar_of(name.format("1.1", variant), "d")) == []
    assert failing(tar_of(name.format("1.1", other), "d")) != []


def test_a_baseline_stays_with_the_variant_in_an_image_s_tag():
    guilty("d/a.so")
    lib("clean/b.so")

    def images(version, variant):
        tags = {f"app:{version}-{variant}": "d", f"db:{version}": "clean"}
        return oci(f"all-{version}.tar", *(image(tags[tag], tag=tag) for tag in tags))

    record(images("1.0", "cuda11.8"))
    assert failing(images("1.1", "cuda11.8")) == []
    assert failing(images("1.2", "cuda12.4")) == ["all-1.2.tar!app:1.2-cuda12.4!a.so"]


def test_a_name_that_is_not_utf_8():
    guilty(os.fsdecode(b"d/caf\xe9.so"))
    record("d")
    assert failing("d") == []


def test_a_line_that_a_merge_doubled_accepts_one_finding():
    record(release("1.0", "liba.so.1"))
    document = json.loads(Path("b.json").read_text())
    write("b.json", json.dumps({**document, "findings": document["findings"] * 2}))
    assert len(failing(release("1.1", "liba.so.2", "liba.so.3"))) == 1


def test_two_stale_waivers_of_one_rule_take_two_lines():
    def policy(count):
        waivers = [f"{{rule: r, subject: s{number}, reason: x}}" for number in range(count)]
        return f"rules: [{{id: r, {RULE}}}]\nstale_waivers: error\nwaivers: [{', '.join(waivers)}]"

    write("binaudit.yaml", policy(2))
    cli("check", lib("a.so"), "--write-baseline", "b.json", status=0)
    assert [audit(policy(n), "a.so", baseline="b.json").exit_code for n in (2, 3)] == [0, 1]
