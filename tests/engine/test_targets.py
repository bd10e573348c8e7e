"""`**` in a policy's targets, among links."""

import glob
import os

import pytest

from binaudit.engine.targets import _expand
from tests.fixtures.workspace import write

pytestmark = pytest.mark.usefixtures("workspace")


@pytest.mark.parametrize("pattern", ["b/**/*.so", "**/*.so", "**/l*/**/*.so", "*/**/**/a.so"])
def test_without_links_it_matches_as_glob_does(pattern):
    for path in ("top.so", "b/a.so", "b/.libs/a.so", "b/l[1]/deep/a.so", "b/lib/a.txt"):
        write(path, "")
    expected = glob.glob(pattern, recursive=True, include_hidden=True)
    assert _expand(pattern) == sorted(set(expected))


def test_a_loop_is_not_followed_and_the_real_name_is_kept():
    write("build/lib/a.so", "")
    os.symlink("..", "build/lib/Release")
    os.symlink("..", "build/lib/Debug")
    os.symlink("lib", "build/alias")
    assert _expand("build/**/*.so") == ["build/lib/a.so"]
    assert _expand("build/**") == ["build/", "build/lib/", "build/lib/a.so"]


def test_a_link_that_leads_elsewhere_is_followed_once():
    write("cache/lib/a.so", "")
    os.mkdir("build")
    os.symlink("../cache", "build/one")
    os.symlink("../cache", "build/two")
    assert _expand("build/**/*.so") == ["build/one/lib/a.so"]
    assert _expand("build/two/**/*.so") == ["build/two/lib/a.so"]
