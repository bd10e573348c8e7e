"""What the command says when the system denies it something."""

import errno
import os
import resource

import pytest

import binaudit
from binaudit.errors import InputError, cause
from tests.fixtures.workspace import cli, lib

pytestmark = pytest.mark.usefixtures("workspace")


def output_under(kind, limit):
    lib("a.so")
    done = cli("check", "a.so", status=3, preexec_fn=lambda: resource.setrlimit(kind, (limit,) * 2))
    return done.stdout + done.stderr


def test_a_deleted_working_directory_is_named():
    lib("a.so")
    os.mkdir("gone")
    gone = os.path.abspath("gone")
    done = cli("check", os.path.abspath("a.so"), cwd=gone, preexec_fn=lambda: os.rmdir(gone))
    assert done.returncode == 3
    assert "working directory has been deleted" in done.stderr


@pytest.mark.parametrize("error", [MemoryError(), OSError(errno.ENOMEM, "no room")])
def test_too_little_memory_is_named(error):
    assert "out of memory" in cause(error)


@pytest.mark.slow
def test_too_few_descriptors_are_named():
    assert "ulimit -n" in output_under(resource.RLIMIT_NOFILE, 8)


def test_the_api_names_a_deleted_working_directory(monkeypatch):
    library = lib("a.so").absolute()
    policy = binaudit.load_policy("default")
    os.mkdir("gone")
    gone = os.path.abspath("gone")
    monkeypatch.chdir(gone)
    os.rmdir(gone)
    for call in (
        binaudit.load_policy,
        lambda: binaudit.audit(library, policy),
        lambda: binaudit.inspect(library),
    ):
        with pytest.raises(InputError, match="working directory has been deleted"):
            call()
