"""`contents`: paths, links, types and execute bits."""

import os
import tarfile
import zipfile
from pathlib import Path

import pytest

import binaudit
from tests.fixtures.workspace import (
    MACHINE,
    check,
    exe,
    lib,
    program,
    rows,
    run,
    subjects,
    tar_of,
    write,
    zip_of,
)

DANGLING = 'contents: {type: dangling-link, deny: "**"}'
NOT_EXECUTABLE = 'contents: {kind: executable, executable: false, deny: "**"}'
WHEEL = f"demo-1.0-py3-none-linux_{MACHINE}.whl"
SOUND = {"direct": "lib/a.so", "chain": "direct", "dir": "lib", "top": ".", "via": "dir/../direct"}
BROKEN = {
    "gone": "nothing",
    "to-gone": "gone",
    "loop": "loop",
    "through-gone": "nothing/../direct",
    "through-file": "lib/a.so/../a.so",
    "out": "../lib/a.so",
    "absolute": "/lib/a.so",
}


def link(directory, links):
    for name, target in links.items():
        Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
        Path(directory, name).symlink_to(target)


def leaves(directory):
    return [path for path in Path(directory).rglob("*") if path.is_symlink() or path.is_file()]


def tar_without_directories(directory):
    with tarfile.open("d.tar", "w") as archive:
        for path in leaves(directory):
            archive.add(path, path.relative_to(directory), recursive=False)
    return "d.tar"


def zip_with_links(directory, out="d.zip", mode=None):
    with zipfile.ZipFile(out, "w") as archive:
        for path in leaves(directory):
            record = zipfile.ZipInfo(str(path.relative_to(directory)))
            data = os.readlink(path) if path.is_symlink() else path.read_bytes()
            archive.writestr(record, data)
            record.external_attr = (path.lstat().st_mode if mode is None else mode) << 16
    return out


def deb(name):
    write(
        f"{name}/DEBIAN/control",
        f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n",
    )
    run(program("dpkg-deb"), "--build", name)
    return f"{name}.deb"


@pytest.mark.parametrize("pack", [str, tar_without_directories, zip_with_links])
def test_a_link_dangles_if_the_kernel_cannot_follow_it(pack):
    lib("d/lib/a.so")
    link("d", SOUND | BROKEN)
    assert {name for name in SOUND | BROKEN if not Path("d", name).exists()} == set(BROKEN)
    assert subjects(check(DANGLING, pack("d"))) == sorted(BROKEN)
    required = [*SOUND, "gone", "loop", "out", "to-gone"]
    report = check(f"contents: {{require: [{', '.join(required)}]}}", pack("d"))
    assert subjects(report) == ["gone", "loop", "out", "to-gone"]
    assert report.findings[0].evidence == ("gone is a link to nothing, which leads nowhere",)


@pytest.mark.parametrize("pack", [str, tar_without_directories, zip_with_links])
@pytest.mark.parametrize("target", ["a.so/", "a.so/.", "b.so/", "nope/../a.so", "a.so/../a.so"])
def test_only_a_directory_may_stand_before_a_slash(pack, target):
    lib("d/lib/a.so")
    link("d", {"lib/b.so": "a.so", "lib/bad": target, "good": "lib/"})
    assert Path("d/good").exists() and not Path("d/lib/bad").exists()
    assert subjects(check(DANGLING, pack("d"))) == ["lib/bad"]
    assert subjects(check("contents: {require: [good, lib/bad]}", pack("d"))) == ["lib/bad"]


def test_a_deb_may_pass_through_a_directory_of_the_system_but_not_through_a_file():
    lib("pkg/usr/lib/a.so")
    link("pkg/usr/lib", {"good": "../share/../lib/a.so", "bad": "a.so/", "worse": "a.so/../a.so"})
    assert subjects(check(DANGLING, deb("pkg"))) == ["usr/lib/bad", "usr/lib/worse"]
    assert subjects(check("imports: {require: absent}, files: good", "pkg.deb")) == ["absent"]


def test_a_link_in_a_nested_archive_cannot_reach_the_outer_one():
    lib("inner/a.so")
    link("inner", {"sound": "a.so", "up": "../b.so"})
    lib("outer/b.so")
    tar_of("outer/inner.tgz", "inner")
    assert subjects(check(DANGLING, tar_of("outer.tgz", "outer"))) == ["inner.tgz!up"]


def test_a_link_out_of_a_directory_dangles_for_users_but_is_read():
    link("d", {"bin/app": exe("elsewhere/app").resolve()})
    assert subjects(check(DANGLING, "d")) == ["bin/app"]
    report = check("contents: {require: bin/app}", "d")
    assert subjects(report) == []
    assert ["will dangle" in notice.message for notice in report.notices] == [True]
    assert subjects(check(DANGLING, "d/bin/app")) == []


def test_bazel_builds_its_trees_from_absolute_links():
    link("execroot/_main/bazel-out/k8/bin", {"lib/a.so": lib("cache/a.so").resolve()})
    link(".", {"bazel-bin": "execroot/_main/bazel-out/k8/bin"})
    assert subjects(check(DANGLING, "bazel-bin")) == []
    report = check("contents: {require: lib/a.so}", "bazel-bin")
    assert subjects(report) == [] and not report.notices


def test_a_deb_is_installed_at_the_root_beside_its_companions():
    exe("dev/usr/bin/tool")
    link("dev", {"usr/bin/alias": "/usr/bin/tool", "usr/lib/libfoo.so": "libfoo.so.1"})
    lib("runtime/usr/lib/libfoo.so.1")
    assert subjects(check(DANGLING, deb("dev"))) == ["usr/lib/libfoo.so"]
    assert subjects(check(DANGLING, "dev.deb", companions=[deb("runtime")])) == []


def test_a_wheel_has_no_working_link():
    lib("w/p/a.so")
    write("w/demo-1.0.dist-info/WHEEL", f"Tag: py3-none-linux_{MACHINE}\n")
    link("w", {"p/b.so": "a.so"})
    assert subjects(check(DANGLING, zip_with_links("w", WHEEL))) == ["p/b.so"]


def test_an_ignored_link_still_meets_no_require():
    lib("d/a.so")
    link("d", {"data": "gone"})
    policy = write("p.yaml", "{ignore: data, rules: [{id: r, contents: {require: data}}]}")
    assert subjects(binaudit.audit(["d"], binaudit.load_policy(policy))) == ["data"]


@pytest.mark.parametrize("pack", [str, lambda directory: tar_of("d.tgz", directory)])
def test_types(pack):
    lib("d/lib/a.so")
    link("d", {"sound": "lib", "broken": "gone"})
    Path("d/var/empty").mkdir(parents=True)
    expected = {
        "file": ["lib/a.so"],
        "link": ["broken", "sound"],
        "directory": ["lib", "var", "var/empty"],
        "[file, dangling-link]": ["broken", "lib/a.so"],
    }
    for types, paths in expected.items():
        assert subjects(check(f'contents: {{type: {types}, deny: "**"}}', pack("d"))) == paths
    assert subjects(check("contents: {deny: [var, empty]}", pack("d"))) == []
    assert subjects(check("contents: {type: link, require: broken}", pack("d"))) == ["broken"]
    assert subjects(check("contents: {type: dangling-link, require: broken}", pack("d"))) == []


@pytest.mark.parametrize("pack", [str, tar_without_directories, zip_with_links])
def test_a_link_of_either_kind_has_the_mode_of_its_file(pack):
    exe("d/app")
    exe("d/tool").chmod(0o644)
    os.link("d/app", "d/hard-app")
    os.link("d/tool", "d/hard-tool")
    link("d", {"to-app": "app", "to-tool": "tool", "to-top": "."})
    assert subjects(check(NOT_EXECUTABLE, pack("d"))) == ["hard-tool", "to-tool", "tool"]
    rule = 'contents: {executable: true, deny: "**"}'
    assert subjects(check(rule, pack("d"))) == ["app", "hard-app", "to-app"]


def test_a_zip_without_modes_leaves_the_execute_bit_unknown():
    exe("d/app")
    zip_with_links("d", mode=0)
    assert rows(check(NOT_EXECUTABLE, "d.zip")) == ["unknown d.zip app"]
    for operator in ("require: app", "count: {max: 0}"):
        report = check(f"contents: {{executable: true, {operator}}}", "d.zip")
        assert [finding.status for finding in report.findings] == ["unknown"]


@pytest.mark.parametrize("mode", [0, 0o755])
def test_pip_needs_the_mode_of_a_regular_file(mode):
    exe("d/app")
    assert subjects(check(NOT_EXECUTABLE, zip_of(WHEEL, "d"))) == []
    assert subjects(check(NOT_EXECUTABLE, zip_with_links("d", WHEEL, mode))) == ["app"]


def test_filters_that_leave_nothing_are_refused():
    with pytest.raises(binaudit.PolicyError, match="leaves nothing to check"):
        check('contents: {type: directory, executable: true, deny: "**"}', ".")


@pytest.mark.parametrize("pack", [lambda: "d", lambda: zip_of("d.zip", "d")])
def test_contents(pack):
    lib("d/lib/a.so")
    write("d/data/sandbox/x.txt", "")
    os.mkdir("d/hollow")
    rule = "contents: {require: [sandbox, hollow, /lib/a.so, /a.so], deny: [data, '*.txt']}"
    assert subjects(check(rule, pack())) == ["/a.so", "data", "data/sandbox/x.txt", "hollow"]
    assert subjects(check(rule, pack(), partial=True)) == ["data", "data/sandbox/x.txt"]
    assert subjects(check("contents: {require: [a.so, x.txt], kind: library}", pack())) == ["x.txt"]


def test_contents_lists_the_directories_in_and_above_a_nested_archive():
    lib("inside/x/y/a.so")
    os.makedirs("d/p")
    zip_of("d/p/in.zip", "inside")
    report = check("contents: {deny: '*'}", zip_of("d.zip", "d"))
    paths = ["p", "p/in.zip", "p/in.zip!x", "p/in.zip!x/y", "p/in.zip!x/y/a.so"]
    assert rows(report) == [f"fail d.zip!{path} {path}" for path in paths]


@pytest.mark.parametrize("pack", [lambda out, directory: directory, tar_of, zip_of])
def test_empty_files_are_told_from_short_ones_and_hard_links(pack):
    lib("d/liba.so")
    os.link(write("d/empty.dat", ""), "d/empty-too.dat")
    os.link(write("d/short.dat", "x"), "d/short-too.dat")
    report = check('contents: {type: empty-file, deny: "**"}', pack("packed", "d"))
    assert subjects(report) == ["empty-too.dat", "empty.dat"]
