"""`runs_on: {systems}`."""

import re

import pytest

from binaudit import PolicyError
from tests.fixtures.releases import conda_of
from tests.fixtures.workspace import (
    FUNCTION,
    MAIN,
    calling,
    check,
    compiler,
    cxx_lib,
    exe,
    lib,
    poke,
    program,
    rows,
    run,
    versioned_lib,
)

GLIBC = {"GLIBC_2.17": ["old"], "GLIBC_2.29": ["newer"], "GLIBC_2.34": ["newest"]}
LIBSTDCXX = {"GLIBCXX_3.4.30": ["waits"], "CXXABI_1.3.13": ["throws"]}
WAITS = """#include <condition_variable>
void f(std::condition_variable &c, std::unique_lock<std::mutex> &l) { c.wait(l); }"""


def needing(out, library, versions, **options):
    """A library that calls each function of a stand-in for one of the system's."""
    supplier = versioned_lib(f"sdk/{library}", versions, **options)
    names = [name for group in versions.values() for name in group]
    return lib(out, calling(*names), "-nostdlib", supplier, **options)


def for_musl(out):
    return lib(out, FUNCTION, "-nostdlib", lib("sdk/libc.musl-x.so.1", FUNCTION, "-nostdlib"))


def judged(systems, path="d", **options):
    return check(f"runs_on: {{systems: [{systems}]}}", path, **options)


def test_one_finding_names_the_systems_and_every_symbol_that_is_too_new():
    needing("d/a.so", "libc.so.6", GLIBC)
    assert rows(judged("rhel-9, ubuntu-22.04")) == []
    (finding,) = judged("rocky-8, ubuntu-20.04, debian-12").findings
    assert (finding.status, finding.subject) == ("fail", "GLIBC_2.34")
    assert "rocky-8 has up to GLIBC_2.28" in finding.message
    assert "ubuntu-20.04 has up to GLIBC_2.31" in finding.message
    assert "for newest" in finding.message and "for newer" in finding.message
    assert "debian-12" not in finding.message and "for old" not in finding.message


@pytest.mark.slow
def test_a_real_library_fails_for_the_newest_versions_that_readelf_shows():
    listing = run(program("readelf"), "-VW", cxx_lib("d/a.so", WAITS)).stdout
    needed = re.findall(r"Name: (GLIBCXX_3\.4\.(\d+))", listing)
    newest, minor = max(needed, key=lambda found: int(found[1]))
    report = judged("rhel-9")
    assert rows(report) == ([f"fail d/a.so {newest}"] if int(minor) > 29 else [])
    assert all("std::condition_variable::wait" in one.message for one in report.findings)


def test_what_the_bundle_or_a_companion_ships_is_not_the_systems():
    needing("d/a.so", "libstdc++.so.6", LIBSTDCXX)
    assert rows(judged("rhel-8")) == ["fail d/a.so GLIBCXX_3.4.30"]
    assert rows(judged("rhel-8", companions=["sdk"])) == []
    versioned_lib("d/libstdc++.so.6", LIBSTDCXX)
    assert rows(judged("rhel-8")) == []


def test_an_older_copy_supplies_only_its_own_versions():
    needing("d/a.so", "libc.so.6", GLIBC)
    versioned_lib("d/sysroot/libc.so.6", {"GLIBC_2.17": ["old"]})
    assert rows(judged("rhel-8")) == ["fail d/a.so GLIBC_2.34"]


def test_a_copy_for_another_machine_supplies_nothing():
    needing("d/a.so", "libstdc++.so.6", LIBSTDCXX, cc=compiler("x86_64"))
    versioned_lib("d/arm/libstdc++.so.6", LIBSTDCXX, cc=compiler("aarch64"))
    assert rows(judged("rhel-8")) == ["fail d/a.so GLIBCXX_3.4.30"]


def test_a_hashed_copy_is_never_the_systems():
    needing("d/a.so", "libstdc++-0123abcd.so.6", LIBSTDCXX)
    assert rows(judged("rhel-7")) == []


def test_the_loader_goes_on_without_a_weak_version():
    path = needing("d/a.so", "libc.so.6", {"GLIBC_2.34": ["newest"]})
    assert rows(judged("rhel-8")) == ["fail d/a.so GLIBC_2.34"]
    listing = run(program("readelf"), "-VW", path).stdout.partition("Version needs")[2]
    table = int(re.search(r"Offset: (0x\w+)", listing)[1], 16)
    poke(path, table + 20, b"\2")  # vna_flags of the first version
    assert "WEAK" in run(program("readelf"), "-VW", path).stdout
    assert rows(judged("rhel-8")) == []


def test_part_of_a_build_may_lack_its_libstdcxx_but_is_held_to_glibc():
    needing("d/a.so", "libstdc++.so.6", LIBSTDCXX)
    needing("d/b.so", "libc.so.6", GLIBC)
    report = judged("rhel-8", partial=True)
    assert rows(report) == ["fail d/b.so GLIBC_2.34"]
    assert any("newer libstdc++" in notice.message for notice in report.notices)


@pytest.mark.slow
def test_each_c_library_fails_where_the_other_is_and_a_static_file_nowhere():
    needing("d/a.so", "libc.so.6", {"GLIBC_2.17": ["old"]})
    needing("d/m.so", "libm.so.6", {"GLIBC_2.17": ["old"]})
    for_musl("d/b.so")
    exe("d/static", MAIN, "-static")
    assert rows(judged("alpine-3.20, alpine-3.21")) == ["fail d/a.so glibc", "fail d/m.so glibc"]
    assert rows(judged("rhel-7, debian-12")) == ["fail d/b.so musl"]
    assert rows(judged("rhel-7, alpine-3.20", companions=["sdk"])) == []


def test_a_package_may_have_a_build_for_each_c_library():
    for_musl("d/linux-x64-musl/a.so")
    assert rows(judged("rhel-8")) == ["fail d/linux-x64-musl/a.so musl"]
    assert rows(judged("rhel-8", partial=True)) == []
    needing("d/linux-x64/a.so", "libc.so.6", GLIBC)
    assert rows(judged("rhel-9, alpine-3.20")) == []
    assert rows(judged("rhel-8, alpine-3.20")) == ["fail d/linux-x64/a.so GLIBC_2.34"]


def test_what_the_table_cannot_say_is_unknown():
    needing("d/a.so", "libc.so.6", {"GLIBC_PRIVATE": ["inner"]})
    assert rows(judged("debian-12")) == ["unknown d/a.so GLIBC_PRIVATE"]
    lib("s390/a.so", FUNCTION, "-nostdlib", cc=compiler("s390x"))
    assert rows(judged("rhel-8", "s390")) == []
    assert rows(judged("rhel-8, amzn-2", "s390")) == ["unknown s390/a.so s390x"]


def test_a_file_for_another_kernel_fails():
    lib("d/a.so", FUNCTION, "-nostdlib", lib("sdk/libc.so.7", FUNCTION, "-nostdlib"))
    assert rows(judged("debian-12")) == ["fail d/a.so freebsd"]


def test_packed_relocations_need_a_loader_that_applies_them():
    source = "static int x; int *p = &x;"
    supplier = versioned_lib("sdk/libc.so.6", {"GLIBC_2.17": ["old"]}, cc=compiler("x86_64"))
    flags = ("-nostdlib", "-Wl,-z,pack-relative-relocs", supplier)
    listing = run(program("readelf"), "-dVW", lib("d/a.so", source, *flags, cc=compiler("x86_64")))
    assert "(RELR)" in listing.stdout and "GLIBC_ABI_DT_RELR" not in listing.stdout
    assert rows(judged("debian-12")) == []
    assert rows(judged("ubuntu-22.04")) == ["fail d/a.so GLIBC_ABI_DT_RELR"]


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("ubuntu-2204", "did you mean 'ubuntu-22.04'"),
        ("almalinx-8", "did you mean 'almalinux-8'"),
        ("gentoo", "expected one of: rhel-7, "),
    ],
)
def test_an_unknown_name_is_a_policy_error(name, hint):
    with pytest.raises(PolicyError, match=hint):
        judged(name)


def test_a_conda_environment_brings_its_own_libstdcxx():
    needing("d/lib/a.so", "libstdc++.so.6", LIBSTDCXX)
    assert rows(judged("rhel-8", conda_of("d"))) == []
