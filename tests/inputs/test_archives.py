import gzip
import io
import json
import os
import random
import resource
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.fixtures.devices import zstd
from tests.fixtures.workspace import (
    causes,
    check,
    cli,
    lib,
    obj,
    program,
    rows,
    run,
    tar_of,
    write,
    zip_of,
)

RULE = "exports: {deny: f}"


def zstd_tar(out, directory):
    checksum = {zstd.CompressionParameter.checksum_flag: 1}
    return write(out, zstd.compress(tar_of("plain", directory, "w").read_bytes(), options=checksum))


def conda(out, directory):
    zstd_tar("c/pkg-a-1-0.tar.zst", directory)
    write("about/info/index.json", "{}")
    zstd_tar("c/info-a-1-0.tar.zst", "about")
    write("c/metadata.json", "{}")
    return zip_of(out, "c", zipfile.ZIP_STORED)


def deb(out, directory):
    write(
        f"{directory}/DEBIAN/control",
        "Package: a\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n",
    )
    run(program("dpkg-deb"), "-b", directory, out)
    return Path(out)


def two_gzip_streams(out, directory):
    data = tar_of("plain", directory, "w").read_bytes()
    return write(out, gzip.compress(data[:700]) + gzip.compress(data[700:]) + bytes(100))


PACKERS = {
    **{f"zip {n}": lambda out, d, n=n: zip_of(out, d, n) for n in (0, 8, 12, 14)},
    **{f"tar {c}": lambda out, d, c=c: tar_of(out, d, f"w:{c}") for c in ("", "gz", "xz", "bz2")},
    "tar zst": zstd_tar,
    "tar in two streams": two_gzip_streams,
    "conda": conda,
    "deb": deb,
}


def tar_with(*members):
    """Each member is a name and its bytes, or a name, a type and a link's target."""
    with tarfile.open("a.tar", "w") as archive:
        for name, *rest in members:
            record = tarfile.TarInfo(name)
            record.type, record.linkname = rest if len(rest) == 2 else (tarfile.REGTYPE, "")
            record.size = 0 if len(rest) == 2 else len(rest[0])
            archive.addfile(record, io.BytesIO(rest[0]))
    return "a.tar"


@pytest.mark.parametrize("format", PACKERS)
@pytest.mark.slow
def test_every_format_is_known_by_its_bytes_alone_and_nested(format):
    lib("t/lib/a.so")
    PACKERS[format]("package", "t")
    assert rows(check(RULE, "package")) == ["fail package!lib/a.so f"]
    write("o/inner", Path("package").read_bytes())
    outer = zip_of("outer.zip", "o"), tar_of("outer.tgz", "o")
    assert rows(check(RULE, *outer)) == [
        f"fail outer.{suffix}!inner!lib/a.so f" for suffix in ("tgz", "zip")
    ]


@pytest.mark.parametrize("format", PACKERS)
@pytest.mark.slow
def test_a_cut_or_corrupt_archive_never_passes(format):
    lib("t/a.so", "int g;")
    lib("t/z.so")
    data = PACKERS[format]("whole", "t").read_bytes()
    choose = random.Random(3)
    cuts = {*range(512, len(data), 512), *choose.sample(range(len(data)), 60), len(data) - 1}
    paths = [write(f"cut-{length}", data[:length]) for length in cuts]
    for place in (
        choose.sample(range(len(data)), 100) if format not in ("tar ", "deb", "conda") else ()
    ):
        paths.append(
            write(
                f"flipped-{place}", data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]
            )
        )
    report = check(RULE, *paths)
    noticed = {item.file.partition("!")[0] for item in (*report.findings, *report.errors)}
    assert set(map(str, paths)) - noticed == set()


def test_a_static_library_cut_between_two_members():
    run("ar", "rcs", "whole.a", obj("a.o", "int g;"), obj("z.o"))
    data = Path("whole.a").read_bytes()
    assert "cut short" in causes(check(RULE, write("a.a", data[: data.index(b"z.o/")])))["a.a"]


def test_a_zip_cut_after_a_stored_zip_is_not_taken_for_that_one():
    lib("i/good.so", "int g;")
    zip_of("t/a.zip", "i")
    lib("t/z.so")
    data = zip_of("whole", "t", zipfile.ZIP_STORED).read_bytes()
    assert "cut short" in causes(check(RULE, write("cut", data[: data.index(b"z.so")])))["cut"]


def test_an_archive_appended_to_a_tar_is_an_error():
    lib("good/a.so", "int g;")
    lib("bad/z.so")
    write("a.tar", tar_of("1", "good", "w").read_bytes() + tar_of("2", "bad", "w").read_bytes())
    assert "data follows" in causes(check(RULE, "a.tar"))["a.tar"]


def test_bitcode_in_a_static_library_is_an_error():
    run("ar", "rcS", "a.a", obj("a.o", "int g;"), write("b.o", b"BC\xc0\xde" + bytes(60)))
    assert "LLVM bitcode" in causes(check(RULE, "a.a"))["a.a!b.o"]


def test_links_in_archives():
    links = [
        ("hard.so", tarfile.LNKTYPE, "./lib/a.so"),
        ("up/soft.so", tarfile.SYMTYPE, "../dir/a.so"),
    ]
    links += [
        ("dir", tarfile.SYMTYPE, "lib"),
        ("x.so", tarfile.SYMTYPE, "y.so"),
        ("y.so", tarfile.SYMTYPE, "x.so"),
    ]
    tar_with(("./lib/a.so", lib("a.so").read_bytes()), *links)
    for name in ("hard.so", "soft.so"):
        report = check(f"files: {name}, {RULE}", "a.tar")
        assert rows(report) == ["fail a.tar!lib/a.so f"] and len(report.notices) == 2
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a.so")
        record = zipfile.ZipInfo("link.so")
        record.external_attr = stat.S_IFLNK << 16
        archive.writestr(record, "a.so")
    assert rows(check(f"files: link.so, {RULE}", "a.zip")) == ["fail a.zip!a.so f"]


@pytest.mark.parametrize("name", ["../../escaped.so", "/tmp/escaped.so"])
def test_a_member_that_would_leave_the_archive(name):
    report = check(RULE, tar_with((name, lib("a.so").read_bytes())))
    assert (
        "outside the archive" in causes(report)["a.tar"]
        and report.findings
        and not os.path.exists(name)
    )


def test_every_member_of_a_duplicate_name_is_judged():
    good, bad = lib("good.so", "int g;").read_bytes(), lib("bad.so").read_bytes()
    for order in ((good, bad), (bad, good)):
        assert rows(check(RULE, tar_with(*(("a.so", data) for data in order)))) == [
            "fail a.tar!a.so f"
        ]


def test_a_zip_member_that_no_rule_needs_is_not_inflated():
    lib("t/a.so")
    lib("t/other.so")
    assert [file.path for file in check(f"files: a.so, {RULE}", zip_of("a.zip", "t")).files] == [
        "a.zip!a.so"
    ]


@pytest.mark.slow
def test_limits_and_the_flags_that_raise_them():
    lib("n0/a.so")
    for depth in range(1, 10):
        tar_of(f"n{depth}/a.tgz", f"n{depth - 1}")
    assert "--max-depth" in cli("check", "n9/a.tgz", status=3).stdout
    assert check(RULE, "n8/a.tgz").exit_code == 1
    cli("check", "n9/a.tgz", "--max-depth", "9", status=1)
    assert "--max-members" in cli("check", "n2/a.tgz", "--max-members", "2", status=3).stdout
    assert (
        "--max-expanded"
        in cli("check", zip_of("a.zip", "n0"), "--max-expanded", "1KiB", status=3).stdout
    )


@pytest.mark.slow
def test_bombs_are_refused_under_a_cap_on_memory():
    record = tarfile.TarInfo("huge.so")
    record.size = 1 << 40
    write("declared.tgz", gzip.compress(record.tobuf(tarfile.GNU_FORMAT) + bytes(1 << 20)))
    record.type, record.size = tarfile.XHDTYPE, 1 << 32
    write("header.tgz", gzip.compress(record.tobuf(tarfile.GNU_FORMAT) + bytes(1 << 20)))
    write("t/a.so", lib("a.so").read_bytes() + bytes(50 << 20))
    data = bytearray(zip_of("lying.zip", "t").read_bytes())
    at = data.rindex(b"PK\1\2") + 24
    write("lying.zip", data[:at] + (20_000).to_bytes(4, "little") + data[at + 4 :])
    arguments = "check", "-f", "json", "declared.tgz", "header.tgz", "lying.zip"
    done = cli(
        *arguments,
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
    )
    messages = [error["message"] for error in json.loads(done.stdout)["errors"]]
    assert all(
        word in message
        for word, message in zip(("expands", "too long", "size"), messages, strict=True)
    )


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.slow
def test_a_full_temporary_directory(pack):
    lib("t/a.so")
    done = cli(
        "check",
        pack("a", "t"),
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    )
    assert "TMPDIR" in done.stdout
