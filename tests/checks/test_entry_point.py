"""`entry_point`. The witness is the kernel, in a chroot."""

import os
from pathlib import Path

import pytest

from tests.fixtures.images import file, image, oci, whiteout
from tests.fixtures.systems import packed, run_inside, system
from tests.fixtures.workspace import MAIN, check, exe, lib, rows, subjects, write


def script(path, text):
    write(f"root{path}", text).chmod(0o755)


def faults(**config):
    return subjects(check("entry_point: true", packed(**config)))


def test_the_command_is_looked_up():
    system()
    os.symlink("/usr/bin", "root/tools")
    os.symlink("gone", "root/usr/bin/dangling")
    write("root/etc/app", "not executable, and so passed over")
    assert faults(Entrypoint=None, Cmd=["app"]) == []
    assert faults(Entrypoint=[""], Cmd=["app"]) == []
    assert faults(Entrypoint=["app"], Cmd=["argument"], Env=["PATH=/etc:/tools"]) == []
    assert faults(Entrypoint=["app"], Env=["PATH=/etc"]) == ["app"]
    assert faults(Entrypoint=["./app"], WorkingDir="/tools") == []
    for command in ("./app", "/usr/bin", "dangling", "/usr/bin/app --flag"):
        assert faults(Entrypoint=[command]) == [command]


@pytest.mark.parametrize(
    ("text", "starts"),
    [
        ("#!/usr/bin/app\n", True),
        ("#! /usr/bin/app -e\r\n", True),
        ("#!/inner\n", True),
        ("#!/usr/bin/app\r\n", False),
        ("#!/bin/bash\n", False),
        ("#!app\n", False),
        ("#!/start\n", False),
        ("echo\n", False),
    ],
)
def test_scripts(text, starts):
    system()
    script("/inner", "#!/usr/bin/app\n")
    script("/start", text)
    assert (faults(Entrypoint=["/start"]) == []) == starts
    try:
        assert run_inside("/start").returncode == 0 and starts
    except OSError:
        assert not starts


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("app", []),
        ("-S A=1 app -u", []),
        ("python3", ["fail"]),
        ("app -u", ["fail"]),
        ("app\r", ["fail"]),
        ("-S -i app", ["unknown"]),
    ],
)
def test_env(rest, expected):
    system()
    exe("root/usr/bin/env")
    script("/start", f"#!/usr/bin/env {rest}\n")
    report = check("entry_point: true", packed(Entrypoint=["/start"]))
    assert [finding.status for finding in report.findings] == expected


def test_programs():
    loader = system()
    exe("root/static", MAIN, "-static")
    lib("root/libb.so")
    assert faults(Entrypoint=[loader]) == []
    assert faults(Entrypoint=["/libb.so"]) == ["/libb.so"]
    Path(f"root{loader}").unlink()
    assert faults() == ["/usr/bin/app"]
    assert faults(Entrypoint=["/static"]) == []
    Path("root/static").chmod(0o644)
    assert faults(Entrypoint=["/static"]) == ["/static"]


def test_where_it_does_not_apply():
    system()
    rule = "entry_point: true, resolves: true"
    assert rows(check(rule, packed(Entrypoint=None))) == []
    assert rows(check(rule, "root")) == []
    assert subjects(check("entry_point: {require_image: true}", "root")) == ["image"]


def test_the_user_and_the_working_directory_must_be_usable():
    system()
    write("root/etc/passwd", "web:x:4242:4242::/:/bin/sh\n")
    assert faults(User="web") == faults(User="77:77") == faults(User="root") == []
    assert faults(User="nobody") == faults(User="web:staff") == ["/usr/bin/app"]
    assert faults(WorkingDir="/new") == []
    assert faults(WorkingDir="/etc/passwd") == ["/usr/bin/app"]


@pytest.mark.parametrize("closed", ["usr/bin", "usr/bin/app", "**/libc.so.6"])
def test_a_mode_that_shuts_out_the_user(closed):
    system()
    (path,) = Path("root").glob(closed)
    path.chmod(0o700)
    assert faults(User=str(path.stat().st_uid)) == []
    (finding,) = check("entry_point: true", packed(User="4242:4242")).findings
    assert finding.status == "unknown"


def test_env_as_the_entry_point_is_followed():
    system()
    exe("root/usr/bin/env")
    assert faults(Entrypoint=["env", "A=1"], Cmd=["app"]) == []
    assert faults(Entrypoint=["env", "A=1"], Cmd=["gone"]) == ["env"]


@pytest.mark.parametrize("rest", [[], [file("etc/note")]])
def test_an_image_with_no_elf_file_left_is_still_judged(rest):
    emptied = oci("emptied.tar", image([file("app"), *rest], [whiteout("app")], Cmd=["/app"]))
    system()
    assert subjects(check("entry_point: true", packed(), emptied)) == ["/app"]
