"""The hooks' commands, run as pre-commit runs them, on this system and on imitations of others."""

import os
import shlex

import pytest
import yaml

from tests.fixtures.workspace import REPOSITORY, calling, cli, lib, write, zip_of

POLICY = "targets: out\nrules: [{id: no-peer, imports: {deny: 'cuda*Peer*'}}]\n"
IMAGE = b"\x89PNG\r\n\x1a\n\0\0"
HOOKS = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
ENTRIES = {hook["id"]: shlex.split(hook["entry"])[1:] for hook in HOOKS}

# What Python lacks on each system, among the names that binaudit could use.
_NOT_ON_MACOS = "os.sched_getaffinity os.memfd_create os.pipe2 os.posix_fadvise select.epoll"
MISSING = {
    "darwin": _NOT_ON_MACOS,
    "win32": f"""{_NOT_ON_MACOS} fcntl resource pwd grp termios
        os.fork os.register_at_fork os.pread os.pwrite os.fchmod os.killpg os.setpgid os.getuid
        os.sysconf os.O_NONBLOCK os.O_ASYNC os.O_CLOEXEC os.WNOHANG select.poll select.POLLIN
        select.POLLHUP signal.SIGIO signal.SIGKILL signal.SIGPIPE signal.SIGCHLD signal.SIGCONT
        signal.pthread_sigmask socket.send_fds socket.recv_fds socket.AF_UNIX""",
}
SITECUSTOMIZE = """
import importlib, sys
# These would load parts of the real system once they saw its name.
import asyncio, capstone, random, tempfile, typer, uuid, zoneinfo
for name in {missing!r}.split():
    module, _, attribute = name.partition(".")
    if attribute:
        vars(importlib.import_module(module)).pop(attribute, None)
    else:
        sys.modules[module] = None
sys.platform = {system!r}
"""


def hook(id, *arguments, status, system=None):
    environment = os.environ | {"PRE_COMMIT": "1"}
    if system:
        text = SITECUSTOMIZE.format(missing=MISSING[system], system=system)
        site = write("../site/sitecustomize.py", text).parent.absolute()
        environment["PYTHONPATH"] = f"{site}:{REPOSITORY / 'src'}"
    done = cli(*ENTRIES[id], *arguments, status=status, env=environment)
    return done.stdout + done.stderr


@pytest.fixture(autouse=True)
def policy():
    write("gate.yaml", POLICY)


@pytest.mark.slow
def test_files_named_like_options_are_judged():
    guilty = lib("a.so", calling("cudaMemcpyPeer")).read_bytes()
    names = ["-o", "-q", "--help", "-o.so", "-p", "--", "-", "--policy=default"]
    for name in names:
        write(name, guilty)
    write("-1.png", IMAGE)
    output = hook("binaudit", "-p", "gate.yaml", *names, "-1.png", status=1)
    assert f"in {len(names)} of {len(names)} files; 1 other file passed over" in output
    assert "(policy: gate.yaml)" in output


@pytest.mark.slow
def test_options_stay_options_beside_files_of_their_name():
    lib("a.so", calling("cudaMemcpyPeer"))
    write("-p", IMAGE)
    write("-q", IMAGE)
    assert "cudaMemcpyPeer" in hook("binaudit", "-p", "gate.yaml", "a.so", status=1)
    assert "no-peer" not in hook("binaudit", "-p", "gate.yaml", "-q", "-q", status=0)
    lib("out/a.so", calling("cudaMemcpyPeer"))
    hook("binaudit-build", "-p", "gate.yaml", "-q", status=1)


@pytest.mark.parametrize("name", ["-v", "--help", "-pwheel", "-plugin.so"])
@pytest.mark.slow
def test_such_a_file_is_judged_under_any_hook_runner(name):
    write(name, lib("a.so", calling("cudaMemcpyPeer")).read_bytes())
    done = cli("check", "-p", "gate.yaml", "--partial", name, status=1)
    assert "(policy: gate.yaml)" in done.stdout


@pytest.mark.parametrize("args", [["-pgate.yaml"], ["--policy=gate.yaml"], ["-q", "-pgate.yaml"]])
@pytest.mark.slow
def test_configured_options_outlive_files_of_their_name(args):
    configuration = {"repos": [{"hooks": [{"id": "binaudit", "args": args}]}]}
    write(".pre-commit-config.yaml", yaml.dump(configuration))
    for name in args:
        write(name, IMAGE)
    guilty = lib("a.so", calling("cudaMemcpyPeer"))
    assert "cudaMemcpyPeer" in hook("binaudit", *args, guilty, status=1)


@pytest.mark.slow
def test_two_files_cannot_name_another_policy():
    write("-p", IMAGE)
    write("lax.yaml", "rules: [{id: lax, imports: {deny: absent}}]")
    guilty = lib("a.so", calling("cudaMemcpyPeer"))
    output = hook("binaudit", "-p", "gate.yaml", "-p", "lax.yaml", guilty, status=1)
    assert "(policy: gate.yaml)" in output


def test_a_misspelt_option_is_still_refused():
    assert "--polcy" in hook("binaudit", "--polcy", "gate.yaml", lib("a.so"), status=2)


def test_a_missing_target_is_named_even_with_q():
    assert "out: does not exist" in hook("binaudit-build", "-p", "gate.yaml", "-q", status=0)


def test_a_policy_without_targets_is_one_line():
    (line,) = hook("binaudit-build", "-p", "default", status=2).splitlines()
    assert "has no 'targets'" in line


@pytest.mark.parametrize("system", MISSING)
@pytest.mark.slow
def test_a_commit_without_elf_files_goes_through_elsewhere(system):
    write("out/app.exe", b"MZ\0\0")
    write("out/libapp.dylib", b"\xcf\xfa\xed\xfe\0\0")
    files = [write("logo.png", IMAGE), zip_of("slides.zip", "out")]
    hook("binaudit", "-p", "gate.yaml", *files, status=0, system=system)
    output = hook("binaudit-build", "-p", "gate.yaml", status=0, system=system)
    assert "there is no ELF file" in output


def test_on_linux_a_build_without_elf_files_is_incomplete():
    write("out/app.exe", b"MZ\0\0")
    hook("binaudit-build", "-p", "gate.yaml", status=3)


@pytest.mark.slow
def test_an_elf_file_gets_a_verdict_on_macos():
    guilty = lib("a.so", calling("cudaMemcpyPeer"))
    hook("binaudit", "-p", "gate.yaml", guilty, status=1, system="darwin")


@pytest.mark.slow
def test_an_elf_file_gets_one_sentence_on_windows():
    lib("out/a.so")
    zip_of("nested/inner.zip", "out")
    for path in ("out/a.so", zip_of("outer.zip", "nested")):
        (line,) = hook("binaudit", path, status=3, system="win32").splitlines()
        assert "a.so: not checked, since binaudit cannot read ELF files on this system" in line
