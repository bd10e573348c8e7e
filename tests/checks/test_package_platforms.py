"""The options of `package` that hold a file to its path, and to more of its metadata."""

import json
import os
import shutil

import pytest

from binaudit.names.platforms import claim_of
from binaudit.names.systems import systems_named_in
from tests.checks.test_package import ARCHITECTURES, OWN, conda, deb, for_machine, statuses
from tests.fixtures.rpms import rpmbuild
from tests.fixtures.workspace import (
    MACHINE,
    calling,
    causes,
    check,
    defining,
    lib,
    poke,
    rows,
    subjects,
    tar_of,
    versioned_lib,
    write,
    zip_of,
)

CPU = ARCHITECTURES["npm"][0]
SUBDIR = ARCHITECTURES["conda"][0]
RISCV = 243
NPM = "package: {strict: false, paths: true, system: true}"
JAR = "package: {strict: false, paths: true, same_exports: 'Java_*'}"
GLIBC = "package: {glibc: true}"
CONDA = "package: {strict: false, dependencies: true}"
C_LIBRARIES = {
    "glibc": ["libc.so.6"],
    "musl": ["libc.so"],
    "android": ["libc.so", "libdl.so"],
    "freebsd": ["libc.so.7"],
}


def built_for(system, path):
    needed = [lib(f"sdk/{name}", defining("f"), "-nostdlib") for name in C_LIBRARIES[system]]
    lib(path, calling("f"), "-nostdlib", *needed)


def npm(**fields):
    write("p/package/package.json", json.dumps({"name": "p"} | fields))
    return tar_of("p.tgz", "p")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("prebuilds/linux-x64/a.musl.node", "linux x86_64 musl"),
        ("com/sun/jna/linux-x86-64/liba.so", "linux x86_64"),
        ("com/arm/linux-x86/liba.so", "linux i686"),
        ("com/apple/native/linux/amd64/liba.so", "linux x86_64"),
        ("native/Linux-Musl/aarch64/liba.so", "linux aarch64 musl"),
        ("native/Linux/android-arm/liba.so", "android armv7l"),
        ("META-INF/native/libnetty_epoll_aarch_64.so", "aarch64"),
        ("META-INF/native/linux32/liba.so", "linux 32"),
        ("liba-linux64-musl.so", "linux 64 musl"),
        ("linux/ppc64/liba.so", "linux ppc64 ppc64le"),
        ("lib/napi-v3-linux-glibc-x64/deep/a.node", "linux x86_64 glibc"),
        ("a.linux-arm-gnueabihf.node", "linux armv7l glibc"),
        ("lib/sharp-linuxmusl-x64.node", "linux x86_64 musl"),
        ("prebuilds/freebsd-arm64/a.armv8.glibc.node", "freebsd aarch64 glibc"),
        ("linux-x64/libdecode_aarch64.so", "linux x86_64"),
        ("bin/tool-linux-arm64", "linux aarch64"),
        ("bin/qemu-aarch64", ""),
        ("bin/aarch64-linux-gnu-gcc", ""),
        ("com/arm/libarm_compute.so", ""),
        ("com/android/tools/libdecode_x86.so", ""),
        ("org/freebsd/tools/liba.so", ""),
    ],
)
def test_what_a_path_claims(path, expected):
    claim = claim_of(path)
    said = [*sorted(claim.systems), *sorted(claim.machines), claim.bits, claim.libc]
    assert " ".join(map(str, filter(None, said))) == expected


def test_a_c_library_names_linux_only_where_no_system_is_named():
    assert systems_named_in("prebuilds/freebsd-x64/a.glibc.node") == {"freebsd"}
    assert systems_named_in("musl_x64/a.node") == {"linux"}


@pytest.mark.parametrize(
    ("system", "path", "expected"),
    [
        ("glibc", f"linux-{CPU}/a.node", []),
        ("glibc", "linux-s390x/a.node", [MACHINE]),
        ("glibc", "linux32/a.node", [MACHINE]),
        ("glibc", f"freebsd-{CPU}/a.node", ["linux"]),
        ("glibc", f"android-{CPU}/a.node", ["linux"]),
        ("glibc", f"linux-{CPU}/a.musl.node", ["glibc"]),
        ("musl", f"linux-{CPU}/a.musl.node", []),
        ("musl", f"linux-{CPU}/a.node", ["musl"]),
        ("musl", "a.node", []),
        ("android", f"android-{CPU}/a.node", []),
        ("android", f"linux-{CPU}/a.musl.node", ["android"]),
        ("freebsd", f"freebsd-{CPU}/a.glibc.node", []),
        ("freebsd", f"linux-{CPU}/a.node", ["freebsd"]),
    ],
)
def test_a_file_agrees_with_its_path(system, path, expected):
    built_for(system, f"p/package/{path}")
    assert subjects(check(NPM, npm())) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"os": "linux", "libc": "glibc", "cpu": CPU}, []),
        ({"os": ["!win32"], "libc": ["!musl"]}, []),
        ({"os": ["darwin", "linux"]}, []),
        ({"os": "darwin"}, ["linux"]),
        ({"os": ["!linux"]}, ["linux"]),
        ({"libc": ["musl"]}, ["glibc"]),
        ({"libc": "!glibc"}, ["glibc"]),
        ({"cpu": "s390x"}, [MACHINE]),
    ],
)
def test_what_npm_selects_by(fields, expected):
    built_for("glibc", "p/package/a.node")
    assert subjects(check(NPM, npm(**fields))) == expected


def test_a_package_that_says_musl_need_not_say_it_in_each_path():
    built_for("musl", f"p/package/linux-{CPU}/a.node")
    assert rows(check(NPM, npm(libc=["musl"]))) == []
    assert rows(check(NPM, npm(name="p-linuxmusl"))) == []


def test_a_missing_libc_is_a_warning_where_one_would_serve():
    built_for("glibc", "p/package/a.glibc.node")
    report = check(NPM, npm(os=["linux"]))
    assert [(one.subject, one.severity) for one in report.findings] == [("glibc", "warning")]
    built_for("musl", "p/package/a.musl.node")
    assert rows(check(NPM, npm(os=["linux"]))) == []
    assert rows(check(NPM, npm(os=["linux"], libc=["glibc"]))) == []


def test_only_one_of_several_builds_may_differ_from_the_declared_machine():
    for_machine("p/package/prebuilds/linux-riscv64/a.node", RISCV)
    assert rows(check(NPM, npm(cpu=[CPU]))) == []
    assert subjects(check("package: true", "p.tgz")) == ["riscv64"]
    for_machine("p/package/b.linux-riscv64.node", RISCV)
    assert subjects(check(NPM, npm(cpu=[CPU]))) == ["riscv64"]
    lib(f"p/package/b.linux-{CPU}.node")
    assert rows(check(NPM, npm(cpu=[CPU]))) == []


def test_broken_metadata_is_unknown_even_where_none_would_pass():
    lib("p/package/a.node")
    assert statuses(check(NPM, npm(name="../a"))) == ["unknown"]


def test_builds_of_one_library_export_the_same():
    lib(f"j/linux/{OWN}/liba.so", defining("Java_A_one", "own"))
    lib(f"j/linux/{OWN}/libb.so", defining("Java_B_one"))
    lib("j/linux/riscv64/liba.so", defining("Java_A_one"), "-nostdlib")
    poke("j/linux/riscv64/liba.so", 18, RISCV.to_bytes(2, "little"))
    built_for("freebsd", f"j/freebsd/{OWN}/liba.so")
    assert rows(check(JAR, zip_of("a.jar", "j"))) == []
    lib(f"j/linux/{OWN}/liba.so", defining("Java_A_one", "Java_A_two"))
    assert rows(check(JAR, zip_of("a.jar", "j"))) == ["fail a.jar!linux/riscv64/liba.so Java_A_two"]


def needing_glibc_2_30(path):
    libc = versioned_lib("sdk/libc.so.6", {"GLIBC_2.17": ["old"], "GLIBC_2.30": ["new"]})
    return lib(path, calling("old", "new"), "-nostdlib", libc)


@pytest.mark.parametrize(
    ("depends", "expected"),
    [
        ("libc6 (>= 2.17)", ["GLIBC_2.30"]),
        (f"a, libc6:{OWN} (>= 2.4), libc6 (>= 2.29-1)", ["GLIBC_2.30"]),
        ("libc6 (>= 2.17), libc6 (>> 2.30), libc6 (<< 2.31)", []),
        ("libc6, libc6-dev (>= 2.17)", []),
    ],
)
def test_the_glibc_of_a_deb(depends, expected):
    needing_glibc_2_30("app/usr/lib/liba.so")
    report = check(GLIBC, deb("app", more=f"Depends: {depends}\n"))
    assert subjects(report) == expected
    assert all("for new" in finding.evidence for finding in report.findings)


def test_a_weak_need_and_a_shipped_glibc_ask_nothing_of_the_system():
    path = needing_glibc_2_30("app/usr/lib/liba.so")
    shutil.copy("sdk/libc.so.6", "app/usr/lib")
    assert rows(check(GLIBC, deb("app", more="Depends: libc6 (>= 2.17)\n"))) == []
    os.remove("app/usr/lib/libc.so.6")
    hash_of_version = (0x069691B0).to_bytes(4, "little")  # the flags follow it
    poke(path, path.read_bytes().index(hash_of_version) + 4, b"\2")
    assert rows(check(GLIBC, deb("app", more="Depends: libc6 (>= 2.17)\n"))) == []


@pytest.mark.parametrize(
    ("requires", "expected"),
    [
        ("glibc >= 2.17-5", ["GLIBC_2.30"]),
        ("libc.so.6(GLIBC_2.17)(64bit), glibc < 2.40", ["GLIBC_2.30"]),
        ("libc.so.6(GLIBC_2.17)(64bit), glibc >= 2.30", []),
        ("glibc", []),
    ],
)
def test_the_glibc_of_an_rpm(requires, expected):
    needing_glibc_2_30("top/opt/p/liba.so")
    package = rpmbuild("p.rpm", "top", preamble=f"Requires: {requires}")
    assert subjects(check(GLIBC, package)) == expected


def test_an_rpm_may_take_a_library_from_a_weak_dependency():
    lib("top/opt/p/liba.so", calling("f"), lib("sdk/libdep.so.1", defining("f")))
    rule = "resolves: {dependencies: true}"
    assert subjects(check(rule, rpmbuild("none.rpm", "top"))) == ["libdep.so.1"]
    assert subjects(check(rule, rpmbuild("weak.rpm", "top", preamble="Recommends: dep"))) == []


@pytest.mark.parametrize(("bound", "expected"), [("2.17", ["GLIBC_2.30"]), ("2.34", [])])
def test_the_glibc_of_a_conda_package(bound, expected):
    needing_glibc_2_30("app/lib/liba.so")
    index = {"name": "app", "subdir": SUBDIR, "depends": [f"__glibc >={bound},<3.0.a0"]}
    write("app/info/index.json", json.dumps(index))
    assert subjects(check(GLIBC, tar_of("app.tar.bz2", "app", "w:bz2"))) == expected


def installed(name, *files, depends=()):
    record = {"name": name, "depends": depends, "files": files}
    write(f"env/conda-meta/{name}-1-0.json", json.dumps(record))


@pytest.mark.parametrize(
    ("needed", "declared", "expected"),
    [
        ("libz.so.1", "libzlib", []),
        ("libz.so.1", "zlib", []),
        ("libz.so.1", "libopenblas", ["libz.so.1"]),
        ("libblas.so.3", "libblas", []),
        ("libblas.so.3", "libopenblas", ["libblas.so.3"]),
        ("libgomp.so.1", "libopenblas", []),
        ("libgomp.so.1", "zlib", ["libgomp.so.1"]),
    ],
)
@pytest.mark.slow
def test_a_conda_environment_says_whose_each_library_is(needed, declared, expected):
    for path in ("lib/libz.so.1", "lib/libopenblas.so.0", "lib/libgomp.so.1"):
        lib(f"env/{path}", defining("f"))
    lib("env/x/sysroot/lib/libc.so.6", defining("f"), "-nostdlib")
    os.symlink("libopenblas.so.0", "env/lib/libblas.so.3")
    os.symlink("libz.so.1", "env/lib/libz.so")
    installed("sysroot", "x/sysroot/lib/libc.so.6")
    installed("libzlib", "lib/libz.so.1")
    installed("zlib", "lib/libz.so", depends=["libzlib 1.3"])
    installed("libgomp", "lib/libgomp.so.1")
    installed("libopenblas", "lib/libopenblas.so.0", depends=["libgomp", "libzlib"])
    installed("libblas", "lib/libblas.so.3", depends=["libopenblas"])
    lib("app/lib/a.so", calling("f"), lib(f"sdk/{needed}", defining("f")))
    app = conda("app", SUBDIR, declared)
    assert subjects(check(CONDA, app, companions=["env"])) == expected


def test_dependencies_with_nothing_to_compare_with():
    lib("app/lib/a.so", calling("f"), lib("env/lib/libz.so.1", defining("f")))
    app = conda("app", SUBDIR, "other")
    assert not check(CONDA, app).notices
    assert rows(check(CONDA, app, companions=["env"])) == []
    write("env/conda-meta/a.json", "[")
    assert "a.json cannot be read" in causes(check(CONDA, app, companions=["env"]))["app.conda"]
