"""Every check has a page in the one form. test_pages.py proves its output and its option table."""

import re

import pytest
import yaml

from binaudit.checks.hardening.features import FEATURES
from binaudit.checks.registry import CHECKS
from tests.fixtures.workspace import REPOSITORY
from tests.manual.generated import OPERATORS, is_list
from tests.manual.pages import BLOCK, COMMAND

FOLDER = REPOSITORY / "docs/reference/checks"
FORM = ["Options", "Example", "Cure", "What it cannot see"]


def sections(name):
    """The text under each heading of the first two levels."""
    text = (FOLDER / f"{name}.md").read_text()
    _, *parts = re.split(r"(?m)(?:\A#|^##) (.*)\n", text)
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def first_column(table):
    return sorted(re.findall(r"(?m)^\| `(\w+)` \|", table))


def test_there_is_one_page_for_each_check():
    assert {page.stem for page in FOLDER.iterdir()} == {*CHECKS, "index", "lists"}


def test_the_index_has_each_check_once_and_marks_the_lists():
    rows = re.findall(r"\| \[`(\w+)`\]\(\1\.md\) \| (yes )?\|", sections("index")["Checks"])
    listed = [(key, bool(mark)) for key, mark in rows]
    assert sorted(listed) == sorted((key, is_list(check)) for key, check in CHECKS.items())


@pytest.mark.parametrize("key", CHECKS)
def test_a_page_has_the_form(key):
    page = sections(key)
    assert list(page)[:5] == [f"`{key}`", *FORM]
    assert all(page.values())
    assert page[f"`{key}`"].startswith("Fails ")
    assert page["Options"].startswith("<!-- generated: options -->\n")


@pytest.mark.parametrize("key", CHECKS)
def test_the_example_fails_with_a_finding_of_that_check(key):
    blocks = dict(BLOCK.findall(sections(key)["Example"]))
    (rule,) = yaml.safe_load(blocks["yaml"])["rules"]
    command, output = COMMAND.findall(blocks["console"])[-1]
    assert set(rule) == {"id", key}
    assert command.startswith("binaudit check ")
    assert f"\nerror[{rule['id']}]: " in f"\n{output}"
    assert output.splitlines()[-1].startswith("FAILED: ")


def test_each_operator_has_its_row():
    assert first_column(sections("lists")["Operators"]) == sorted(OPERATORS)


def test_each_hardening_feature_has_its_row():
    assert first_column(sections("hardening")["Features"]) == sorted(FEATURES)
