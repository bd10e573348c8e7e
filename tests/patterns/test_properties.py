"""What holds for every pattern, tried on generated ones."""

import fnmatch
from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from binaudit.inputs.model import Bundle
from binaudit.model.file_paths import Root
from binaudit.model.items import Item
from binaudit.model.location import InnerPath, Location
from binaudit.patterns import Domain, PatternSet, parse_pattern
from binaudit.patterns.path_index import PathIndex

# The working directory, which is the only fixture, plays no part here.
modest = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def joined(pieces, *, by="", most=4):
    if isinstance(pieces, list):
        pieces = st.sampled_from(pieces)
    return st.lists(pieces, min_size=1, max_size=most).map(by.join)


# Few letters, so that patterns and names often meet.
words = joined(["a", "b", "abc", "."])
globs = joined(["a", "b", "abc", ".", "*", "?", "[ab]", "[!a]", "[a-c]"])
SYMBOLS = [
    Item(name, version=version)
    for name in ("a", "b", "abc", "abca", "b.abc", "_ZN1a1bEv", "_ZN1b1aEv", "_Z1ai", "_ZTVN1a1bE")
    for version in ("", "V1", "V2")
]
ATOMS = ["^", "$", "a", "b", ".*", r"\w+", r"\b", "[^_]", "_ZN1a", "a::", "b::", "@V1", "(a::)?"]
NEGATIONS = ["(?!a::)", "(?!_Z)", "(?!a$)", "(?!.*@V1)", "(?<!a)", r"(?!\Ba)", "(?!^b)"]
branches = joined([*ATOMS, *NEGATIONS, "(_Z|b::)"], most=3)
expressions = joined(branches, by="|", most=2)
symbol_patterns = st.one_of(
    globs,
    words.map("lit:{}".format),
    expressions.map("re:{}".format),
    st.sampled_from(["ns:a", "a::b", "b::*", "a@V1", "*@@V2", "a::*@V1"]),
)
symbol_sets = st.lists(symbol_patterns, max_size=4).map(
    lambda texts: PatternSet.of(texts, Domain.SYMBOL)
)


def matched_by(expression, *, excuses=False):
    pattern = parse_pattern(f"re:{expression}", Domain.SYMBOL, excuses=excuses)
    return {symbol for symbol in SYMBOLS if pattern.matches(symbol)}


@modest
@given(symbol_sets)
def test_a_set_matches_exactly_when_one_of_its_patterns_does(patterns):
    for symbol in SYMBOLS:
        assert patterns.matches(symbol) == any(pattern.matches(symbol) for pattern in patterns)
    unused = [pattern for pattern in patterns if not any(map(pattern.matches, SYMBOLS))]
    assert patterns.unmatched(SYMBOLS) == unused


@modest
@given(st.text(min_size=1).filter(lambda text: not text.startswith(":")), st.text(min_size=1))
def test_a_literal_matches_its_text_and_no_other(text, more):
    pattern = parse_pattern(f"lit:{text}", Domain.PLAIN)
    assert pattern.matches(Item(text))
    assert not pattern.matches(Item(text + more))
    assert not pattern.matches(Item(more + text))


@modest
@given(globs, st.lists(words, min_size=5))
def test_globs_agree_with_fnmatch(glob, names):
    patterns = PatternSet.of([glob], Domain.PLAIN)
    for name in names:
        assert patterns.matches_name(name) == fnmatch.fnmatchcase(name, glob)


def components_match(globs, names):
    if not globs or not names:
        return not globs and not names
    if globs[0] != "**":
        return fnmatch.fnmatchcase(names[0], globs[0]) and components_match(globs[1:], names[1:])
    if len(globs) == 1:
        return True
    return any(components_match(globs[1:], names[skipped:]) for skipped in range(len(names)))


@modest
@given(
    st.lists(st.sampled_from(["a", "b", "*", "a*", "?", "[!a]", "**"]), min_size=1, max_size=4),
    st.booleans(),
    st.lists(joined(["a", "b", "ab", ".a"], by="/"), min_size=8),
)
def test_path_globs_agree_with_matching_component_by_component(components, anchored, paths):
    glob = "/" * anchored + "/".join(components)
    from_root = components if anchored else ["**", *components]
    patterns = PatternSet.of([glob], Domain.CONTENTS)
    bundle = Bundle(location=Location("t"), form="archive", base_name="t", root=Root())
    for path in paths:
        expected = components_match(from_root, path.split("/"))
        assert patterns.matches_name(path) == expected
        nested = InnerPath(tuple(path.split("/", 1)))
        assert patterns.matches(bundle.item_at(nested, Location("t", nested.layers))) == expected


@modest
@given(st.lists(st.one_of(globs.map("abc{}".format), globs.map("{}abc".format), symbol_patterns)))
def test_fragments_hide_no_match(texts):
    for count in range(1, len(texts) + 1):
        patterns = PatternSet.of(texts[:count], Domain.SYMBOL)
        if patterns.fragments is None:
            return
        for symbol in filter(patterns.matches, SYMBOLS):
            assert any(fragment in symbol.name for fragment in patterns.fragments)


@modest
@given(symbol_sets, st.sampled_from(["ba", "aab", "b_abc", "a_ZN1a1bEv"]))
def test_the_quick_test_hides_no_tail(patterns, name):
    tails = [start for start in range(len(name)) if patterns.matches_name(name[start:])]
    assert patterns.matching_tails(name) == tails


@modest
@given(expressions, expressions, st.sampled_from(["{}|{}", "{1}|{0}", "(?:{}|{})", "(({})|{})"]))
def test_a_wider_expression_matches_no_less(narrow, more, layout):
    assert matched_by(narrow) <= matched_by(layout.format(narrow, more))


@modest
@given(expressions)
def test_an_expression_excuses_no_more_than_it_would_deny(expression):
    assert matched_by(expression, excuses=True) <= matched_by(expression)


@settings(modest, max_examples=300)
@given(
    st.sampled_from(["", "re:", "lit:", "ns:"]),
    st.one_of(st.text(), joined([*"()[]{}|\\^$*?+!#@/,-a \n", "::", "(?", "(?x)"], most=8)),
    st.sampled_from(Domain),
)
def test_any_text_gives_a_pattern_or_a_value_error(prefix, body, domain):
    with suppress(ValueError):
        assert parse_pattern(prefix + body, domain).text == prefix + body


path_patterns = st.builds(
    "{}{}".format,
    st.sampled_from(["", "/", "./", "lit:", "t!"]),
    joined(["a", "b", "ab", ".so", "/", "!", "*", "?", "**/", "[ab]"], most=5),
)


@modest
@given(st.lists(path_patterns, max_size=8), st.booleans())
def test_the_index_of_paths_hides_no_match(texts, excuses):
    lists = [PatternSet.of([text], Domain.FILES, excuses=excuses) for text in texts]
    index = PathIndex(lists)
    bundle = Bundle(location=Location("t"), form="archive", base_name="t", root=Root())
    for path in ("a", "ab", "a/b", "b/ab/a", "a!b", "a.so", "a/b.so.1", "b!ab.so"):
        inner = InnerPath(tuple(path.split("!")))
        item = bundle.item_at(inner, Location("t", inner.layers))
        matching = {at for at, patterns in enumerate(lists) if patterns.matches(item)}
        assert matching <= set().union(*index.likely([item]))
