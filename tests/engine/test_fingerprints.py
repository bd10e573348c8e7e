"""Properties of fingerprints, and the value of one that a directory's name could disturb."""

import os

from hypothesis import given, settings
from hypothesis import strategies as st

from binaudit.model.identity import Fingerprinter, Identity
from binaudit.releases.artifacts import parse_artifact, unversioned_library, unversioned_path
from tests.fixtures.workspace import check, lib

repeatable = settings(derandomize=True, max_examples=150, deadline=None, database=None)
words = st.from_regex(r"[i-u]{2,8}", fullmatch=True)
versions = st.lists(st.integers(0, 999).map(str), min_size=2, max_size=4).map(".".join)
hashes = st.from_regex(r"[0-9a-f]{8}", fullmatch=True)


def fingerprint(archive="", path="a.so", subject="f", machine="x86_64", fingerprinter=None):
    names = (
        parse_artifact(archive).unversioned,
        unversioned_path(path),
        unversioned_library(subject),
    )
    return (fingerprinter or Fingerprinter()).next(Identity("r", "needed", "deny", machine, *names))


def of_release(project, library, version, digest):
    return fingerprint(
        archive=f"{project}-{version}.tar.gz",
        path=f"{project}-{version}/lib/lib{library}.so.{version}",
        subject=f"lib{library}-{digest}.so.{version}",
    )


@repeatable
@given(words, words, st.tuples(versions, hashes), st.tuples(versions, hashes))
def test_it_survives_new_versions_and_hashes(project, library, old, new):
    assert of_release(project, library, *old) == of_release(project, library, *new)


@repeatable
@given(st.lists(words, min_size=2, max_size=2, unique=True), versions, hashes)
def test_it_tells_projects_and_libraries_apart(names, version, digest):
    prints = {of_release(one, other, version, digest) for one in names for other in names}
    assert len(prints) == 4


@repeatable
@given(st.lists(st.tuples(st.text(), st.text(), st.sampled_from(["f", "g"])), max_size=12))
def test_no_two_findings_share_one(findings):
    fingerprinter = Fingerprinter()
    prints = [fingerprint(*finding, fingerprinter=fingerprinter) for finding in findings * 2]
    assert len(set(prints)) == len(prints)


@repeatable
@given(st.binary(), st.binary())
def test_any_bytes_in_a_name_give_plain_text(path, subject):
    text = fingerprint(path=os.fsdecode(path), subject=os.fsdecode(subject))
    assert text.startswith("v1:") and text[3:].isalnum() and text.isascii()


def test_an_exclamation_mark_in_a_directory_s_name():
    """The location is that of a plain file, and the fingerprint is the released one."""
    lib("d/wow!/a.so")
    (finding,) = check("contents: {deny: a.so}", "d").findings
    assert (finding.location.artifact, finding.location.members) == ("d/wow!/a.so", ())
    assert finding.identity.path == "wow!a.so"
