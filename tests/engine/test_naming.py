"""How a file is named, and what lies beside it, never turns its failure into a pass."""

import contextlib
import json
import os
import random
import shutil
from pathlib import Path

import pytest

import binaudit
from tests.fixtures.workspace import (
    FUNCTION,
    audit,
    calling,
    causes,
    check,
    cli,
    exe,
    lib,
    rows,
    run,
    tar_of,
    wheel,
    write,
)

DENY = "imports: {deny: bad}"
PLACES = ["vendor/lib", "vendor/stubs", "src/lib/deep", "lib"]
ELSEWHERE = ["tests", "tests/lib", "vendor/tests"]


def waiving(files, check=DENY):
    return f"{{rules: [{{id: r, {check}}}], waivers: [{{rule: r, reason: x, files: {files}}}]}}"


def link(target, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    os.symlink(os.path.relpath(target, Path(path).parent), path)
    return path


def random_policy(choose, place, other):
    """It is meant for the file at `place`, and excuses only what lies at `other`."""
    last = place.rpartition("/")[2]
    selector = choose.choice(
        [f"/{place}/*.so", f"{place}/x.so", f"{last}/*.so", f"{place}/**", f"re:^{place}/", "x.so"]
    )
    excuse = choose.choice([f"/{other}/*", f"{other}/**", f"{other}/*.so", f"re:^{other}/"])
    rule = choose.choice(
        [
            {"files": selector, "optional": "true", "imports": {"deny": "bad"}},
            {"when": {"kind": "library"}, "imports": {"allow": ["_*"], "except": "other"}},
            {"contents": {"deny": selector, "except": excuse}},
        ]
    )
    policy = {"rules": [{"id": "r", **rule}], "stale_waivers": "off"}
    for key in choose.sample(["exclude", "ignore", "waivers"], choose.randint(1, 3)):
        if key == "exclude":
            policy["rules"][0][key] = excuse
        else:
            policy[key] = (
                excuse if key == "ignore" else [{"rule": "r", "reason": "x", "files": excuse}]
            )
    return policy


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.slow
def test_no_naming_and_no_unrelated_file_gets_a_file_off(seed, tmp_path):
    choose = random.Random(seed)
    place, other = choose.choice(PLACES), choose.choice(ELSEWHERE)
    guilty = str(lib(f"{place}/x.so", calling("bad"), "-nostdlib"))
    policy = random_policy(choose, place, other)
    file = write("binaudit.yaml", json.dumps(policy)).absolute()
    judges_the_file = "contents" not in policy["rules"][0]

    def fails(*paths, partial=False):
        report = binaudit.audit(paths, binaudit.load_policy(file), partial=partial, jobs=1)
        assert report.verdict == "fail", (policy, paths, partial, binaudit.render(report))

    def fails_by_any_name(*more):
        fails(".")
        fails(os.getcwd())
        for partial in (False, True):
            fails(guilty, *more, partial=partial)
            fails(os.path.abspath(guilty), *more, partial=partial)
        with contextlib.chdir(place):
            fails("x.so", partial=True)

    fails_by_any_name()
    unrelated = lib(
        f"{choose.choice([*PLACES, *ELSEWHERE, '.'])}/unrelated.so", "int n;", "-nostdlib"
    )
    fails_by_any_name(unrelated)

    alias = f"{other}/x.so"
    if choose.random() < 0.5:
        link(guilty, alias)
        if judges_the_file:
            fails(alias, partial=True)
            fails(f"{link(place, f'{other}/directory')}/x.so", partial=True)
    else:
        Path(other).mkdir(parents=True, exist_ok=True)
        os.link(guilty, alias)
    fails_by_any_name(alias)
    fails(tar_of(tmp_path / "all.tgz", "."))


@pytest.mark.parametrize(
    "rule",
    [
        DENY,
        f"files: /p/*.so, {DENY}",
        "contents: {deny: /p/x.so}",
        "bundled: {require: libwanted}",
        "bundle_size: {max: 1KB}",
        "platform: {tag: manylinux_2_17_s390x}",
    ],
)
@pytest.mark.slow
def test_a_rule_for_wheels_judges_each_wherever_it_lies(rule):
    lib("one/p/x.so", calling("bad"))
    lib("other/p/libwanted.so")
    os.mkdir("dist")
    guilty = shutil.move(wheel("one", name="one"), "dist")
    shutil.move(wheel("other", name="other"), "dist")
    policy = f"rules: [{{id: r, when: {{bundle: '*.whl'}}, {rule}}}, {{id: s, loadable: true}}]"

    def found(*paths):
        return [
            (finding.subject, finding.fingerprint) for finding in audit(policy, *paths).findings
        ]

    expected = found("dist")
    assert expected
    exe("dist/tool")
    assert found("dist") == found("dist", guilty) == expected
    assert found(tar_of("all.tgz", "dist")) == expected


def test_a_named_archive_is_a_bundle_of_its_own_and_is_reported_once():
    lib("t/a.so", calling("bad"))
    lib("dist/libwanted.so")
    tar_of("dist/a.tgz", "t")
    report = check(f"{DENY}, bundled: {{require: libwanted}}", "dist", "dist/a.tgz")
    assert rows(report) == ["fail dist/a.tgz libwanted", "fail dist/a.tgz!a.so bad"]
    assert [file.path for file in report.files] == ["dist/a.tgz!a.so", "dist/libwanted.so"]


def test_unless_leaves_out_only_the_archive_that_it_names():
    lib("d/a.so", calling("bad"))
    tar_of("d/debug.tgz", shutil.copytree("d", "t"))
    rule = f"unless: {{bundle: 'debug*'}}, {DENY}, contents: {{deny: '*.so'}}"
    assert rows(check(rule, "d")) == ["fail d/a.so a.so", "fail d/a.so bad"]


def test_in_a_hook_an_anchored_excuse_starts_at_the_working_directory():
    lib("vendor/x.so", calling("bad"))
    assert audit(waiving("/x.so"), "vendor/x.so", partial=True).verdict == "fail"
    assert audit(waiving("/vendor/x.so"), "vendor/x.so", partial=True).verdict == "pass"
    assert audit(waiving("/x.so"), "vendor/x.so").verdict == "pass"  # as `init vendor/*.so` writes


def test_a_directory_s_own_name_is_not_what_it_ships_or_excuses():
    lib("build/a.so", calling("bad"))
    rule = f"exclude: /build/**, {DENY}, contents: {{deny: 'build/**'}}"
    assert rows(check(rule, "build")) == ["fail build/a.so bad"]


def test_links_that_are_only_second_names_carry_a_waiver(tmp_path):
    lib("build-release/lib/libx.so.1.2", calling("bad"))
    link("build-release/lib/libx.so.1.2", "build-release/lib/libalias.so")
    link("build-release", "build")
    os.symlink(lib(tmp_path / "cache/lib/libalias.so", calling("bad")).parents[1], "bazel-bin")
    for top in ("build", "bazel-bin"):
        for path in (top, f"{top}/lib/libalias.so"):
            assert audit(waiving(f"{top}/lib/libalias.so"), path).verdict == "pass", path


def test_each_hard_link_needs_a_waiver():
    lib("d/a/x.so", calling("bad"))
    os.mkdir("d/b")
    os.link("d/a/x.so", "d/b/x.so")
    (finding,) = audit(waiving("a/*.so"), "d").findings
    assert finding.status == "fail" and "where it lies as d/b/x.so" in finding.message
    assert audit(waiving("[a/*.so, b/*.so]"), "d").verdict == "pass"


@pytest.mark.slow
def test_init_waives_every_hard_link():
    lib("d/a/x.so", FUNCTION, "-Wl,-z,execstack")
    os.mkdir("d/b")
    os.link("d/a/x.so", "d/b/x.so")
    assert audit(write("p.yaml", cli("init", "d", status=0).stdout), "d").verdict == "pass"


def test_an_exclamation_mark_in_a_name_is_no_slash():
    lib("d/a!b/x.so", calling("bad"))
    assert rows(check(f"exclude: b/*.so, {DENY}", "d")) == ["fail d/a!b/x.so bad"]
    assert rows(check(f"files: 'a!b/*.so', {DENY}", "d")) == ["fail d/a!b/x.so bad"]


@pytest.mark.parametrize("question", ["exports: {require: f}", "resolves: true"])
def test_a_rule_that_names_only_a_file_that_it_cannot_judge(question):
    lib("d/ok.so")
    run("objcopy", "--only-keep-debug", lib("full.so", FUNCTION, "-g"), "d/libengine.so")

    def report(keys, **options):
        policy = f"rules: [{{id: r, {keys}, {question}}}, {{id: s, loadable: true}}]"
        return audit(policy, "d", **options)

    assert "selects only libengine.so (debug)" in causes(report("files: libengine.so"))["d"]
    assert report("files: libengine.so, optional: true").verdict == "pass"
    assert report("files: libengine.so", partial=True).verdict == "pass"
    assert report("files: '*.so'").verdict == "pass"


def test_one_pattern_of_several_that_selects_nothing_to_judge_is_named():
    lib("d/ok.so")
    run("objcopy", "--only-keep-debug", lib("full.so", FUNCTION, "-g"), "d/libengine.so")
    (notice,) = check("files: [ok.so, libengine.so], exports: {require: f}", "d").notices
    assert "libengine.so (debug)" in notice.message


@pytest.mark.parametrize(
    ("rule", "named"),
    [
        (f"exclude: [other, 'lib/**'], {DENY}", "exclude: lib/** leaves it no ELF file"),
        ("unless: {imports: bad}, bundled: {deny: '*'}", "'unless' holds in lib/x.so"),
        ("unless: {bundle: 'd*'}, bundled: {deny: '*'}", "bundle: d* in 'unless'"),
    ],
)
@pytest.mark.slow
def test_what_the_policy_switches_off_is_said_even_quietly(rule, named):
    lib("d/lib/x.so", calling("bad"))
    write("binaudit.yaml", f"rules: [{{id: r, {rule}}}, {{id: s, loadable: true}}]")
    assert named in cli("check", "-q", "d", status=0).stdout


@pytest.mark.parametrize("make_link", [os.link, link])
def test_an_ignored_member_is_judged_through_a_link_that_is_not(make_link):
    lib("t/demo/x.so", calling("bad"))
    lib("t/lib/ok.so")
    make_link("t/demo/x.so", "t/demo/y.so")
    policy = f"{{ignore: 'demo/**', rules: [{{id: r, {DENY}}}]}}"
    assert rows(audit(policy, tar_of("a.tgz", "t"))) == []
    make_link("t/demo/x.so", "t/lib/x.so")
    assert rows(audit(policy, tar_of("a.tgz", "t"))) == ["fail a.tgz!lib/x.so bad"]


def test_packages_that_a_stray_file_joins_into_one_bundle_are_named():
    lib("t/libwanted.so")
    os.mkdir("dist")
    name = os.path.basename(shutil.move(wheel("t"), "dist"))
    assert not check("bundled: {require: libwanted}", "dist").notices
    exe("dist/tool")
    (notice,) = check("bundled: {require: libwanted}", "dist").notices
    assert name in notice.message and notice.is_urgent


def test_the_directories_above_a_loose_file_can_be_denied():
    lib("vendor/stubs/x.so")
    for path in (".", "vendor/stubs/x.so"):
        assert rows(check("contents: {deny: stubs}", path)) == ["fail vendor/stubs vendor/stubs"]
    assert rows(check("contents: {allow: '*.so'}", "vendor/stubs/x.so")) == []


@pytest.mark.parametrize("pattern", ["stubs/*.so", "stubs/libx", "/vendor/*/libx.so.1"])
def test_bundled_sees_a_library_s_directories(pattern):
    lib("vendor/stubs/libx.so.1")
    lib("lib/libx.so.1")
    for path in (".", "vendor/stubs/libx.so.1"):
        report = check(f"bundled: {{deny: '{pattern}'}}", path, partial=True)
        assert rows(report) == ["fail vendor/stubs/libx.so.1 libx.so.1"] and not report.notices


@pytest.mark.parametrize("stray", [False, True])
def test_a_rule_for_a_link_s_name_judges_the_archive(stray):
    lib("t/x.so", calling("bad"))
    os.mkdir("dist")
    link(tar_of("dist/c-cpu.tgz", "t"), "dist/c-cuda.tgz")
    if stray:
        exe("dist/tool")
    policy = f"rules: [{{id: r, when: {{bundle: '*cuda*'}}, {DENY}}}, {{id: s, loadable: true}}]"
    for paths in (["dist"], ["dist/c-cpu.tgz", "dist/c-cuda.tgz"], [tar_of("all.tgz", "dist")]):
        assert [finding.subject for finding in audit(policy, *paths).findings] == ["bad"], paths


def test_a_stray_file_does_not_switch_off_an_anchored_rule():
    lib("t/pkg/x.so", calling("bad"))
    lib("dist/good.so")
    tar_of("dist/c.tgz", "t")
    report = check(f"files: /pkg/*.so, optional: true, {DENY}", "dist")
    assert rows(report) == ["fail dist/c.tgz!pkg/x.so bad"]


@pytest.mark.parametrize("packed", [False, True])
def test_a_link_to_a_directory_selects_and_never_excuses(packed):
    lib("a/lib/libbad.so", calling("bad"))
    link("a/lib", "a/lib64")
    path = tar_of("a.tgz", "a") if packed else "a"
    for rule in (
        f"files: lib64/*.so, optional: true, {DENY}",
        f"exclude: lib64/*.so, {DENY}",
        "bundled: {deny: lib64/libbad}",
        "contents: {deny: lib64/*.so}",
    ):
        assert check(rule, path).verdict == "fail", rule
    assert check("contents: {require: lib64/libbad.so}", path).verdict == "pass"


def test_archives_whose_names_give_no_variable_a_value_are_named():
    lib("t/x.so", calling("bad"))
    exe("dist/tool")
    tar_of("dist/c-cuda.tgz", "t")
    policy = f"""
    vars: {{flavour: {{from_bundle: 're:c-(\\w+)', default: cpu, choices: [cpu, cuda]}}}}
    rules: [{{id: r, when: {{vars: {{flavour: cuda}}}}, {DENY}}}, {{id: s, loadable: true}}]
    """
    assert "one bundle with c-cuda.tgz" in binaudit.render(audit(policy, "dist"))


def test_a_needed_path_is_supplied_only_by_a_pattern_for_a_path():
    needed = exe("build/good.so", FUNCTION, "-shared").absolute()
    lib("out/x.so", calling("f"), str(needed))
    assert check("resolves: {host: '*.so'}", "out").verdict == "fail"
    assert check(f"resolves: {{host: '{needed.parent}/*'}}", "out").verdict == "pass"
