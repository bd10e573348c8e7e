"""The `python` check. This Python's own importer is the witness where it can be."""

import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    MACHINE,
    calling,
    check,
    defining,
    lib,
    rows,
    run,
    subjects,
    write,
    zip_of,
)

LINUX = f"manylinux_2_41_{MACHINE}"
TRIPLET = f"{MACHINE}-linux-gnu"


def module(path, *imports, name="m", flags=()):
    return lib(f"w/{path}", defining(f"PyInit_{name}") + calling(*imports), *flags)


def judge(tag, purelib="false"):
    write("w/p-1.0.dist-info/WHEEL", f"Root-Is-Purelib: {purelib}\nTag: py3-none-any\n")
    return check("python: true", zip_of(f"p-1.0-{tag}.whl", "w"))


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("cp311-abi3", ["PyErr_GetRaisedException", "_PyLong_New"]),
        ("cp311.cp312-abi3", ["PyErr_GetRaisedException", "_PyLong_New"]),
        ("cp312-abi3", ["_PyLong_New"]),
        ("cp311-cp311", []),
    ],
)
def test_the_stable_abi(tag, expected):
    module("m.abi3.so", "PyLong_FromLong", "PyErr_GetRaisedException", "_PyLong_New")
    assert subjects(judge(f"{tag}-{LINUX}")) == expected


def test_a_library_may_define_names_like_pythons():
    helper = lib("w/libh.so", defining("PyHelper_New") + calling("_PyLong_New"))
    module("m.abi3.so", "PyHelper_New", flags=[helper])
    assert subjects(judge(f"cp311-abi3-{LINUX}")) == ["_PyLong_New"]
    helper.unlink()
    assert [row.split()[::2] for row in rows(judge(f"cp311-abi3-{LINUX}"))] == [
        ["unknown", "PyHelper_New"]
    ]


@pytest.mark.parametrize(
    ("tag", "suffixes", "fails"),
    [
        (f"cp311-cp311-{LINUX}", [f"cpython-312-{TRIPLET}"], True),
        (f"cp311-cp311-{LINUX}", [f"cpython-312-{TRIPLET}", f"cpython-311-{TRIPLET}"], False),
        (f"cp311-cp311-{LINUX}", ["cpython-311-s390x-linux-gnu"], True),
        (f"cp311-cp311-{LINUX}", [f"cpython-311-{MACHINE}-linux-musl"], True),
        (f"cp310-cp310-musllinux_1_2_{MACHINE}", [f"cpython-310-{TRIPLET}"], False),
        (f"cp312-cp312-musllinux_1_2_{MACHINE}", [f"cpython-312-{TRIPLET}"], True),
        (f"cp313-cp313t-{LINUX}", [f"cpython-313t-{TRIPLET}"], False),
        (f"cp313-cp313t-{LINUX}", [f"cpython-313-{TRIPLET}"], True),
        (f"cp37-cp37m-{LINUX}", [f"cpython-37m-{TRIPLET}"], False),
        (f"cp311-abi3-{LINUX}", [f"cpython-311-{TRIPLET}"], True),
        (f"cp311-none-{LINUX}", [f"cpython-311-{TRIPLET}"], False),
        (f"py3-none-{LINUX}", [f"cpython-311-{TRIPLET}"], True),
        (f"py3-none-{LINUX}", ["abi3"], False),
        (f"cp311-abi3-{LINUX}", [f"abi3-{TRIPLET}"], True),
        (f"cp315-abi3-{LINUX}", [f"abi3-{TRIPLET}"], False),
        (f"cp311-abi3-{LINUX}", ["abi3t"], True),
        (f"cp315-abi3.abi3t-{LINUX}", ["abi3t"], False),
        (f"cp315-abi3.abi3t-{LINUX}", ["abi3"], True),
        (f"cp315-cp315t-{LINUX}", ["abi3"], True),
        (f"cp314-cp314t-{LINUX}", ["abi3"], False),
        (f"pp310-pypy310_pp73-{LINUX}", [f"pypy310-pp73-{TRIPLET}"], False),
        (f"pp311-pypy311_pp73-{LINUX}", [f"pypy310-pp73-{TRIPLET}"], True),
        (f"graalpy311-graalpy242_311_native-{LINUX}", ["graalpy242-311-native-a-linux"], False),
    ],
)
@pytest.mark.slow
def test_suffixes(tag, suffixes, fails):
    for suffix in suffixes:
        module(f"m.{suffix}.so")
    assert subjects(judge(tag)) == (["suffix"] if fails else [])


@pytest.mark.parametrize(
    ("path", "name"), [("m", "m"), ("m", "other"), ("m/__init__", "m"), ("é", "U_9ca")]
)
def test_a_module_exports_its_own_function(path, name):
    hook = f"PyInit{name}" if name.startswith("U_") else f"PyInit_{name}"
    lib(f"w/{path}{EXTENSION_SUFFIXES[0]}", f"void *{hook}(void) {{ return 0; }}")
    script = f"import {Path(path).parts[0]}"
    error = run(sys.executable, "-c", script, cwd="w", check=False).stderr
    expected = ["PyInit_m"] if "does not define module export function" in error else []
    python = f"cp3{sys.version_info.minor}"
    assert subjects(judge(f"{python}-{python}-{LINUX}")) == expected
    assert bool(expected) == (name == "other")


def test_libraries_are_not_modules():
    lib(f"w/for_ctypes.cpython-39-{TRIPLET}.so", FUNCTION)
    module("libcommon.so")
    module("thin.so", name="thin", flags=[module("common.so")])
    assert subjects(judge(f"py3-none-{LINUX}", purelib="false")) == []


def test_purelib():
    lib("w/libc_types.so")
    module("p-1.0.data/platlib/m.so")
    assert subjects(judge(f"cp311-cp311-{LINUX}", purelib="true")) == []
    module("m.so")
    lib("w/p-1.0.data/purelib/liba.so")
    assert subjects(judge(f"cp311-cp311-{LINUX}", purelib="true")) == ["purelib", "purelib"]


def test_a_module_in_no_wheel_is_not_passed():
    assert not check("python: true", module("m.abi3.so")).complete


def test_a_module_that_hides_its_hook():
    lib("w/m.abi3.so", calling("PyModuleDef_Init"))
    lib("w/for_ctypes.abi3.so", calling("PyLong_FromLong"))
    assert subjects(judge(f"cp311-abi3-{LINUX}")) == ["PyInit_m"]


def test_a_debug_file_in_place_of_the_module():
    run("objcopy", "--only-keep-debug", module("debug/m.abi3.so"))
    assert subjects(judge(f"cp311-abi3-{LINUX}")) == ["kind"]
    module("m.abi3.so")
    assert subjects(judge(f"cp311-abi3-{LINUX}")) == []


def test_only_a_new_python_calls_the_export_hook():
    lib("w/m.abi3.so", defining("PyModExport_m"))
    assert subjects(judge(f"cp311-abi3-{LINUX}")) == ["PyInit_m"]
    assert subjects(judge(f"cp315-abi3-{LINUX}")) == []
    lib("w/m.abi3.so", defining("PyModExport_m", "PyInit_m"))
    assert subjects(judge(f"cp311-abi3-{LINUX}")) == []
