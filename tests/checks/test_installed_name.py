"""`installed_name`."""

import os
import shutil
from pathlib import Path

import pytest

from tests.fixtures.workspace import FUNCTION, check, exe, lib, rows, run


def test_installed_name_agrees_with_the_loader():
    library = lib("d/libfoo.so.1.2", soname="libfoo.so.1")
    app = exe(
        "d/app", "int f(void); int main(void) { return !f(); }", library, "-Wl,-rpath,$ORIGIN"
    )
    assert run(app, check=False).returncode
    assert rows(check("installed_name: true", "d")) == ["fail d/libfoo.so.1.2 libfoo.so.1"]
    Path("d/libfoo.so.1").symlink_to("libfoo.so.1.2")
    run(app)
    assert rows(check("installed_name: true", "d")) == []
    assert rows(check("installed_name: true", library)) == []
    assert rows(check("installed_name: {links: false}", "d")) == [
        "fail d/libfoo.so.1.2 libfoo.so.1"
    ]


@pytest.mark.parametrize("make", [os.symlink, os.link, shutil.copy])
@pytest.mark.parametrize("directory", ["d", "d/other"])
def test_the_soname_must_lie_beside_the_library(make, directory):
    library = lib("d/lib/libfoo.so.1.2", soname="libfoo.so.1").resolve()
    os.makedirs(directory, exist_ok=True)
    make(library, f"{directory}/libfoo.so.1")
    assert rows(check("installed_name: true", "d")) == ["fail d/lib/libfoo.so.1.2 libfoo.so.1"]
    make(library, "d/lib/libfoo.so.1")
    assert rows(check("installed_name: true", "d")) == []


def test_only_an_identical_copy_stands_for_a_link():
    shutil.copy(lib("d/libfoo.so.1"), "d/libfoo.so.1.2")
    lib("d/libfoo.so.1.1", "int old;", soname="libfoo.so.1")
    assert rows(check("installed_name: true", "d")) == ["fail d/libfoo.so.1.1 libfoo.so.1"]


@pytest.mark.parametrize("links", ["true", "false"])
def test_a_plugin_has_no_soname_and_a_neighbour_is_not_judged(links):
    exe("d/plugin.so", FUNCTION, "-shared", "-fPIC")
    lib("d/neighbour.so", soname="other.so")
    assert rows(check(f"installed_name: {{links: {links}}}", "d/plugin.so")) == []
