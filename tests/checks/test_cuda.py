"""Copies of a runtime, and major versions and debug code."""

import os
import shutil
import struct
import sys

import pytest

from tests.fixtures.devices import embedding, fat_binary
from tests.fixtures.workspace import (
    FUNCTION,
    MAIN,
    audit,
    broken_rules,
    check,
    cli,
    exe,
    lib,
    program,
    rows,
    run,
    subjects,
    write,
)

ORIGIN = "-Wl,-rpath,$ORIGIN"


def needing(path, *names):
    return lib(path, FUNCTION, *(lib(f"sdk/{name}") for name in names))


@pytest.mark.slow
def test_a_dotted_hash_does_not_hide_a_library():
    lib("d/b.so", FUNCTION, lib("d/libcudart.faf08d9a.so.13"))
    for pattern in ("libcudart", "libcudart.so.13", "libcudart.faf08d9a"):
        assert subjects(check(f"needed: {{deny: {pattern}}}", "d")) == ["libcudart.faf08d9a.so.13"]
    assert len(rows(check("bundled: {deny: libcudart}", "d"))) == 1
    needing("d/a.so", "libcudart.so.13")
    assert subjects(audit("cuda", "d")) == ["libcudart"]


@pytest.mark.slow
def test_a_dotted_hash_may_change_under_a_first_policy_and_a_fingerprint():
    for build, name in (("1/d", "libz.aaaa1111.so.1"), ("2/d", "libz.bbbb2222.so.1")):
        lib(f"{build}/b.so", FUNCTION, lib(f"{build}/{name}", embedding(fat_binary("sm_86"))))
    write("first.yaml", cli("init", "1/d", status=0).stdout)
    cli("check", "-p", "first.yaml", "2/d", status=0)
    old, new = (check("needed: {deny: libz}", build).findings[0] for build in ("1/d", "2/d"))
    assert old.fingerprint == new.fingerprint


COUNT_LOADED = """import ctypes, sys
for path in sys.argv[1:]: ctypes.CDLL(path)
print(len({line.split()[-1] for line in open('/proc/self/maps') if 'libone' in line}))"""


@pytest.mark.parametrize(
    ("second", "make", "loads"),
    [
        ("libone-aaaa1111.so.1", shutil.copy, 2),
        ("libone.so.2", shutil.copy, 2),
        ("libone.so.2", lambda _, link: os.symlink("libone.so.1", link), 1),
    ],
)
def test_the_same_bytes_under_two_names_load_twice(second, make, loads):
    lib("d/a.so", FUNCTION, lib("d/libone.so.1"), ORIGIN)
    lib("d/b.so", FUNCTION, lib(f"sdk/{second}"), ORIGIN)
    make("d/libone.so.1", f"d/{second}")
    assert int(run(sys.executable, "-c", COUNT_LOADED, "d/a.so", "d/b.so").stdout) == loads
    assert len(rows(check("unique: {libraries: libone}", "d"))) == loads - 1


def test_links_that_a_wheel_turned_into_copies_are_one_library():
    lib("d/a.so", FUNCTION, lib("d/libone.so.1"))
    for name in ("libone.so", "libone.so.1.2", "libone-1.2.so"):
        shutil.copy("d/libone.so.1", f"d/{name}")
    assert rows(check("unique: {libraries: libone}", "d")) == []


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("libcufft.so.12", []),
        ("libcusparse.so.12", []),
        ("libcurand.so.10", []),
        ("libcublas.so.12", ["fail d CUDA 12 and 13"]),
        ("libcufft.so.11", ["fail d CUDA 12 and 13"]),
        ("libcufft.so.99", ["unknown d version"]),
    ],
)
def test_a_soname_tells_its_toolkit(other, expected):
    needing("d/a.so", "libcudart.so.13", other)
    assert rows(audit("cuda", "d")) == expected


@pytest.mark.parametrize(
    ("first", "second", "are_alternatives"),
    [
        ("libb_cuda128.so", "libb_cuda130.so", True),
        ("cuda_v12/a.so", "cuda_v13/b.so", True),
        ("ops_cu12.so", "kernels_cu13.so", False),
        ("a.so", "b.so", False),
    ],
)
def test_alternatives_never_share_a_process(first, second, are_alternatives):
    needing(f"d/{first}", "libcudart.so.12")
    needing(f"d/{second}", "libcudart.so.13")
    both = {"cuda-one-runtime", "cuda-one-major"}
    assert broken_rules(audit("cuda", "d")) == (set() if are_alternatives else both)
    needing("d/common.so", "libcudart.so.12")
    assert broken_rules(audit("cuda", "d")) == both


def test_each_program_is_a_process():
    exe("d/old", MAIN, lib("sdk/libcudart.so.12"))
    exe("d/new", MAIN, lib("sdk/libcudart.so.13"))
    assert rows(audit("cuda", "d")) == []
    exe("d/both", MAIN, "sdk/libcudart.so.13", needing("d/libx.so", "libcublas.so.12"))
    assert subjects(audit("cuda", "d")) == ["CUDA 12 and 13"]


@pytest.mark.slow
def test_a_stripped_static_runtime_and_debug_code_from_nvcc():
    source = write("k.cu", "__global__ void k(int *p) { *p = 1; }")
    os.mkdir("d")
    run(program("nvcc"), "-shared", "-Xcompiler", "-fPIC,-s", "-G", source, "-o", "d/k.so")
    major = int(run(program("nvcc"), "--version").stdout.split("release ")[1].split(".")[0])
    needing("d/a.so", f"libcublas.so.{major}")
    assert subjects(audit("cuda", "d")) == ["-G"]
    needing("d/a.so", f"libcublas.so.{major - 1}")
    assert subjects(check("cuda: {one_major: true}", "d")) == [f"CUDA {major - 1} and {major}"]


def test_debug_code_and_code_that_cannot_be_read():
    debug = bytearray(fat_binary("sm_86"))
    struct.pack_into("<Q", debug, 16 + 40, 0x2)
    lib("d/debug.so", embedding(bytes(debug)))
    lib("d/release.so", embedding(fat_binary("sm_86")))
    lib("d/strange.so", embedding(b"not a fat binary"))
    assert rows(audit("cuda", "d")) == ["fail d/debug.so -G", "unknown d/strange.so -G"]
    as_data = lib("data.so", embedding(bytes(debug), section=".rodata"))
    ptx = write("k.ptx", ".version 8.7\n.target sm_90, debug\n.address_size 64\n")
    assert subjects(audit("cuda", as_data, ptx)) == ["-G", "-G"]
