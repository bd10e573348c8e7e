"""`init` pins which native files are shipped, and none of their versions."""

import os
import shutil
import zipfile

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    ORIGIN,
    audit,
    broken_rules,
    calling,
    cli,
    lib,
    obj,
    program,
    run,
    tar_of,
    versioned_lib,
    wheel,
)


def init(*arguments):
    return cli("init", *arguments, status=0).stdout


@pytest.mark.slow
def test_versions_and_hashes_may_change_and_no_file_may_go():
    releases = {
        "app-1.5.6/x64/libz-jni-1.5.6-3.so": "app-1.5.7/x64/libz-jni-1.5.7-1.so",
        "app-1.5.6/arm/libz-jni-1.5.6-3.so": "app-1.5.7/arm/libz-jni-1.5.7-1.so",
        "app-1.5.6/libpng16-0123abc6.so.16.1": "app-1.5.7/libpng16-4567cdef.so.16.2",
        "app-1.5.6/libblas-r0-0123abcd.3.23.so": "app-1.5.7/libblas-r0-4567cdef.3.27.so",
        "app-1.5.6/libtcl8.6.so": "app-1.5.7/libtcl9.0.so",
        "app-1.5.6/lib/1.5.6/tool-1.5.6.node": "app-1.5.7/lib/1.5.7/tool-1.5.7.node",
        "app-1.5.6/81d243bd2c585b0f4821__mypyc.so": "app-1.5.7/ada92cb5d92a588d1b93__mypyc.so",
        # One pattern matches both of these.
        "app-1.5.6/m.cpython-311-x.so": "app-1.5.7/m.cpython-311-x.so",
        "app-1.5.6/m.cpython-312-x.so": "app-1.5.7/m.cpython-312-x.so",
    }
    for old, new in releases.items():
        lib(f"old/{old}")
        lib(f"new/{new}")
    text = init("old")
    assert "1.5" not in text and not audit(text, "new").findings
    for path in releases.values():
        os.rename(f"new/{path}", "aside")
        (rule,) = broken_rules(audit(text, "new"))
        assert rule.startswith("shipped-files")
        os.rename("aside", f"new/{path}")


@pytest.mark.slow
def test_a_static_library_is_pinned_and_its_members_are_not():
    lib("d/a.so")
    run(program("ar"), "rc", "d/libs.a", obj("one.o"))
    text = init("d")
    os.remove("d/libs.a")
    assert broken_rules(audit(text, "d")) == {"shipped-files"}
    run(program("ar"), "rc", "d/libs.a", obj("two.o"))
    assert not audit(text, "d").findings


@pytest.mark.slow
def test_each_package_keeps_its_own_files():
    lib("cpu/liba.so")
    lib("gpu/libb.so")
    tar_of("dist/app-1.0.tgz", "cpu")
    tar_of("dist/app-1.0-cuda12.tgz", "gpu")
    text = init("dist")
    assert "waivers" not in text and not audit(text).findings
    tar_of("dist/app-1.0-cuda12.tgz", "cpu")
    assert broken_rules(audit(text)) == {"shipped-files-1"}

    os.rename("dist/app-1.0-cuda12.tgz", "dist/renamed-1.0-cuda12.tgz")
    assert broken_rules(audit(text, "dist")) == {"known-bundles"}


@pytest.mark.slow
def test_a_lost_wheel_is_an_error():
    lib("w/p/a.so")
    os.mkdir("dist")
    for name in ("one", "two"):
        shutil.move(wheel(shutil.copytree("w", name), name=name), "dist")
    text = init("dist")
    report = audit(text)
    assert report.exit_code == 0 and len(report.files) == 2
    os.remove(report.files[1].location.artifact)
    (error,) = audit(text).errors
    assert "two-*" in error.file


@pytest.mark.slow
def test_a_family_has_a_ceiling_only_where_the_machine_supplies_it():
    def build(directory, version, *, ships):
        ssl = versioned_lib(f"{directory if ships else 'sdk'}/libssl.so.3", {version: ["f"]})
        lib(f"{directory}/a.so", calling("f"), ssl, ORIGIN)

    build("own", "OPENSSL_3.0.0", ships=True)
    build("lean", "OPENSSL_3.0.0", ships=False)
    assert "OPENSSL" not in init("own")
    text = init("own", "lean")
    build("own", "OPENSSL_3.2.0", ships=True)
    assert not audit(text, "own", "lean").findings
    build("lean", "OPENSSL_3.2.0", ships=False)
    assert broken_rules(audit(text, "own", "lean")) == {"version-ceilings-2"}


@pytest.mark.slow
def test_the_version_in_a_search_path_is_left_open():
    text = init(lib("d/a.so", FUNCTION, f"{ORIGIN}/../@vips-1.0.2/lib").parent)
    assert not audit(text, lib("d/a.so", FUNCTION, f"{ORIGIN}/../@vips-1.0.4/lib").parent).findings
    lib("d/a.so", FUNCTION, f"{ORIGIN}/../other-1.0.4/lib")
    assert broken_rules(audit(text, "d")) == {"known-search-paths"}


@pytest.mark.slow
def test_nothing_is_learnt_from_cmakes_own_files():
    lib("build/a.so")
    probe = lib("build/sub/CMakeFiles/3.25.1/probe.so", FUNCTION, lib("sdk/libprobe.so"))
    text = init("build")
    assert "probe.so" not in text and not audit(text, "build").findings
    probe.unlink()
    assert not audit(text, "build").findings


def next_release(published, name, old, new):
    return init(published(f"{name}=={old}")), published(f"{name}=={new}")


@pytest.mark.slow
@pytest.mark.parametrize("pair", [("pillow", "11.1.0", "11.2.1"), ("shapely", "2.0.7", "2.1.0")])
def test_the_next_published_release_passes(published, pair):
    assert audit(*next_release(published, *pair)).exit_code == 0


@pytest.mark.slow
def test_lxml_without_etree_fails(published):
    text, path = next_release(published, "lxml", "5.3.0", "5.3.1")
    assert audit(text, path).exit_code == 0
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(path.name, "w") as broken:
        for name in whole.namelist():
            if not name.startswith("lxml/etree.cpython"):
                broken.writestr(name, whole.read(name))
    assert broken_rules(audit(text, path.name)) == {"shipped-files"}
