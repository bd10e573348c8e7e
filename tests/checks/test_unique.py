"""`unique`."""

import shutil

from tests.fixtures.workspace import (
    FUNCTION,
    check,
    lib,
    rows,
)


def test_unique():
    rule = "unique: {libraries: libgomp, exports: 'cpuinfo_*'}"
    lib("d/a.so", "int cpuinfo_init;", lib("d/libgomp-aaaa1111.so.1"))
    shutil.copytree("d", "copy")
    shutil.move("copy", "d/copy")
    assert rows(check(rule, "d")) == []
    lib("d/b.so", "int cpuinfo_init;", lib("sdk/libgomp.so.1"))
    assert rows(check(rule, "d")) == ["fail d cpuinfo_init", "fail d libgomp"]


def test_a_condition_on_a_bundle_check_holds_if_it_does_in_any_file():
    lib("gpu/a.so", FUNCTION, lib("sdk/libnccl.so.2"))
    lib("gpu/b.so")
    lib("cpu/a.so")
    assert rows(check("when: {needed: libnccl}, bundled: {require: libnccl}", "gpu", "cpu")) == [
        "fail gpu libnccl"
    ]
    assert rows(check("unless: {needed: libnccl}, bundled: {require: libnccl}", "gpu", "cpu")) == [
        "fail cpu libnccl"
    ]
