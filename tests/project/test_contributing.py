"""The worked examples of CONTRIBUTING.md, carried out on a copy of the source."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.fixtures.workspace import REPOSITORY, run, write

PAGE = (REPOSITORY / "CONTRIBUTING.md").read_text()


def blocks(heading, language):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", section)


def add_file(block):
    """The block's first line is a comment that names the file."""
    comment, _, code = block.partition("\n")
    return write(comment.removeprefix("# "), code)


def apply_diff(block):
    """The block is a unified diff without line numbers."""
    header, _, body = block.partition("\n")
    path = Path(header.removeprefix("--- "))
    text = path.read_text()
    for hunk in body.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        before = "".join(line[1:] for line in lines if not line.startswith("+"))
        after = "".join(line[1:] for line in lines if not line.startswith("-"))
        assert text.count(before) == 1, f"{path} must hold this once:\n{before}"
        text = text.replace(before, after)
    path.write_text(text)


def carry_out(heading):
    """Adds the section's code and test, and runs that test."""
    for directory in ("src", "policies", "tests/fixtures"):
        shutil.copytree(REPOSITORY / directory, directory)
    for file in ("pyproject.toml", "tests/__init__.py", "tests/conftest.py"):
        shutil.copy(REPOSITORY / file, file)
    _, test = map(add_file, blocks(heading, "python"))
    (diff,) = blocks(heading, "diff")
    apply_diff(diff)
    environment = os.environ | {"PYTHONPATH": os.path.abspath("src")}
    assert "1 passed" in run(sys.executable, "-m", "pytest", test, env=environment).stdout


@pytest.mark.slow
def test_adding_a_check():
    carry_out("Adding a check")


@pytest.mark.slow
def test_adding_an_input_format():
    carry_out("Adding an input format")
