"""No command prints a name that a CI runner would obey."""

import re

import pytest

from tests.fixtures.workspace import cli, lib, write

NAMES = ["::error::x", "##[error]x", "##vso[task.complete]x", "y\n::error::x"]
COMMAND = re.compile(r"(?m)^\s*::|##(?:vso)?\[")


@pytest.fixture(autouse=True)
def builds(workspace):
    lib("old/plain.so")
    for number, name in enumerate(NAMES):
        needed = lib(f"elsewhere/{number}.so", soname=name)
        built = lib(f"new/{name}.so", f"int {'s' * len(name)};", "-Wl,--no-as-needed", str(needed))
        write(built, built.read_bytes().replace(b"s" * len(name), name.encode()))


@pytest.mark.parametrize(
    "command", ["diff -v old new", "diff -v -f markdown old new", "inspect -v new", "tree new"]
)
@pytest.mark.slow
def test_names_are_escaped(command):
    done = cli(*command.split(), status=0)
    assert "task" in done.stdout and not COMMAND.search(done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("command", "use"), [("init", ["-p"]), ("snapshot", ["-p", "p.yaml", "--against"])]
)
@pytest.mark.slow
def test_escaped_names_read_back_as_they_were(command, use):
    done = cli(command, "new", status=0)
    assert "task" in done.stdout and not COMMAND.search(done.stdout + done.stderr)
    write("p.yaml", "rules: [{id: r, compatible: {types: false}}]")
    cli("check", "new", *use, write("saved.yml", done.stdout), status=0)
