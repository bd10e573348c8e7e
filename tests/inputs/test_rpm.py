import os

import pytest

from binaudit.errors import InputError
from binaudit.inputs.content import Content
from binaudit.inputs.formats.rpm import Rpm
from binaudit.inputs.sources import Spool
from tests.fixtures import parsers
from tests.fixtures.rpms import rpm_rs_package, rpmbuild, small_tree, without_digests, without_tags
from tests.fixtures.workspace import (
    MAIN,
    causes,
    check,
    exe,
    lib,
    program,
    rows,
    run,
    tar_of,
    write,
    zip_of,
)

RULE = "exports: {deny: f}"
read_rpm, _ = parsers.TARGETS["rpm"]


def query(package, *options):
    database = f"--dbpath={os.getcwd()}/database"
    return run(program("rpm"), database, "-qp", *options, package).stdout.splitlines()


def package_of(path):
    with Spool() as spool:
        return Rpm().package(Content("p.rpm", iter([path.read_bytes()]), spool=spool))


@pytest.mark.parametrize("payload", ["gzdio", "bzdio", "xzdio", "lzdio", "zstdio", "ufdio"])
@pytest.mark.slow
def test_members_are_the_files_that_rpm_installs(payload):
    small_tree("t")
    library = lib("t/opt/p/z.so")
    package = rpmbuild("p.rpm", "t", payload=f"w1.{payload}", files="/opt/p\n%ghost /opt/ghost")
    members = dict(read_rpm(package.read_bytes()))
    assert sorted(f"/{name}" for name in members) == sorted(query(package, "-l", "--noghost"))
    assert members["opt/p/z.so"] == library.read_bytes()
    assert rows(check(RULE, package)) == ["fail p.rpm!opt/p/z.so f"]


@pytest.mark.parametrize("format", ["V4", "V6"])
@pytest.mark.parametrize("compression", ["NONE", "Zstd"])
def test_both_formats_with_hard_links(format, compression):
    write("p.rpm", rpm_rs_package(format, lib("a.so").read_bytes(), compression))
    for name in ("a.so", "b.so"):
        assert len(rows(check(f"files: {name}, {RULE}", "p.rpm"))) == 1


def test_it_is_installed_at_the_root():
    library = lib("t/opt/p/lib/libb.so")
    exe("t/opt/p/good", MAIN, library, "-Wl,-rpath,/opt/p/lib")
    exe("t/opt/p/bad", MAIN, library, "-Wl,-rpath,/opt/q/lib")
    assert rows(check("resolves: true", rpmbuild("p.rpm", "t"))) == ["fail p.rpm!opt/p/bad libb.so"]


def test_what_it_declares():
    write("t/opt/p/a", "text")
    package = rpmbuild("p.rpm", "t", preamble="Requires: zlib >= 1\nProvides: libp.so.1()(64bit)")
    declared = package_of(package).declared
    assert [declared.name, declared.architecture] == query(package, "--qf", "%{NAME}\n%{ARCH}")
    assert declared.dependencies == set(query(package, "--qf", "[%{REQUIRENAME}\n]"))
    assert declared.provides == set(query(package, "--qf", "[%{PROVIDENAME}\n]"))


def test_a_source_package_is_a_plain_archive():
    lib("t/a.so")
    tar_of("p.tgz", "t")
    package = rpmbuild("p.src.rpm", "t", preamble="Source0: p.tgz", stage="-bs")
    assert package_of(package) is None
    assert rows(check(RULE, package)) == ["fail p.src.rpm!p.tgz!a.so f"]


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_inside_another_archive(pack):
    lib("t/opt/p/a.so")
    os.mkdir("d")
    rpmbuild("d/p.rpm", "t", macros=["_binary_filedigest_algorithm 1"])
    assert rows(check(RULE, pack("outer", "d"))) == ["fail outer!p.rpm!opt/p/a.so f"]


def test_each_digest_is_verified():
    write("t/opt/p/a", "first")
    good = rpmbuild("p.rpm", "t", payload="w.ufdio").read_bytes()
    changed = good.replace(b"first", b"other")
    for data, cause in [
        (good.replace(b"MIT", b"GPL"), "digest of the rpm header"),
        (changed, "digest of the rpm's payload"),
        (without_tags(changed, 269, 273, 279, 5092, 5121, 5123), "digest of the rpm's payload"),
        (without_digests(changed), "digest of opt/p/a"),
    ]:
        assert cause in causes(check(RULE, write("bad.rpm", data), partial=True))["bad.rpm"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.replace(b"./opt/p/z\0", b"./opt/p/y\0"), "does not list"),
        (lambda data: data.replace(b"./opt/p/README\0", b"TRAILER!!!\0\0\0\0\0"), "lacks it"),
        (lambda data: data.replace(b"cpio\0", b"drpm\0"), "delta rpm"),
        (lambda data: data + b"more", "follows the end"),
    ],
)
def test_the_payload_must_be_what_the_header_lists(damage, cause):
    with pytest.raises(InputError, match=cause):
        read_rpm(damage(without_digests(rpm_rs_package("V4", b"data"))))


@pytest.mark.parametrize("format", ["V4", "V6"])
def test_a_cut_anywhere_is_an_error_even_without_digests(format):
    package = without_digests(rpm_rs_package(format, b"data"))
    assert dict(read_rpm(package))["opt/p/z"] == b"last"
    for size in range(4, len(package), 13):
        with pytest.raises(InputError):
            read_rpm(package[:size])
