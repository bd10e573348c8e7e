"""Which files of the last release are compared with which, and what is an error."""

import json
import os
import shutil

import pytest

import binaudit
from tests.fixtures.images import image, oci
from tests.fixtures.workspace import (
    MAIN,
    audit,
    causes,
    check,
    cli,
    defining,
    exe,
    lib,
    rows,
    tar_of,
    wheel,
    write,
)

SYMBOLS = "compatible: {types: false}"
OTHER = defining("g")


def compare(new="new", old="old", keys="", **options):
    return check(f"{SYMBOLS}, {keys}", new, against=old, **options)


def said(report):
    return "\n".join(notice.message for notice in report.notices)


@pytest.mark.parametrize("partial", [False, True])
def test_it_never_passes_without_a_last_release(partial):
    lib("new/liba.so")
    exe("programs/app")
    write("cut/liba.so", lib("whole.so").read_bytes()[:200])
    write("text/note", "nothing")
    assert "--against" in causes(compare(old=(), keys="on_unknown: warn", partial=partial))["new"]
    for old in ("missing", "programs", "cut", "text", "text/note"):
        report = compare(old=old, partial=partial)
        assert report.verdict == "incomplete" and "--against" in report.errors[0].message, old


def test_a_rule_that_is_off_needs_none():
    lib("new/liba.so")
    policy = f"rules: [{{id: a, {SYMBOLS}, when: {{bundle: '*.whl'}}}}, {{id: b, loadable: true}}]"
    assert audit(policy, "new").verdict == "pass"


def test_an_error_if_no_rule_uses_it():
    lib("new/liba.so")
    done = cli("check", "-q", "-p", "essentials", "new", "--against", "old", status=3)
    assert "no rule compares with --against" in done.stdout + done.stderr


@pytest.mark.slow
def test_it_switches_on_abi_if_there_is_no_policy():
    lib("old/liba.so", defining("f", "g"))
    lib("new/liba.so", defining("f"))
    report = binaudit.audit("new", against="old")
    assert report.policies == ("default", "abi") and report.verdict == "fail"
    assert "types=false" in cli("check", "old", "--against", "new", status=3).stdout
    cli("check", "old", "--against", "new", "--var", "types=false", status=0)


@pytest.mark.slow
def test_a_notice_if_it_is_the_input_itself():
    lib("new/liba.so")
    done = cli("check", "-q", "-p", "abi", "new", "--against", "./new/", status=0)
    assert "compared with itself" in done.stdout + done.stderr


def test_a_report_never_replaces_it():
    lib("new/liba.so")
    write("old", "text")
    cli("check", "-p", "abi", "new", "--against", "old", "-o", "old", status=2)


@pytest.mark.slow
def test_every_form_of_input():
    lib("old/usr/lib/liba.so")
    lib("new/usr/lib/liba.so", OTHER)
    lib("renamed.so", OTHER, soname="liba.so")
    for name in ("old", "new"):
        tar_of(f"{name}.tgz", name)
        oci(f"{name}.tar", image(name))
    for new in ("new", "new/usr", "new.tgz", "new.tar", "new/usr/lib/liba.so", "renamed.so"):
        for old in ("old", "old.tgz", "old.tar", "old/usr/lib/liba.so"):
            assert [one.subject for one in compare(new, old).findings] == ["f"], (new, old)


def test_the_last_release_may_lie_among_the_inputs():
    lib("all/last/liba.so")
    lib("all/next/liba.so", OTHER)
    assert rows(compare("all", "all/last")) == ["fail all/next/liba.so f"]


def test_files_named_on_both_sides_are_paired_by_name():
    for name in ("old", "new"):
        lib(f"{name}/liba.so")
        lib(f"{name}/libb.so", OTHER)
    report = check(SYMBOLS, "new/libb.so", "new/liba.so", against=["old/liba.so", "old/libb.so"])
    assert report.verdict == "pass"


@pytest.mark.slow
def test_a_library_that_is_gone():
    for path in ("old/liba.so", "old/libb.so.1", "new/liba.so"):
        lib(path)
    exe("old/app", MAIN, "-rdynamic")
    assert rows(compare()) == ["fail new libb.so.1"]
    named = compare("new/liba.so")
    assert rows(named) == [] and "libb.so.1" in said(named)
    assert rows(compare(partial=True)) == [] and not compare(partial=True).notices
    for keys in ("files: liba.so", "exclude: libb.so", "exclude: 'new/libb*'"):
        assert rows(compare(keys=keys)) == [], keys
    assert rows(compare(keys="when: {soname: liba}")) == []
    assert rows(compare(keys="files: 'new/*.so'")) == ["fail new libb.so.1"]
    policy = f"ignore: libb.so\nrules: [{{id: r, {SYMBOLS}}}]"
    assert rows(audit(policy, "new", against="old")) == []


def test_losing_what_the_condition_asks_for_is_no_escape():
    lib("old/liba.so")
    lib("new/liba.so", OTHER)
    assert rows(compare(keys="when: {exports: f}")) == ["fail new/liba.so f"]


def test_a_pattern_for_the_new_name_also_gives_the_old_types():
    lib("old/liba.so.1.0", "int f(int n) { return n; }", "-g", soname="liba.so.1")
    lib("new/liba.so.1.1", "int f(float n) { return n; }", "-g", soname="liba.so.1")
    report = check("compatible: true, files: liba.so.1.1", "new", against="old")
    assert rows(report) == ["fail new/liba.so.1.1 f"]


def test_nothing_to_compare_is_no_pass():
    lib("old/liba.so")
    lib("new/libb.so")
    assert "nothing to compare" in compare("new/libb.so").errors[0].message


def test_a_package_that_is_gone():
    lib("tree/liba.so")
    for directory, version, names in (("old", "1.0", "ab"), ("new", "2.0", "ac")):
        os.mkdir(directory)
        for name in names:
            shutil.move(
                wheel(shutil.copytree("tree", name + version), "any", name, version), directory
            )
    report = compare()
    assert rows(report) == ["fail old/b-1.0-py3-none-any.whl liba.so"]
    assert [notice.file for notice in report.notices] == ["new/c-2.0-py3-none-any.whl"]
    named = compare("new/a-2.0-py3-none-any.whl")
    assert rows(named) == [] and named.notices[0].file == "old/b-1.0-py3-none-any.whl"


def test_a_new_soname_may_break():
    lib("old/liba.so.1")
    lib("new/liba.so.2", OTHER)
    report = compare()
    assert rows(report) == [] and "from liba.so.1 to liba.so.2" in said(report)
    lib("new/liba.so.1.5", OTHER, soname="liba.so.1")
    os.symlink("liba.so.1.5", "new/liba.so.1")
    assert rows(compare()) == ["fail new/liba.so.1.5 f"]


def test_a_hash_is_no_new_soname():
    lib("old/liba-1a2b3c4d.so.1")
    lib("new/liba-5e6f7a8b.so.1", OTHER)
    assert rows(compare()) == ["fail new/liba-5e6f7a8b.so.1 f"]


def test_the_link_that_carried_the_soname():
    for path in ("old/liba.so.1.0", "new/liba.so.1.1"):
        lib(path, soname="liba.so.1")
    os.symlink("liba.so.1.0", "old/liba.so.1")
    assert rows(compare()) == ["fail new/liba.so.1.1 liba.so.1"]
    os.symlink("liba.so.1.1", "new/liba.so.1")
    assert rows(compare()) == []


def test_spare_copies_of_a_library_may_go():
    for path in ("old/liba.so", "old/liba.so.1", "old/liba.so.1.0", "new/liba.so.1"):
        lib(path, soname="liba.so.1")
    assert rows(compare()) == []


@pytest.mark.parametrize("stale", ["1.0", "1.1"])
def test_a_stale_package_does_not_hide_the_new_one(stale):
    lib("sound/liba.so")
    lib("broken/liba.so", OTHER)
    os.mkdir("dist")
    tar_of("a-1.0.tgz", "sound")
    tar_of(f"dist/a-{stale}.tgz", "sound")
    tar_of("dist/a-1.2.tgz", "broken")
    (finding,) = compare("dist", "a-1.0.tgz").findings
    assert finding.subject == "f" and "a-1.2.tgz" in finding.file


@pytest.mark.parametrize("partial", [False, True])
def test_a_stale_library_does_not_hide_the_one_that_is_loaded(partial):
    lib("old/liba.so.1.0", soname="liba.so.1")
    shutil.copytree("old", "new")
    lib("new/liba.so.1.1", OTHER, soname="liba.so.1")
    os.symlink("liba.so.1.0", "old/liba.so.1")
    os.symlink("liba.so.1.1", "new/liba.so.1")
    assert rows(compare(partial=partial)) == ["fail new/liba.so.1.1 f"]


@pytest.mark.slow
def test_a_directory_against_the_packages_that_it_was_split_into():
    for name in "ab":
        lib(f"{name}/lib{name}.so")
        lib(f"new/lib{name}.so")
    write("manual/page", "text")
    packages = [f"{name}.tgz" for name in ("a", "b", "manual")]
    for package in packages:
        tar_of(package, package.removesuffix(".tgz"))
    report = compare(old=packages)
    assert report.verdict == "pass" and not report.notices
    lib("new/libb.so", OTHER)
    assert rows(compare(old=packages)) == ["fail new/libb.so f"]
    os.remove("new/libb.so")
    assert rows(compare(old=packages)) == ["fail new libb.so"]


def packages(**trees):
    """Each keyword is `sound` or `broken`, and lists the archives that hold such a library."""
    lib("sound/liba.so")
    lib("broken/liba.so", OTHER)
    for tree, names in trees.items():
        for name in names.split():
            tar_of(name, tree)


@pytest.mark.slow
def test_variants_are_paired_only_with_themselves():
    packages(
        sound="old/a-1.0-cuda12.4.tgz new/a-1.1-cuda13.0.tgz",
        broken="old/a-1.0-cuda11.8.tgz new/a-1.1-cuda12.4.tgz",
    )
    report = compare()
    assert rows(report) == [
        "fail new/a-1.1-cuda12.4.tgz!liba.so f",
        "fail old/a-1.0-cuda11.8.tgz liba.so",
    ]
    assert [one.file for one in report.notices if one.is_urgent] == ["new/a-1.1-cuda13.0.tgz"]
    changes = json.loads(cli("diff", "old", "new", "-f", "json").stdout)["changes"]
    assert {(one["change"], one["subject"]) for one in changes if one["risk"] == "high"} >= {
        ("removed", "f"),
        ("removed", "a-1.0-cuda11.8.tgz"),
        ("added", "a-1.1-cuda13.0.tgz"),
    }


@pytest.mark.slow
def test_two_lone_variants_are_compared():
    for name, source in (("a-1.0-cuda11.8", defining("f", "g")), ("a-1.1-cuda12.4", OTHER)):
        lib(f"in-{name}/{name}/liba.so", source)
        tar_of(f"{name}.tgz", f"in-{name}")
    old, new = "a-1.0-cuda11.8.tgz", "a-1.1-cuda12.4.tgz"
    assert [one.subject for one in compare(new, old).findings] == ["f"]
    changes = json.loads(cli("diff", old, new, "-f", "json").stdout)["changes"]
    assert [one["subject"] for one in changes if one["risk"] == "high"] == ["f"]


@pytest.mark.slow
def test_two_candidates_for_the_last_release_are_an_error():
    packages(sound="old/a-1.0.tgz old/a-1.1.tgz new/a-1.1.tgz new/a-1.2.tgz")
    report = compare()
    (error,) = report.errors
    assert (error.file, str(error.code)) == ("new/a-1.2.tgz", "ambiguous-pair")
    assert report.verdict == "incomplete" and not report.findings
    assert "old/a-1.0.tgz, old/a-1.1.tgz" in cli("diff", "old", "new", status=3).stderr


def test_namesakes_are_told_apart_by_their_directories_and_extensions():
    packages(
        sound="old/arm/a-1.0.tgz new/arm/a-1.1.tgz old/b-1.0.tgz new/b-1.1.tgz",
        broken="old/x86/a-1.0.tgz new/x86/a-1.1.tgz new/ppc/a-1.1.tgz old/b-1.0.tar new/b-1.1.tar",
    )
    report = compare()
    assert rows(report) == []
    assert [notice.file for notice in report.notices] == ["new/ppc/a-1.1.tgz"]


def test_the_images_in_one_file_are_paired_by_their_tags():
    packages()
    old = {"a:1.0-cuda11.8": "broken", "a:1.0-cuda12.4": "sound", "db:1.0": "sound"}
    new = {"a:1.1-cuda12.4": "broken", "a:1.1-cuda11.8": "broken", "db:latest": "sound"}
    for name, tags in (("old.tar", old), ("new.tar", new)):
        oci(name, *(image(tags[tag], tag=tag, Cmd=[tag]) for tag in tags))
    assert rows(compare("new.tar", "old.tar")) == ["fail new.tar!a:1.1-cuda12.4!liba.so f"]
