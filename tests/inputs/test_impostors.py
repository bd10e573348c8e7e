"""Files that are named like a library and are not ELF."""

import gzip
import json

import pytest

from tests.checks.test_package import ARCHITECTURES, conda, deb
from tests.fixtures.workspace import (
    audit,
    causes,
    check,
    lib,
    program,
    run,
    subjects,
    tar_of,
    wheel,
    write,
    zip_of,
)

RULE = "contents: {type: false-library, deny: '**'}"
MACH_O = b"\xcf\xfa\xed\xfe\x0c\0\0\x01" + bytes(100)
DLL = b"MZ\x90\0" + bytes(100)
PAGE = b"<!DOCTYPE html>\n<title>Not found</title>"


def npm(name, path, content, **fields):
    write(f"{name}/package/package.json", json.dumps({"name": name} | fields))
    write(f"{name}/package/{path}", content)
    return tar_of(f"dist/{name}.tgz", name)


@pytest.mark.parametrize(
    ("path", "content", "what"),
    [
        ("lib/liba.so.1", PAGE, "an HTML page"),
        ("lib/liba.so", b"liba.so.1", "a link to 'liba.so.1' that became a text file"),
        ("lib/liba.so", b"Not Found", "text"),
        ("lib/liba.so", b"\1\2\0\3", "data of no known kind"),
        ("prebuilds/linux-x64/a.glibc.node", MACH_O, "a Mach-O file"),
        ("native/Linux/amd64/liba.so", DLL, "a Windows DLL"),
        ("build/Release/a.node", b"a", "text"),
        ("lib/liba.so", b"INPUT(libok.so)", None),
        ("lib/liba.so", MACH_O, None),
        ("lib/liba.so", gzip.compress(b"a"), None),
        ("prebuilds/darwin-arm64/a.glibc.node", MACH_O, None),
        ("win32/liba.so", PAGE, None),
        ("ld.so.8", b'.\\" a comment\n.TH LD.SO 8', None),
        ("var/lib/dpkg/alternatives/libblas.so.3", b"auto", None),
        ("meshes/box.node", b"8 3 0 0", None),
        ("Dockerfile.node", b"FROM a", None),
    ],
)
def test_where_linux_would_load_it(path, content, what):
    lib("d/libok.so")
    write(f"d/{path}", content)
    for bundle in ("d", tar_of("d.tgz", "d")):
        report = check(RULE, bundle)
        assert subjects(report) == ([path] if what else [])
        assert all(one.evidence == (f"it is {what}",) for one in report.findings)


def test_a_linux_package_claims_its_files_but_not_those_of_its_node_modules():
    lib("w/p/libok.so")
    write("w/p/m.abi3.so", MACH_O)
    write("w/p/node_modules/fsevents/fsevents.node", MACH_O)
    write("w/p/node_modules/a/build/Release/a.node", MACH_O)
    assert subjects(check(RULE, wheel("w"))) == [
        "p/m.abi3.so",
        "p/node_modules/a/build/Release/a.node",
    ]
    assert subjects(check(RULE, wheel("w", "macosx_11_0_arm64"))) == []


def test_a_member_of_an_import_library_is_named_after_its_dll():
    lib("d/libok.so")
    run(program("ar"), "rc", "d/a.lib", write("a.node", b"\0\0\xff\xff"))
    assert subjects(check(RULE, "d")) == []


def test_partial_passes_over_only_other_systems_binaries():
    lib("d/libok.so")
    write("d/linux-x64/a.so", MACH_O)
    write("d/b.so", PAGE)
    assert subjects(check(RULE, "d", partial=True)) == ["b.so"]
    assert list(causes(check(RULE, "d/linux-x64/a.so", "d/b.so", partial=True))) == ["d/b.so"]
    assert subjects(check(RULE, "d/libok.so")) == []


def test_a_package_that_claims_linux_and_has_no_elf_file_is_an_error():
    lib("sound/libok.so")
    tar_of("dist/sound.tgz", "sound")
    npm("pure", "a.js", "")
    npm("macos", "a.node", MACH_O, os=["darwin"], cpu=["arm64"])
    npm("unclaimed", "a.node", MACH_O)
    npm("fetches", "a.js", "", os=["linux"], cpu=["x64"], scripts={"install": "node a.js"})
    npm("builds", "binding.gyp", "{}", os=["linux"], cpu=["x64"])
    assert causes(check(RULE, "dist")) == {}

    npm("empty", "bin/tool", MACH_O, os=["linux"], cpu=["x64"])
    npm("declared", "a.node", MACH_O, os="linux", cpu="x64")
    npm("prebuilt", "prebuilds/linux-x64/a.node", DLL)
    write("j/linux/amd64/liba.so", PAGE)
    zip_of("dist/a.jar", "j")
    write("app/lib/liba.so", MACH_O)
    write("dist/libstray.so", PAGE)
    packages = [conda("app", ARCHITECTURES["conda"][0]), deb("app")]
    assert sorted(causes(check(RULE, "dist", *packages))) == [
        "app.conda!lib/liba.so",
        "app.deb!lib/liba.so",
        "dist/a.jar!linux/amd64/liba.so",
        "dist/declared.tgz!package/a.node",
        "dist/empty.tgz",
        "dist/libstray.so",
        "dist/prebuilt.tgz!package/prebuilds/linux-x64/a.node",
    ]


def test_a_stale_build_hides_the_prebuilds_of_an_npm_package():
    lib("p/package/prebuilds/linux-x64/a.node")
    assert subjects(check(RULE, npm("p", "build/Release/a.node", MACH_O))) == [
        "package/build/Release/a.node"
    ]


def test_a_nested_package_with_no_elf_file_is_judged_beside_others():
    npm("prebuilt", "prebuilds/linux-x64/a.node", DLL)
    lib("dist/libok.so")
    report = audit("default", tar_of("all.tgz", "dist"))
    assert len(report.errors) + len(report.findings) == 1
