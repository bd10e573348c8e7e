"""`package`, and the package metadata that it rests on."""

import json
import shutil
from pathlib import Path

import pytest

from binaudit.checks.package.machines import admits
from binaudit.inputs.package import Declared
from tests.fixtures.workspace import (
    MACHINE,
    calling,
    causes,
    check,
    defining,
    exe,
    lib,
    obj,
    poke,
    program,
    rows,
    run,
    tar_of,
    write,
    zip_of,
)
from tests.inputs.test_archives import zstd_tar

OWN = {"x86_64": "amd64", "aarch64": "arm64"}[MACHINE]
ARCHITECTURES = {  # this machine, and another
    "deb": (OWN, "s390x"),
    "conda": ({"amd64": "linux-64", "arm64": "linux-aarch64"}[OWN], "linux-s390x"),
    "npm": (OWN.replace("amd64", "x64"), "s390x"),
    "wheel": (f"linux_{MACHINE}", "manylinux2014_s390x"),
}
DEPENDENCIES = "package: {dependencies: true}"


def deb(name, architecture=OWN, needs="", more=""):
    depends = f"Depends: libc6 (>= 2),\n other | {needs}:any (>= 1)\n" if needs else ""
    control = f"Package: {name}\nVersion: 1\nArchitecture: {architecture}\n{depends}{more}"
    write(f"{name}/DEBIAN/control", f"{control}Maintainer: a\nDescription: a\n Depends: dep\n")
    run(program("dpkg-deb"), "-b", name, f"{name}.deb")
    return f"{name}.deb"


def conda(name, architecture, needs=""):
    index = {"name": name, "subdir": architecture, "depends": [f"{needs} >=1"]}
    write(f"{name}-info/info/index.json", json.dumps(index))
    write(f"{name}-parts/metadata.json", "{}")
    zstd_tar(f"{name}-parts/pkg-{name}.tar.zst", name)
    zstd_tar(f"{name}-parts/info-{name}.tar.zst", f"{name}-info")
    return zip_of(f"{name}.conda", f"{name}-parts")


def npm(name, architecture, needs="", scope=""):
    manifest = {"name": scope + name, "cpu": [architecture], "optionalDependencies": {needs: "1"}}
    write(f"{name}/package.json", json.dumps(manifest))
    shutil.copytree(name, f"{name}-top/package", dirs_exist_ok=True)
    return tar_of(f"{name}.tgz", f"{name}-top")


def wheel(name, architecture, needs=""):
    requires = f"Requires-Dist: {needs.upper()}[x]>=1\n" if needs else ""
    write(f"{name}/{name}-1.dist-info/WHEEL", f"Tag: py3-none-{architecture}\n")
    write(f"{name}/{name}-1.dist-info/METADATA", f"Name: {name}\n{requires}\nRequires-Dist: dep\n")
    return zip_of(f"{name}-1-py3-none-{architecture}.whl", name)


MAKERS = {"deb": deb, "conda": conda, "npm": npm, "wheel": wheel}


def statuses(report):
    assert not report.errors
    return [row.split()[0] for row in rows(report)]


def for_machine(path, number):
    lib(path, defining("f"), "-nostdlib")
    poke(path, 18, number.to_bytes(2, "little"))


def app_and_its_library(*flags):
    lib("dep/lib/libdep.so", defining("f"), soname="libdep.so")
    lib("app/lib/a.so", calling("f"), "-Ldep/lib", "-ldep", *flags)


@pytest.mark.parametrize("system", MAKERS)
def test_architecture(system):
    own, other = ARCHITECTURES[system]
    lib("app/lib/a.so")
    assert statuses(check("package: true", MAKERS[system]("app", own))) == []
    assert statuses(check("package: true", MAKERS[system]("app", "vax9"))) == ["unknown"]
    wrong = MAKERS[system]("app", other)
    assert statuses(check("package: true", wrong)) == ["fail"]
    write(f"outer/{wrong}", Path(wrong).read_bytes())
    assert rows(check("package: true", deb("outer")))[0].startswith(f"fail outer.deb!{wrong}!")


@pytest.mark.parametrize("system", MAKERS)
def test_dependencies(system):
    make, own = MAKERS[system], ARCHITECTURES[system][0]
    app_and_its_library()
    companions = [make("dep", own)]
    assert statuses(check(DEPENDENCIES, make("app", own, "dep"), companions=companions)) == []
    app = make("app", own, "dep2")
    assert statuses(check(DEPENDENCIES, app, companions=companions)) == ["fail"]
    assert statuses(check("package: true", app, companions=companions)) == []
    assert statuses(check(DEPENDENCIES, app, companions=["dep/lib"])) == ["unknown"]


def test_a_virtual_package_is_a_dependency():
    app_and_its_library()
    companions = [deb("dep", more="Provides: x, virtual (= 1)\n")]
    assert statuses(check(DEPENDENCIES, deb("app", needs="virtual"), companions=companions)) == []


@pytest.mark.parametrize(
    ("system", "architecture", "machine", "expected"),
    [
        ("deb", "all", "x86_64", False),
        ("rpm", "noarch", "x86_64", False),
        ("image", "arm/v7", "armv7l", True),
        ("conda", "osx-arm64", "aarch64", False),
        ("npm", "x64 arm64", "aarch64", True),
        ("npm", "!arm64", "aarch64", False),
        ("npm", "!arm64", "x86_64", True),
        ("npm", "ppc64", "ppc64le", True),
        ("deb", "ppc64", "ppc64le", False),
    ],
)
def test_spellings(system, architecture, machine, expected):
    assert admits(Declared(system=system, architecture=architecture), machine) is expected


def test_files_that_may_be_for_another_machine():
    bpf, riscv = 247, 243
    obj("app/usr/lib/probe.o")
    poke("app/usr/lib/probe.o", 18, bpf.to_bytes(2, "little"))
    for path in ("lib/firmware", "usr/riscv64-linux-gnu/lib", "usr/lib/riscv64-linux-gnu", "lib32"):
        for_machine(f"app/{path}/a.so", riscv)
    assert rows(check("package: true", deb("app"))) == [
        "fail app.deb!lib32/a.so riscv64",
        "fail app.deb!usr/lib/riscv64-linux-gnu/a.so riscv64",
    ]


def test_multilib():
    lib("app/usr/lib64/a.so")
    lib("app/usr/lib/b.so")
    smaller = {"amd64": "i386", "arm64": "armhf"}[OWN]
    found = rows(check("package: true", deb("app", smaller)))
    assert found == [f"fail app.deb!usr/lib/b.so {MACHINE}"]


@pytest.mark.parametrize("manifest", ["{", "[]", '{"name": "../a"}', '{"name": "a"}'])
def test_useless_metadata_matters_only_to_package(manifest):
    lib("top/package/a.so")
    write("top/package/package.json", manifest)
    tar_of("a.tgz", "top")
    assert statuses(check("resolves: true", "a.tgz")) == []
    assert statuses(check("package: true", "a.tgz")) == ["unknown"]
    assert statuses(check("package: true", "top")) == ["unknown"]


@pytest.mark.slow
def test_native_code_among_metadata_is_judged_and_not_installed():
    lib("app/lib/a.so")
    lib("app-info/info/test/b.so", calling("puts"))
    packages = [conda("app", "noarch")]
    exe("app/DEBIAN/postinst", '#include <stdio.h>\nint main(void) { return puts("a"); }')
    packages.append(deb("app"))
    assert rows(check("imports: {deny: puts}", *packages)) == [
        "fail app.conda!info/test/b.so puts",
        "fail app.deb!DEBIAN/postinst puts",
    ]
    rule = "contents: {deny: [DEBIAN, postinst, info]}, bundled: {deny: b.so}"
    assert statuses(check(rule, *packages)) == []


def test_a_corrupt_control_archive_may_hide_a_script():
    lib("app/lib/a.so")
    poke(deb("app"), 200, b"damage" * 4)
    assert "control.tar" in causes(check("resolves: true", "app.deb"))["app.deb"]


@pytest.mark.parametrize(
    ("scope", "way", "expected"),
    [
        ("", "../../dep", []),
        ("", "../../../node_modules/dep", []),
        ("@s/", "../../dep", []),
        ("@s/", "../../../@s/dep", []),
        ("@s/", "../../../dep", ["fail"]),
        ("", "..", ["fail"]),
    ],
)
def test_npm_companions_lie_in_node_modules(scope, way, expected):
    app_and_its_library(f"-Wl,-rpath,$ORIGIN/{way}/lib")
    app, dep = npm("app", "any", scope=scope), npm("dep", "any", scope=scope)
    assert statuses(check("resolves: true", app, companions=[dep])) == expected
    assert statuses(check("resolves: true", app, companions=[f"{dep}:lib/{way}"])) == []


def test_an_npm_package_keeps_its_paths_and_has_its_name():
    app_and_its_library("-Wl,-rpath,$ORIGIN/../../app/own")
    shutil.copytree("dep/lib", "app/own")
    assert statuses(check("resolves: true", npm("app", "any"))) == []
    app_and_its_library()
    assert statuses(check("resolves: {library_path: package/own}", npm("app", "any"))) == []


def rpm(name, tags=""):
    head = f"Name: {name}\nVersion: 1\nRelease: 1\nSummary: a\nLicense: MIT\n{tags}\n"
    install = f"%install\nmkdir -p %buildroot\ncp -r {Path(name).resolve()}/lib %buildroot/\n"
    write("a.spec", f"{head}%description\na\n{install}%files\n/lib/*\n")
    top = f"_topdir {Path.cwd()}"
    plain = ("-D", "debug_package %nil", "-D", "__os_install_post %nil")
    run(program("rpmbuild"), "-bb", "-D", top, *plain, "a.spec")
    return next(Path("RPMS").glob(f"*/{name}-1-1.*"))


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("", []),  # rpmbuild adds the SONAME's capability
        ("AutoReq: no", ["fail"]),
        ("AutoReq: no\nRequires: (other or dep)", []),
        ("AutoReq: no\nRequires: (other if dep)", ["unknown"]),
    ],
)
def test_rpm_dependencies(tags, expected):
    app_and_its_library()
    assert statuses(check(DEPENDENCIES, rpm("app", tags), companions=[rpm("dep")])) == expected
