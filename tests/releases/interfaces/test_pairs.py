"""Each break fails and each harmless change passes, and a real client confirms which is which.

The pairs are built once, so the checks that need all of them are one test.
"""

import os
from pathlib import Path

import pytest

from tests.fixtures import pairs
from tests.fixtures.pairs import PAIRS
from tests.fixtures.workspace import program, run

STRIDE = 1 if os.environ.get("BINAUDIT_TEST_ALL_PAIRS") else 20
IN_EVERY_SAMPLE = "diamond_gains_method"  # compilers differ most on virtual bases
# Their verdicts depend on which definitions the compiler writes.
OMITTED = [pair for pair in PAIRS if pair.name.startswith("omitted_")]


def sample(start, flags=""):
    """Each test starts elsewhere, so that together they reach more of the pairs."""
    chosen = [
        pair
        for number, pair in enumerate(PAIRS)
        if (number - start) % STRIDE == 0 or pair.name == IN_EVERY_SAMPLE
    ]
    chosen = [pair for pair in chosen if pair not in OMITTED]
    if "-flto" in flags:  # it drops functions that only assembly names
        chosen = [pair for pair in chosen if ".symver" not in pair.fields.get("source", "")]
        # It also exports the typeinfo of a class without a virtual table as a global.
        chosen = [pair for pair in chosen if pair.name != "virtual_base_renamed"]
    pairs.for_each(chosen, pairs.write_sources)
    return chosen


def named(*names):
    chosen = [pair for pair in PAIRS if pair.name in names]
    assert len(chosen) == len(names)
    pairs.for_each(chosen, pairs.write_sources)
    return chosen


def describe(found):
    return " ".join(f"{one.subject} {one.detail}" for one in found)


def expected_verdict(pair):
    if "doubt" in pair.fields:
        return "unknown"
    return "fail" if pair.breaks else "pass"


def wrong_verdicts(chosen, found):
    return {
        pair.name: describe(found[pair.library]) or "no finding"
        for pair in chosen
        if pairs.verdict(found[pair.library]) != expected_verdict(pair)
    }


def test_names_are_unique():
    assert len({pair.name for pair in PAIRS}) == len(PAIRS)


@pytest.mark.slow
def test_every_pair():
    pairs.build_releases()
    noticed = pairs.for_each(PAIRS, pairs.client_notices)
    mislabelled = [
        pair.name for pair, seen in zip(PAIRS, noticed, strict=True) if seen != pair.breaks
    ]
    assert mislabelled == []

    found = pairs.findings("new", "old")
    assert wrong_verdicts(PAIRS, found) == {}
    said = {pair.name: describe(found[pair.library]) for pair in PAIRS}
    unexplained = {
        one.name: said[one.name] for one in PAIRS if one.text("says") not in said[one.name]
    }
    assert unexplained == {}


@pytest.mark.parametrize(
    ("start", "family", "flags"),
    [(0, "clang", "-O2 -fstandalone-debug"), (1, "gcc", "-O0"), (2, "gcc", "-O3 -flto")],
)
@pytest.mark.slow
def test_another_build_of_the_same_source_passes(start, family, flags):
    chosen = sample(start, flags)
    pairs.build(chosen, "new", "usual")
    pairs.build(chosen, "new", "other", *flags.split(), family=family)
    for new, old in [("other", "usual"), ("usual", "other")]:
        found = pairs.findings(new, old)
        assert {
            name: describe(one) for name, one in found.items() if pairs.verdict(one) != "pass"
        } == {}


@pytest.mark.parametrize(
    ("start", "family", "flags"),
    [
        (3, "clang", "-fstandalone-debug"),
        (4, "clang", "-fstandalone-debug -gdwarf-4"),
        (5, "clang", "-fstandalone-debug -fdebug-types-section"),
        (6, "gcc", "-gdwarf-4"),
        (7, "gcc", "-fdebug-types-section"),
        (8, "gcc", "-gdwarf-4 -fdebug-types-section"),
        (9, "gcc", "-flto"),
    ],
)
@pytest.mark.slow
def test_verdicts_hold_in_other_builds(start, family, flags):
    chosen = sample(start, flags)
    for side in pairs.SIDES:
        pairs.build(chosen, side, side, *flags.split(), family=family)
    assert wrong_verdicts(chosen, pairs.findings("new", "old")) == {}


@pytest.mark.parametrize(
    ("family", "flags", "is_whole"),
    [
        ("gcc", "-O0", False),
        ("gcc", "-femit-class-debug-always", True),
        ("clang", "-O1", False),
        ("clang", "-fstandalone-debug -grecord-command-line", True),
    ],
)
@pytest.mark.slow
def test_no_break_passes_when_a_class_is_left_out(family, flags, is_whole):
    """The flag that a finding names makes a failure of the doubt."""
    chosen = named(
        *(pair.name for pair in OMITTED),
        *("vector_element_grows", "container_argument_changes", "vector_element_member_renamed"),
    )
    for side in pairs.SIDES:
        pairs.build(chosen, side, side, *flags.split(), family=family)
    found = pairs.findings("new", "old")
    allowed = {True: ["fail"] if is_whole else ["fail", "unknown"], False: ["pass"]}
    assert {
        pair.name: describe(found[pair.library])
        for pair in chosen
        if pairs.verdict(found[pair.library]) not in allowed[pair.breaks]
    } == {}


@pytest.mark.parametrize("flag", ["-femit-struct-debug-reduced", "-femit-struct-debug-baseonly"])
def test_a_struct_that_a_flag_leaves_out_is_unknown(flag):
    (pair,) = chosen = named("class_in_namespace_changes")
    for side in pairs.SIDES:
        pairs.build(chosen, side, side, flag)
    found = pairs.findings("new", "old")[pair.library]
    assert pairs.verdict(found) == "unknown"
    assert "without -femit-struct-debug" in describe(found)


@pytest.mark.slow
def test_verdicts_hold_after_dwz():
    # dwz may refuse Clang's DWARF 5.
    chosen = [pair for pair in sample(10) if "clang" not in pair.text("only")]
    for side in pairs.SIDES:
        libraries = pairs.build(chosen, side, side).iterdir()
        shared = Path(f"debug/{side}.debug").absolute()
        shared.parent.mkdir(exist_ok=True)
        run(program("dwz"), "-m", shared, *libraries)
    assert wrong_verdicts(chosen, pairs.findings("new", "old", debug=["debug"])) == {}


@pytest.mark.slow
def test_verdicts_hold_with_separate_debug_files():
    chosen = sample(11)
    Path("debug").mkdir()
    for side in pairs.SIDES:
        for library in pairs.build(chosen, side, side, "-Wl,--build-id").iterdir():
            run("objcopy", "--only-keep-debug", library, f"debug/{side}-{library.name}.debug")
            run("strip", library)
    assert wrong_verdicts(chosen, pairs.findings("new", "old", debug=["debug"])) == {}
    assert "pass" not in map(pairs.verdict, pairs.findings("new", "old").values())
