"""Native code behind compression, a prefix or a script is judged or refused, and never passed."""

import base64
import binascii
import bz2
import gzip
import lzma
import random
import struct
import subprocess
import zipfile
from functools import partial
from pathlib import Path

import pytest

from tests.fixtures.carriers import asar, pyinstaller_archive
from tests.fixtures.devices import zstd
from tests.fixtures.workspace import (
    MAIN,
    ORIGIN,
    calling,
    causes,
    check,
    cli,
    defining,
    exe,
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
NOISE = random.Random(1).randbytes(100_000)
LAUNCHER = b"#!/bin/sh\n" + b"# a long launcher\n" * 5000
CODECS = {
    "gz": gzip.compress,
    "xz": partial(lzma.compress, preset=0),
    "bz2": bz2.compress,
    "zst": zstd.compress,
    "lzma": partial(lzma.compress, format=lzma.FORMAT_ALONE, preset=0),
}


@pytest.fixture
def guilty():
    lib("d/ok.so", defining("g"))
    return lib("w/x.so").read_bytes()


def everywhere():
    """The directory `d` as it is, in a stream and in a zip, with the start of each path."""
    return [("d", "d/"), (tar_of("d.tgz", "d"), "d.tgz!"), (zip_of("d.zip", "d"), "d.zip!")]


def assert_found(*paths):
    for given, start in everywhere():
        assert rows(check(RULE, given)) == sorted(f"fail {start}{path} f" for path in paths)


def assert_refused(advice):
    for given, start in everywhere():
        errors = causes(check(RULE, given))
        assert set(errors) == {start + name for name in advice}
        assert all(words in errors[start + name] for name, words in advice.items()), errors


def test_every_compression_around_everything(guilty):
    run("ar", "rcs", "x.a", obj("x.o"))
    for suffix, compress in CODECS.items():
        write(f"d/x.so.{suffix}", compress(guilty))
        write(f"d/page.1.{suffix}", compress(b"text\n" * 999))
    write("d/x.a.xz", CODECS["xz"](Path("x.a").read_bytes()))
    zipped = zip_of("x.zip", "w").read_bytes()
    write("d/x.zip.gz", gzip.compress(zipped))
    write("d/app.gz", gzip.compress(LAUNCHER + zipped))
    write("d/twice.bz2.gz", gzip.compress(bz2.compress(guilty)))
    write("d/x.tar.lzma", CODECS["lzma"](tar_of("x.tar", "w", "w").read_bytes()))
    assert_found(
        *(f"x.so.{suffix}!x.so" for suffix in CODECS),
        "x.a.xz!x.a!x.o",
        "x.zip.gz!x.zip!x.so",
        "app.gz!app!x.so",
        "twice.bz2.gz!twice.bz2!twice",
        "x.tar.lzma!x.so",
    )


def test_a_compressed_library_is_shipped_but_cannot_be_loaded(guilty):
    write("d/x.so.gz", gzip.compress(guilty))
    exe("d/app", MAIN, "-Wl,--no-as-needed,-rpath,$ORIGIN", "w/x.so")
    for rule in ("resolves: true", "bundled: {require: x.so}", "bundled: {deny: x.so}"):
        assert check(rule, "d").exit_code == 1, rule
    assert rows(check("contents: {require: [x.so, x.so.gz]}", "d")) == ["fail d x.so"]
    assert check("bundled: {exactly: [ok.so, x.so]}", "d").exit_code == 1
    write("d/x.so", guilty)
    assert check("resolves: true, bundled: {require: x.so}", "d").exit_code == 0


def test_compression_counts_towards_the_limits(guilty):
    write("big.gz", gzip.compress(guilty + bytes(2 << 20)))
    assert "--max-expanded" in cli("check", "big.gz", "--max-expanded", "1MiB", status=3).stdout
    for _ in range(9):
        guilty = gzip.compress(guilty)
    assert "--max-depth" in causes(check(RULE, write("deep", guilty)))["deep"]


def test_a_cut_stream_is_an_error(guilty):
    write("d/early.gz", gzip.compress(guilty)[:60])
    write("d/late.gz", gzip.compress(guilty)[:-9])
    assert_refused({"early.gz": "cut short", "late.gz": "cut short"})


def test_archives_behind_a_prefix(guilty):
    zipped = zip_of("x.zip", "w").read_bytes()
    host = exe("host").read_bytes()
    write("d/m.jmod", b"JM\1\0" + zipped)
    write("d/launcher", LAUNCHER + zipped)
    write("d/setup.exe", b"MZ" + NOISE + zipped)
    write("d/sfx", host + zipped)
    write("d/appended", host + pyinstaller_archive("x.so", guilty))
    write("pydata", pyinstaller_archive("x.so", guilty))
    run("objcopy", "--add-section", "pydata=pydata", "host", "d/section")
    write("d/app.asar", asar("x.so", guilty))
    carriers = "m.jmod", "launcher", "setup.exe", "sfx", "appended", "section"
    assert_found(*(f"{name}!x.so" for name in carriers), "app.asar!lib/x.so")


def test_the_host_is_judged_too(guilty):
    host = exe("host", MAIN + defining("f"), "-rdynamic").read_bytes()
    write("d/sfx", host + zip_of("x.zip", "w").read_bytes())
    assert_found("sfx", "sfx!x.so")
    assert rows(check(RULE, "d/sfx")) == ["fail d/sfx f", "fail d/sfx!x.so f"]


def test_the_files_of_a_pyinstaller_program_find_its_libraries_and_no_other_file_does(guilty):
    user = exe("d/outside", MAIN, "-Wl,--no-as-needed", "w/x.so").read_bytes()
    write("d/app", exe("host").read_bytes() + pyinstaller_archive("x.so", guilty, inside=user))
    for given, start in everywhere():
        assert rows(check("resolves: true", given)) == [f"fail {start}outside x.so"]


def test_a_damaged_or_unread_payload_is_an_error(guilty):
    host = exe("host").read_bytes()
    zipped = zip_of("x.zip", "w").read_bytes()
    write("d/cut-sfx", host + zipped[:-30])
    write("d/cut-launcher", LAUNCHER + zipped[:-30])
    write("d/cut-python", host + pyinstaller_archive("x.so", guilty)[:-30])
    write("d/cut.asar", asar("x.so", guilty)[:-30])
    write("d/other", host + gzip.compress(guilty))
    write("d/both", LAUNCHER + gzip.compress(guilty) + zipped)
    cuts = dict.fromkeys(("cut-sfx", "cut-python", "cut.asar"), "cut short")
    assert_refused({**cuts, "cut-launcher": "tail -c", "other": "tail -c", "both": "tail -c"})


def test_installers_and_images_say_how_to_unpack_them(guilty):
    packed = tar_of("x.tgz", "w").read_bytes()
    write("d/tail.run", LAUNCHER + packed)
    write("d/base64.sh", LAUNCHER + base64.encodebytes(packed))
    lines = (binascii.b2a_uu(guilty[at : at + 45], backtick=True) for at in range(0, 900, 45))
    write("d/x.shar", b"#!/bin/sh\nbegin 644 x.so\n" + b"".join(lines))
    write("d/disc", bytes(32768) + b"\1CD001\1" + bytes(99))
    write("d/disk.gz", gzip.compress(bytes(1080) + b"\x53\xef" + bytes(99)))
    write("d/x.so.lz", b"LZIP\1\x0c" + NOISE)
    write("d/blob", b"LZIP\1\x17" + CODECS["lzma"](guilty)[13:])
    write("d/libx.a", "version https://git-lfs.github.com/spec/v1\n")
    write("d/p-1.x86_64.rpm", "<html>404</html>")
    write("d/p.whl", gzip.compress(b"<html>404</html>"))
    advice = {
        "tail.run": f"tail -c +{len(LAUNCHER) + 1} ",
        "base64.sh": "base64 -d",
        "x.shar": "uudecode",
        "disc": "an ISO image",
        "disk.gz!disk": "an ext disk image",
        "x.so.lz": "lzip -d",
        "blob": "lzip -d",
        "libx.a": "git lfs pull",
        "p-1.x86_64.rpm": "named like a package",
        "p.whl!p.whl": "named like a package",
    }
    assert_refused(advice)


def test_a_payload_is_found_wherever_the_program_ends(guilty):
    host = exe("host").read_bytes()
    packed = tar_of("x.tgz", "w").read_bytes()
    no_table = host[:40] + bytes(8) + host[48:60] + bytes(4) + host[64:]
    write("d/elf", host + guilty)
    write("d/padded", host + bytes(5000) + packed)
    write("d/marked", host + b"PAYLOAD\n" + packed)
    write("d/no-table", no_table + packed)
    write("d/signed", host + b"\x30\x82\x1f\x8b\x08" + NOISE)
    gaps = {"elf": 0, "padded": 5000, "marked": 8, "no-table": 0}
    assert_refused({name: f"head -c {len(host) + gap} " for name, gap in gaps.items()})


def test_payloads_with_no_mark_at_the_start(guilty):
    packed = tar_of("x.tgz", "w").read_bytes()
    write("d/setup.run", b"tail -n +3 $0 | tar xz\nexit\n" + packed)
    write("d/setup.sh", b"base64 -d <<END\n" + base64.encodebytes(packed))
    write("d/app.phar", b"<?php __HALT_COMPILER(); ?>\r\n" + bytes(40) + guilty)
    write("d/libx.so.1.b64", base64.encodebytes(guilty))
    write("d/libs.tar.br", NOISE)
    write("d/card", bytes(450) + b"\x83" + bytes(59) + b"\x55\xaa" + bytes(9999))
    advice = {
        "setup.run": "tail -c",
        "setup.sh": "base64 -d",
        "app.phar": "tail -c",
        "libx.so.1.b64": "in base64",
        "libs.tar.br": "in Brotli",
        "card": "disk image",
    }
    assert_refused(advice)


def test_what_the_real_tools_write(guilty):
    run(program("makeself"), "-q", "w", "d/x.run", "x", "true")
    run(program("lz4"), "-q", "w/x.so", "d/blob")
    run(program("lz4"), "-q", write("Packages", "Package: a\n" * 999), "d/Packages.lz4")
    assert_refused({"x.run": "--noexec", "blob": "lz4 -d"})


def compress(data):
    """In the .Z format, with each byte as a code of its own. Those have 9 bits up to here."""
    codes = sum(byte << 9 * index for index, byte in enumerate(data[:248]))
    packed = b"\x1f\x9d\x90" + codes.to_bytes(248 * 9 // 8, "little")
    assert subprocess.check_output([program("gzip"), "-dc"], input=packed) == data[:248]
    return packed


def test_compress_is_refused_unless_it_holds_a_document(guilty):
    plain = tar_of("x.tar", "w", "w").read_bytes()
    archives = ("blob", "release.Z", "x.tar.Z", "app-1.2.Z", "libx.so.1.Z")
    for name in archives:
        write(f"d/{name}", compress(plain))
    write("d/false.txt.Z", compress(guilty))
    write("d/ls.1.Z", compress(b".TH LS 1\n" * 99))
    write("d/noise", b"\x1f\x9d\xff" + NOISE)
    assert_refused(dict.fromkeys((*archives, "false.txt.Z"), "compress -d"))
    assert [notice.file for notice in check(RULE, "d").notices] == ["d/ls.1.Z"]


def test_ordinary_scripts_and_data_are_passed_over(guilty):
    write("d/long.sh", LAUNCHER + b"tail -n +3 $0 | tar xz\n" + b"0123456789abcdef" * 8)
    write("d/key.sh", LAUNCHER + base64.encodebytes(NOISE))
    write("d/note.sh", LAUNCHER + base64.encodebytes(gzip.compress(b"text\n" * 9999)))
    write("d/Dockerfile.deb", "FROM debian\n")
    write("d/postinst.rpm", "#!/bin/sh\nldconfig\n")
    write("d/sniff.py", b"#!/usr/bin/python3\nZIP = 'PK\3\4'\n")
    write("d/index.js.br", NOISE)
    write("d/BZh.txt", "BZh9 is how bzip2 data starts\n")
    write("d/data.gz", gzip.compress(NOISE))
    write("d/empty.gz", gzip.compress(b""))
    write("d/notes.lz", b"LZIP\1\x17" + CODECS["lzma"](b"text\n" * 999)[13:])
    write("d/blank", bytes(99_999))
    for given, _ in everywhere():
        report = check(RULE, given)
        assert report.exit_code == 0 and not report.notices


def test_valid_archives_that_look_damaged(guilty):
    plain = tar_of("x.tar", "w", "w").read_bytes()
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    write("d/long.tar.zst", packer.compress(plain) + packer.flush())
    skipped = b"\x5e\x2a\x4d\x18\4\0\0\0abcd"
    write("d/skip.tar.zst", skipped + zstd.compress(plain) + skipped)
    with open("d/holes.apk", "wb") as file:
        hole = struct.pack("<4s5H3I2H", b"PK\3\4", 0, 0, 0, 0x821, 0x221, 0, 0, 0, 0, 99)
        file.write((hole + bytes(99)) * 2)
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("x.so", guilty)
    assert_found("long.tar.zst!x.so", "skip.tar.zst!x.so", "holes.apk!x.so")


def test_a_compressed_library_finds_its_neighbours_and_supplies_nothing():
    lib("d/libb.so")
    needer = lib("liba.so", calling("f"), "d/libb.so", ORIGIN)
    write("d/liba.so.gz", gzip.compress(needer.read_bytes()))
    assert rows(check("resolves: true", "d")) == []
    lib("d/libc1.so", calling("f"), "-Wl,--no-as-needed", "liba.so", ORIGIN)
    assert rows(check("resolves: true", "d")) == ["fail d/libc1.so liba.so"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("libx.so", b"", "empty, but is named like a library"),
        ("x.run", b"exit\n" + NOISE, "passed over under that name"),
        ("x.zip", b"", None),
        ("x.txt", b"text", None),
    ],
    ids=["empty library", "installer", "empty data", "text"],
)
def test_the_name_of_a_hard_link_to_data_counts(name, data, cause):
    lib("t/good.so", defining("g"))
    write("t/a.dat", data)
    Path("t", name).hardlink_to("t/a.dat")
    found = list(causes(check(RULE, tar_of("t.tgz", "t"))).values())
    assert [cause in one for one in found] == ([True] if cause else [])


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
def test_a_tar_archive_with_a_blank_first_header_is_not_an_empty_one(suffix):
    lib("inner/x.so", defining("f"))
    lib("t/good.so", defining("g"))
    whole = tar_of("inner.tar", "inner", "w").read_bytes()
    pack = gzip.compress if suffix == "tar.gz" else bytes
    write(f"t/a.{suffix}", pack(bytes(len(whole))))
    assert not causes(check(RULE, "t"))
    write(f"t/a.{suffix}", pack(bytes(512) + whole[512:]))
    assert "first header is blank" in " ".join(causes(check(RULE, "t")).values())
