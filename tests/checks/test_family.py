"""`family`."""

from pathlib import Path

import pytest

from tests.fixtures.workspace import FUNCTION, check, lib, rows, subjects

FAMILY = "family: {libraries: [liba, libb]}"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("libother.so", []),
        ("liba.so.9", ["fail d libb"]),
        ("liba.so.9 libb.so.9", []),
        ("liba-1a2b3c4d.so.9.1 libb-12345678.so.9.1", []),
        ("liba.so.9 libb.so.8", ["fail d version"]),
        ("liba-1.2.so libb-1.3.so", ["fail d version"]),
        ("liba-1.2.so.0 libb-1.3.so.0", ["fail d version"]),
        ("liba-1.2.so.0 libb-1.2.so.1", ["fail d version"]),
        ("liba-1.so.2.3 libb-1.2.so.3", ["fail d version"]),
        ("liba-1-1a2b3c4d.2.so.0 libb-1-1a2b3c4d.3.so.0", ["fail d version"]),
        ("liba.so.0=liba-1.2.so.0 libb.so.0=libb-1.3.so.0", ["fail d version"]),
        ("liba-1.2.so.0 libb-1.2.so.0", []),
        ("liba-1.2.so.0.7=liba-1.2.so.0 liba-1.2.so=liba-1.2.so.0 libb-1.2.so.0.7", []),
        ("liba-1.2.so.0 libb.so.0", ["unknown d version"]),
        ("liba.so.9 libb.so.9=libb.so.8", ["fail d version"]),
        ("liba.so.9 renamed.so=libb.so.9", []),
        ("liba.so.9.1=liba.so.9 libb.so.9.10=libb.so.9", ["fail d version"]),
        ("liba.so.9.1=liba.so.9 libb.so.9", ["unknown d version"]),
        ("liba.so.11.8=liba.so.11.0 liba.so.11.0 libb.so.11.8=libb.so.11.0", []),
        ("liba.so libb.so", ["unknown d version"]),
        ("liba.so.9 sub/libb.so.9", ["fail d directory"]),
    ],
)
@pytest.mark.slow
def test_family(files, expected):
    for file in files.split():
        name, _, soname = file.partition("=")
        lib(f"d/{name}", FUNCTION, "-nostdlib", soname=soname)
    assert rows(check(FAMILY, "d")) == expected


def test_same_chooses_what_is_compared():
    lib("d/liba.so")
    lib("d/libb.so")
    assert rows(check("family: {libraries: [liba, libb], same: directory}", "d")) == []


def test_a_dangling_link_is_no_member():
    lib("d/liba.so.9")
    Path("d/libb.so.9").symlink_to("libb.so.9.1")
    assert subjects(check(FAMILY, "d")) == ["libb"]
    assert subjects(check(FAMILY, "d", partial=True)) == []
