"""The kinds of change that a pair of one machine and one C library cannot show."""

from pathlib import Path

import pytest

from tests.fixtures import pairs
from tests.fixtures.workspace import compiler, exe, lib, program, run, write


def verdict():
    return pairs.verdict(pairs.findings("new", "old")["a.so"])


@pytest.mark.parametrize(
    ("header", "members", "expected"),
    [
        ("bits/locks.h", "unsigned size[2], unused_1, unused_2;", "pass"),
        ("bits/locks.h", "unsigned size[6];", "fail"),
        ("bits/locks.h", "unsigned long long wide[2];", "fail"),
        ("mine.h", "unsigned size[2], unused_1, unused_2;", "fail"),
    ],
)
def test_a_type_of_the_system_counts_by_size_and_alignment(header, members, expected):
    source = f"#include <{header}>\nstruct queue {{ lock_t lock; }} queue;"
    for side, inside in [("old", "unsigned refs[2], size[2];"), ("new", members)]:
        write(f"{side}-root/usr/include/{header}", f"typedef struct {{ {inside} }} lock_t;")
        lib(f"{side}/a.so", source, "-g", f"-isystem{Path(side).absolute()}-root/usr/include")
    assert verdict() == expected


def test_an_enumeration_that_is_only_declared_is_unknown():
    for number, side in enumerate(pairs.SIDES):
        source = f"enum class Mode : int; bool f(Mode m) {{ return int(m) == {number}; }}"
        lib(f"{side}/a.so", source, "-g", language="c++")
    assert verdict() == "unknown"


def test_a_class_of_another_library_is_not_in_doubt():
    for number, side in enumerate(pairs.SIDES):
        source = "struct Base { Base(); virtual int a(); }; struct Box : Base { Box(); };"
        source += f"Box::Box() {{}} int f(Base *b) {{ return b->a() + {number}; }}"
        lib(f"{side}/a.so", source, "-g", language="c++")
    assert verdict() == "pass"


@pytest.mark.parametrize(
    ("first", "added"),
    [
        ("float a[2]", "float b"),
        ("float a[2]", "int b"),
        ("double a[2]", "float b[4]"),
        ("double a[2]", "two b[2]"),
        ("double a[5]", "long b"),
        ("long a[2]", "double b[2]"),
    ],
)
def test_a_new_member_of_a_union_on_aarch64(first, added):
    """An old client, run under QEMU, is the witness."""
    cc = compiler("aarch64")
    header = "typedef float two __attribute__((vector_size(8))); union u {{ {}; {}; }};"
    client = header.format(first, "") + "int get(union u); int main(void) {"
    client += "volatile int n = 77; union u u = {{1, n}}; return get(u); }"
    statuses = []
    for side, more in [("old", ""), ("new", added)]:
        source = header.format(first, more) + "int get(union u u) { return u.a[1]; }"
        flags = ("-g", "-O1")
        lib(f"{side}/a.so", source, *flags, cc=cc)
        write(f"{side}.c", source)
        exe(f"{side}-client", client, f"{side}.c", "-static", *flags, cc=cc)
        statuses.append(run(program("qemu-aarch64"), f"{side}-client", check=False).returncode)
    assert statuses[0] == 77
    assert verdict() == ("pass" if statuses[1] == 77 else "fail")
