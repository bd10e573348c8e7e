"""A location is a value, whatever characters its names hold."""

import pickle

import binaudit
from binaudit.model.location import Location
from tests.fixtures.workspace import calling, check, lib, rows, tar_of, wheel, zip_of

RULE = "imports: {deny: bad}"


def test_a_member_of_a_nested_archive():
    lib("t/x!/a.so", calling("bad"))
    zip_of("outer/in!.zip", "t")
    (finding,) = check(RULE, tar_of("d!/out.tgz", "outer")).findings
    assert finding.location == Location("d!/out.tgz", ("in!.zip", "x!/a.so"))
    assert finding.file == "d!/out.tgz!in!.zip!x!/a.so"


def test_a_directory_is_not_the_archive_whose_name_it_extends():
    lib("t/liba.so")
    zip_of("d/x.zip", "t")
    lib("d/x.zip!/b.so", calling("f"), "t/liba.so", "-Wl,-rpath,$ORIGIN")
    assert rows(check("resolves: true", "d")) == ["fail d/x.zip!/b.so liba.so"]


def test_a_report_can_be_pickled():
    lib("t/a.so", calling("bad"))
    report = check(RULE, wheel("t"))
    copy = pickle.loads(pickle.dumps(report))
    assert copy == report and "bad" in binaudit.render(copy, "html")
