"""`**` in a policy's targets, among links."""

import glob
import os

import pytest

from binaudit.engine.targets import _expand
from tests.fixtures.workspace import audit, calling, lib, write

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.mark.parametrize("pattern", ["b/**/*.so", "**/*.so", "**/l*/**/*.so", "*/**/**/a.so"])
def test_without_links_it_matches_as_glob_does(pattern):
    for path in ("top.so", "b/a.so", "b/.libs/a.so", "b/l[1]/deep/a.so", "b/lib/a.txt"):
        write(path, "")
    expected = glob.glob(pattern, recursive=True, include_hidden=True)
    assert _expand(pattern, []) == sorted(set(expected))


def test_a_loop_is_not_followed():
    write("build/lib/a.so", "")
    os.symlink("..", "build/lib/Release")
    os.symlink("..", "build/lib/Debug")
    assert _expand("build/**/*.so", []) == ["build/lib/a.so"]
    assert _expand("build/**", []) == ["build/", "build/lib/", "build/lib/a.so"]


def test_each_link_is_followed_once():
    write("cache/lib/a.so", "")
    os.mkdir("build")
    os.symlink("../cache", "build/one")
    os.symlink("../cache", "build/two")
    os.symlink("../build/one", "cache/again")
    assert _expand("build/**/*.so", []) == ["build/one/lib/a.so", "build/two/lib/a.so"]
    assert _expand("build/two/**/*.so", []) == ["build/two/lib/a.so"]


@pytest.mark.parametrize(("link", "leads_to"), [("build/source", ".."), ("build/lib/up", "../..")])
def test_a_link_to_a_directory_above_is_skipped_with_a_notice(link, leads_to):
    lib("build/lib/a.so")
    lib("outside.so")
    os.symlink(leads_to, link)
    report = audit("{extends: default, targets: ['build/**/*.so']}")
    assert [file.path for file in report.files] == ["build/lib/a.so"]
    assert [notice.file for notice in report.notices] == [link]


def test_such_a_link_is_followed_if_it_is_named():
    write("build/a.txt", "")
    write("outside.so", "")
    os.symlink("..", "build/source")
    assert _expand("build/source/**/*.so", []) == ["build/source/outside.so"]


@pytest.mark.parametrize("files", ["alias/*.so", "**/alias/*.so", "build/alias/**"])
def test_a_rule_for_the_name_of_a_directory_link_does_not_pass_unseen(files):
    lib("build/lib/a.so", calling("bad"))
    lib("build/other/b.so")
    os.symlink("lib", "build/alias")
    rule = f"{{id: r, files: ['{files}', b.so], imports: {{deny: bad}}}}"
    report = audit(f"{{targets: ['build/**/*.so'], rules: [{rule}]}}")
    assert report.verdict == "fail"
