"""`bundled`."""

import os

from tests.fixtures.workspace import (
    check,
    exe,
    lib,
    subjects,
)


def test_bundled_by_file_name_link_name_and_soname():
    lib("d/libcuda-984fdb42.so.570.133.07")
    lib("d/libdriver.so", soname="libcuda.so.1")
    os.symlink(lib("d/libother.so").name, "d/libcuda.so")
    os.symlink("/nowhere", "d/libcuda.so.2")
    lib("d/libcudart.so.13")
    exe("d/libcuda.so.3")
    expected = [
        "libcuda-984fdb42.so.570.133.07",
        "libcuda.so",
        "libcuda.so.2",
        "libcuda.so.3",
        "libdriver.so",
    ]
    assert subjects(check("bundled: {deny: libcuda}", "d")) == expected
    rule = "bundled: {require: libcuda.so.2, count: {of: [libother, libcuda.so], max: 1}}"
    assert subjects(check(rule, "d")) == ["libcuda.so.2"]
