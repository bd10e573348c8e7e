"""The table of distributions, and its names."""

import re
from pathlib import Path

import pytest

from binaudit.loader.distributions import NAMES, find, systems_having
from tests.fixtures.workspace import MACHINE, program, run

ALPINE = [name for name in NAMES if name.startswith("alpine-")]


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("almalinux-8", "rhel-8"),
        ("Rocky-9", "rhel-9"),
        ("centos-7", "rhel-7"),
        ("ubi-10", "rhel-10"),
        ("amzn-2023", "amazonlinux-2023"),
        ("sles-15", "opensuse-15.5"),
        ("sles-15-sp6", "opensuse-15.6"),
    ],
)
def test_other_names(spelling, name):
    assert find(spelling).name == name


def test_each_name_has_a_row_and_no_other_is_found():
    assert systems_having("x86_64", None, []) == list(NAMES)
    assert [find(name).name for name in NAMES] == list(NAMES)
    assert find("rhel-80") is None


@pytest.mark.parametrize(
    ("version", "machine", "lacking", "having"),
    [
        ("GLIBC_2.29", "x86_64", "rhel-8", "rhel-9"),
        ("GLIBC_2.18", "aarch64", "rhel-7", "rhel-8"),
        ("GLIBC_ABI_DT_RELR", "x86_64", "ubuntu-22.04", "debian-12"),
        ("GLIBCXX_3.4.30", "aarch64", "rhel-9", "ubuntu-22.04"),
        ("GLIBCXX_IEEE128_3.4.29", "ppc64le", "debian-11", "debian-12"),
        ("CXXABI_FLOAT128", "x86_64", "rhel-7", "rhel-8"),
        ("GCC_12.0.0", "x86_64", "rhel-9", "ubuntu-22.04"),
    ],
)
def test_where_a_version_begins(version, machine, lacking, having):
    systems = systems_having(machine, "glibc", {version, "OPENSSL_3.0.0"})
    assert having in systems and lacking not in systems


def test_only_alpine_has_musl():
    # On AArch64, libgcc has a version of this name whatever the C library.
    assert systems_having("aarch64", "musl", {"GLIBC_2.0"}) == ALPINE
    assert not set(ALPINE) & set(systems_having("x86_64", "glibc", set()))
    assert not set(ALPINE) & set(systems_having("x86_64", None, {"GLIBC_2.2.5"}))


def test_what_the_table_does_not_have_is_no_pass():
    assert systems_having("mips", None, set()) == []
    assert "amazonlinux-2023" not in systems_having("s390x", None, set())
    assert systems_having("x86_64", "glibc", {"GLIBC_PRIVATE"}) == []


def test_this_system_has_what_its_row_says():
    release = dict(re.findall(r'(\w+)="?([^"\n]*)', Path("/etc/os-release").read_text()))
    system = find(f"{release['ID']}-{release.get('VERSION_ID')}")
    defined = set()
    for name in ("libc.so.6", "libstdc++.so.6", "libgcc_s.so.1"):
        path = run(program("g++"), f"-print-file-name={name}").stdout.strip()
        listing = run(program("readelf"), "-VW", path).stdout
        defined |= set(re.findall(r"Cnt: \d+ +Name: ((?:GLIBC|GLIBCXX|CXXABI|GCC)_\d\S*)", listing))
    having = systems_having(MACHINE, "glibc", defined)
    assert len(defined) > 50 and "rhel-7" not in having
    if system:
        assert system.name in having
        assert {system.newest_like(version, MACHINE) for version in defined} <= defined
