"""Each verdict is held against the real loader, where this machine's can give one."""

import struct
import sys

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    calling,
    check,
    compiler,
    lib,
    poke,
    program,
    run,
    subjects,
    versioned_lib,
)


def loads(path):
    script = f"import ctypes; ctypes.CDLL('./{path}')"
    return run(sys.executable, "-c", script, check=False).returncode == 0


@pytest.mark.parametrize("which", [0, -1])
def test_a_segment_whose_offset_and_address_disagree(which):
    data = lib("a.so").read_bytes()
    assert loads("a.so") and subjects(check("loadable: true", "a.so")) == []
    rows = [at for at in range(64, 64 + 56 * data[56], 56) if data[at : at + 4] == b"\1\0\0\0"]
    offset_field = rows[which] + 8
    (offset,) = struct.unpack_from("<Q", data, offset_field)
    poke("a.so", offset_field, struct.pack("<Q", offset + 16))
    assert not loads("a.so") and subjects(check("loadable: true", "a.so")) == ["alignment"]


def test_a_version_needed_from_a_library_that_is_not():
    lib("a.so", calling("g"), versioned_lib("libb.so", {"B_1": ["g"]}), "-Wl,-rpath,$ORIGIN")
    assert loads("a.so")
    run(program("patchelf"), "--remove-needed", "libb.so", "a.so")
    assert not loads("a.so") and subjects(check("loadable: true", "a.so")) == ["version_needs"]


def test_page_sizes():
    paths = [
        lib(f"{size}.so", FUNCTION, f"-Wl,-z,max-page-size={size}") for size in (4096, 16384, 65536)
    ]
    failing = [
        [f.file for f in check(f"loadable: {{page_size: {size}}}", *paths).findings]
        for size in ("16KiB", "64KiB")
    ]
    assert failing == [["4096.so"], ["16384.so", "4096.so"]]


def test_isa_level():
    lib("a.so", FUNCTION, "-Wl,-z,x86-64-v3", cc=compiler("x86_64"))
    assert subjects(check("loadable: {max_isa: x86-64-v2}", "a.so")) == ["isa"]
    assert subjects(check("loadable: {max_isa: x86-64-v3}", "a.so")) == []


@pytest.mark.parametrize("machine", ["x86_64", "aarch64", "i686", "s390x"])
def test_static_tls(machine):
    own = "__thread char b[65536]; char *g(void) { return b; }"
    theirs = """extern __thread int e __attribute__((tls_model("initial-exec")));
        int h(void) { return e; }"""
    cc = compiler(machine)
    lib("ie.so", own, "-ftls-model=initial-exec", cc=cc)
    lib("gd.so", own, cc=cc)
    lib("other.so", own + theirs, cc=cc)
    rule = "loadable: {max_static_tls: 1KiB}"
    assert subjects(check(rule, "ie.so")) == ["static_tls"]
    assert subjects(check(rule, "gd.so", "other.so")) == []
    if cc == "gcc":  # built for this machine
        assert loads("gd.so") and not loads("ie.so")
