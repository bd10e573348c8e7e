"""Demangling is bounded, and a name beyond the bound passes no rule that needs it."""

import pytest

from binaudit.errors import InputError
from binaudit.names.mangling import demangle, readable
from tests.fixtures.workspace import causes, check, cli, defining, lib, program, run, write

DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def doubling(depth):
    """f(P<P<...>, P<...>>*), with each level twice in the next."""
    references = "".join(f"S{digit}_E" for digit in DIGITS[: depth - 1])
    return f"_Z1fP1PI{'S_I' * (depth - 1)}iiE{references}"


@pytest.mark.parametrize(
    "name",
    [
        doubling(36),
        f"_Z1fIJ{'i' * 99}EEv{'Dp1PIT_' * 8}{'E' * 8}",
        f"_Z1f{'P' * 3_000_000}i",
    ],
    ids=["references", "packs", "depth"],
)
def test_a_name_that_is_too_large(name):
    with pytest.raises(InputError, match="too large to demangle"):
        demangle(name)
    assert readable(name) == name


def test_a_long_name_is_demangled_also_after_one_that_was_too_large():
    readable(doubling(35))
    expected = run(program("c++filt"), doubling(12)).stdout.strip()
    assert demangle(doubling(12)).replace(" ", "") == expected.replace(" ", "")


@pytest.mark.slow
def test_only_a_rule_that_needs_the_demangled_name_is_stopped():
    lib("a.so", defining(doubling(30)))
    assert "too large to demangle" in causes(check("exports: {deny: '*llvm::*'}", "a.so"))["a.so"]
    assert check("exports: {deny: 'cuda*'}", "a.so").complete
    assert doubling(30) in cli("inspect", "-v", "a.so", status=0).stdout


@pytest.mark.slow
def test_a_finding_shows_such_a_name_raw():
    lib("a.so", defining(doubling(30)))
    write("binaudit.yaml", "rules: [{id: r, exports: {deny: '_Z1f*'}}]")
    assert doubling(30) in cli("check", "-v", "a.so", status=1).stdout
