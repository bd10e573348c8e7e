"""Every output that the manual shows is what its command prints."""

import re

import pytest

from tests.fixtures.workspace import write
from tests.manual import pages
from tests.manual.generated import with_generated_parts
from tests.manual.pages import BLOCK, PAGES, name_of, run_examples, to_show, with_outputs

STALE = "`make manual` rewrites the page"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
@pytest.mark.slow
def test_outputs_are_real(page):
    text = page.read_text()
    assert text == with_outputs(text, run_examples(page)), STALE


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_generated_parts_are_current(page):
    text = page.read_text()
    assert text == with_generated_parts(text, page), STALE


def test_every_set_up_script_has_its_page():
    used = {script for page in PAGES for script in pages.set_up_scripts(page)}
    assert set(pages.SETUP.rglob("*.sh")) == used


@pytest.mark.parametrize(
    ("shown", "output", "expected"),
    [
        ("", "a\n", "a\n"),
        ("a\n", "", ""),
        ("a\n", "a\nb\n", "a\nb\n"),
        ("a\n...\nd\n", "a\nb\nc\nd\n", "a\n...\nd\n"),
        ("a\n...\nd\n", "a\nb\n", "a\nb\n"),
        ("took ... s\n", "took 1 s\nand 2 s\n", "took ... s\nand 2 s\n"),
        ("a.c\n", "abc\n", "abc\n"),
    ],
)
def test_dots_are_kept_while_they_match(shown, output, expected):
    assert to_show(shown, output) == expected


def test_a_page_is_one_shell_session(workspace, monkeypatch):
    monkeypatch.setattr(pages, "REPOSITORY", workspace)
    text = (
        "```c\n// src/a.c\nchar a = 'a';\n```\n"
        "```console\n$ cd src\n$ cat \\\n    a.c\n// src/a.c\nchar a = 'a';\n```\n"
        "```console\n$ pwd >&2; false\n/home/me/project/src\n$ echo $?\n1\n```\n"
    )
    stale = re.sub(r"(?m)^(1|/home.*)$", "stale", text)
    assert with_outputs(stale, run_examples(write(workspace / "page.md", stale))) == text


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_example_escapes(page):
    """An indented block, or a prompt in another kind of block, would not be run."""
    text = page.read_text()
    consoles = [block for language, block in BLOCK.findall(text) if language == "console"]
    assert all(block.startswith("$ ") for block in consoles)
    rest = BLOCK.sub(lambda block: "" if block["language"] == "console" else block[0], text)
    assert re.findall(r"(?m)^[ >]*(?:\$ .*|[`~]{3,} *(?:console|shell-session))", rest) == []
