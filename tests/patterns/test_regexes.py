"""Regular expressions whose branches speak of different spellings."""

import pytest

from binaudit.model.items import Item
from binaudit.patterns import Domain, PatternSet
from tests.fixtures.workspace import audit, check, defining, lib, subjects

LLVM, BOOST, DETAIL = "_ZN4llvm1fEv", "_ZN5boost1gEv", "_ZN5boost6detail1hEv"
SYMBOLS = {
    "llvm": Item(LLVM, version="LLVM_18"),
    "boost": Item(BOOST),
    "detail": Item(DETAIL),
    "puts": Item("puts"),
    "old": Item("memcpy", version="V1"),
    "new": Item("memcpy", version="V2"),
}


def matched(expression, *, excuses):
    patterns = PatternSet.of([f"re:{expression}"], Domain.SYMBOL, excuses=excuses)
    return " ".join(name for name, symbol in SYMBOLS.items() if patterns.matches(symbol))


@pytest.mark.parametrize("excuses", [False, True])
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("^_ZN4llvm|^boost::g", "llvm boost"),
        ("^(_ZN4llvm|boost::g)", "llvm boost"),
        ("^(boost::)?_ZN4llvm", "llvm"),
        ("^(llvm|boost::g)", "llvm boost"),
        ("(?i)^_ZN4LLVM|^BOOST::g", "llvm boost"),
        ("(?x) ^_ZN4llvm # not (this | \n | ^boost::g", "llvm boost"),
        (r"^(boost)::g|^_ZN4(l)\2vm", "llvm boost"),
        (r"[|(]\||^_ZN4llvm|^boost::g", "llvm boost"),
        ("^_ZN4llvm.*@LLVM_18|^boost::g|^puts$", "llvm boost puts"),
        ("^llvm::.*@LLVM_18|^memcpy@V1", "llvm old"),
        ("^(?!llvm::)", "boost detail puts old new"),
        ("^(?!llvm::|boost::)", "puts old new"),
        ("^(_ZN4llvm|boost::(?!detail))", "llvm boost"),
        ("^(?!_Z)p|^llvm::", "llvm puts"),
        ("^(?!_Z)|^llvm::", "llvm puts old new"),
        ("^memcpy(?!@V1)", "new"),
        ("^(?!memcpy@V1)", "llvm boost detail puts new"),
        ("^(?!memcpy$)|^memcpy@V1", "llvm boost detail puts old"),
    ],
)
def test_each_branch_sees_its_spelling(expression, expected, excuses):
    assert matched(expression, excuses=excuses) == expected


@pytest.mark.parametrize(
    "expression", [r"^llvm::|^\w+$", r"^(llvm::|\w+$)", r"^(_ZN4llvm|x::|\w+$)"]
)
def test_a_branch_that_fits_every_mangled_name_denies_them_but_excuses_none(expression):
    assert matched(expression, excuses=False) == " ".join(SYMBOLS)
    assert matched(expression, excuses=True) == "llvm puts old new"


def test_a_scope_in_a_waiver_keeps_the_other_spellings_of_a_subject():
    patterns = PatternSet.of([r"re:^libgomp$|^boost::g|^_ZN4llvm"], Domain.ANY, excuses=True)
    names = ["libgomp.so.1", BOOST, LLVM, DETAIL]
    assert [name for name in names if patterns.matches_name(name)] == names[:3]


def test_in_a_library():
    lib("a.so", defining(LLVM, BOOST, "plain"))
    assert subjects(check("exports: {deny: 're:^_ZN4llvm|^boost::'}", "a.so")) == [LLVM, BOOST]
    assert subjects(check("exports: {allow: 're:^_ZN4llvm|^boost::'}", "a.so")) == ["plain"]


@pytest.mark.parametrize(
    "options", ["allow: PATTERN", "exactly: PATTERN", "deny: '*', except: PATTERN"]
)
def test_an_excuse_for_c_names_covers_no_mangled_name(options):
    lib("a.so", defining(LLVM, BOOST, "plain"))
    options = options.replace("PATTERN", r"'re:^boost::|^\w+$'")
    assert subjects(check(f"exports: {{{options}}}", "a.so")) == [LLVM]


def test_a_waiver_for_c_names_covers_no_mangled_name():
    lib("a.so", defining(LLVM, BOOST, "plain"))
    policy = r"""
    rules: [{id: r, exports: {deny: '*'}}]
    waivers: [{rule: r, reason: known, subject: 're:^boost::|^\w+$'}]"""
    findings = audit(policy, "a.so").findings
    assert [finding.subject for finding in findings if not finding.excuse] == [LLVM]


@pytest.mark.parametrize(
    "expression",
    [r"(?<!(_))cuPeer", r"(?!\Bc)cuPeer", r"(?!(?!^))cuPeer", r"^[x^c]uPeer", r"(?<![_(])cuPeer"],
)
def test_a_tail_is_found_whatever_comes_before_it(expression):
    patterns = PatternSet.of([f"re:{expression}"], Domain.SYMBOL)
    assert patterns.matching_tails("my_cuPeer") == [3]
