"""`entry_point`. The witness is the kernel, in a chroot."""

import os
import re
from pathlib import Path

import pytest

from tests.fixtures.images import file, image, oci, whiteout
from tests.fixtures.systems import packed, run_inside, system
from tests.fixtures.workspace import MAIN, check, exe, lib, program, rows, run, subjects, write


def script(path, text):
    write(f"root{path}", text).chmod(0o755)


def faults(**config):
    return subjects(check("entry_point: true", packed(**config)))


@pytest.mark.slow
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
@pytest.mark.slow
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
@pytest.mark.slow
def test_env(rest, expected):
    system()
    exe("root/usr/bin/env")
    script("/start", f"#!/usr/bin/env {rest}\n")
    report = check("entry_point: true", packed(Entrypoint=["/start"]))
    assert [finding.status for finding in report.findings] == expected


@pytest.mark.slow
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


@pytest.mark.slow
def test_where_it_does_not_apply():
    system()
    rule = "entry_point: true, resolves: true"
    assert rows(check(rule, packed(Entrypoint=None))) == []
    assert rows(check(rule, "root")) == []
    assert subjects(check("entry_point: {require_image: true}", "root")) == ["image"]


@pytest.mark.slow
def test_the_user_and_the_working_directory_must_be_usable():
    system()
    write("root/etc/passwd", "web:x:4242:4242::/:/bin/sh\n")
    assert faults(User="web") == faults(User="77:77") == faults(User="0") == []
    assert (
        faults(User="nobody") == faults(User="root") == faults(User="web:staff") == ["/usr/bin/app"]
    )
    assert faults(WorkingDir="/new") == []
    assert faults(WorkingDir="/etc/passwd") == ["/usr/bin/app"]


@pytest.mark.parametrize("closed", ["usr/bin", "usr/bin/app", "**/libc.so.6"])
@pytest.mark.slow
def test_a_mode_that_shuts_out_the_user(closed):
    system()
    (path,) = Path("root").glob(closed)
    path.chmod(0o700)
    assert faults(User=str(path.stat().st_uid)) == []
    (finding,) = check("entry_point: true", packed(User="4242:4242")).findings
    assert finding.status == "unknown"


@pytest.mark.slow
def test_env_as_the_entry_point_is_followed():
    system()
    exe("root/usr/bin/env")
    assert faults(Entrypoint=["env", "A=1"], Cmd=["app"]) == []
    assert faults(Entrypoint=["env", "A=1"], Cmd=["gone"]) == ["env"]


@pytest.mark.parametrize("rest", [[], [file("etc/note")]])
@pytest.mark.slow
def test_an_image_with_no_elf_file_left_is_still_judged(rest):
    emptied = oci("emptied.tar", image([file("app"), *rest], [whiteout("app")], Cmd=["/app"]))
    system()
    assert subjects(check("entry_point: true", packed(), emptied)) == ["/app"]


def install(name, path):
    """This machine's program, with the libraries that it needs."""
    real = program(name)
    libraries = re.findall(r"=> (/\S+)", run("ldd", real).stdout)
    for source, target in ((real, path), *zip(libraries, libraries, strict=True)):
        write(f"root{target}", Path(source).read_bytes()).chmod(0o755)


@pytest.mark.parametrize(
    ("options", "text", "missing"),
    [
        ("-c", "app --port $PORT", None),
        ("-c", "/plain", None),
        ("-c", "echo ready", None),
        ("-c", "cd /usr/bin && ./app", None),
        ("-c", "PATH=/opt tool", None),
        ("-c", "${TOOL:-app}", None),
        ("-c", "gone || app", None),
        ("-c", "gone; app", None),
        ("-ec", "gone && app; app", None),
        ("-c", "gone() { app; }; gone", None),
        ("-c", "2>/log app", None),
        ("-c", "exec >/log; app", None),
        ("-c", "if app; then app; fi", None),
        ("-lc", "tool", None),
        ("-c", "tool", "tool"),
        ("-lc", "/gone", "/gone"),
        ("-c", "exec gone --jobs $(app) >/log 2>&1", "gone"),
        ("-c", "A=1 B='x y' \"gone\" && \n app;", "gone"),
        ("-c", "set -eu; gone; app", "gone"),
        ("-c", "# it's first\nset -e\n\nexec gone\n", "gone"),
        ("-e -o nounset -c --", "gone\napp", "gone"),
        ("-c", "exec sh -c 'exec /etc/data'", "/etc/data"),
        ("-c", "env A=1 gone", "gone"),
    ],
)
@pytest.mark.slow
def test_a_command_behind_a_shell(options, text, missing):
    system()
    install("dash", "/usr/bin/sh")
    install("env", "/usr/bin/env")
    script("/plain", "app\n")
    script("/opt/tool", "/usr/bin/app\n")
    write("root/etc/data", "app\n")
    write("root/etc/profile", "PATH=/opt:$PATH\n")
    os.symlink("usr/bin", "root/bin")
    shell = ["/bin/sh", *options.split()]
    assert faults(Entrypoint=shell, Cmd=[text]) == ([missing] if missing else [])
    status = run_inside(*shell, text, environment={"PATH": "/usr/bin"}).returncode
    assert status in ((126, 127) if missing else (0,))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("tini -- app", []),
        ("tini --", []),
        ("tini -g -p SIGTERM -e 143 app gone", []),
        ("dumb-init --rewrite 15:3 -r 2:3 -c app", []),
        ("tini -s -- gone", ["gone"]),
        ("tini-static /gone", ["/gone"]),
        ("dumb-init --single-child -- tini -- sh -c gone", ["gone"]),
        ("env A=1 dumb-init gone", ["gone"]),
        ("app -- gone", []),
    ],
)
@pytest.mark.slow
def test_a_command_behind_an_init(arguments, expected):
    system()
    for name in ("tini", "tini-static", "dumb-init", "sh", "env"):
        os.symlink("app", f"root/usr/bin/{name}")
    first, *rest = arguments.split()
    assert faults(Entrypoint=[first], Cmd=rest) == expected


@pytest.mark.slow
def test_the_programs_of_nvidias_driver_are_mounted():
    system()
    assert faults(Entrypoint=["nvidia-smi"]) == faults(Entrypoint=["/usr/bin/nvidia-smi"]) == []
    assert faults(Entrypoint=["nvidia-smi"], Env=["PATH=/opt"]) == ["nvidia-smi"]
    assert faults(Entrypoint=["nvcc"]) == ["nvcc"]
