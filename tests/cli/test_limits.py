"""What the command says when the system denies it something."""

import os
import resource

import pytest

import binaudit
from binaudit.errors import InputError, cause
from binaudit.inputs.sources import Spool
from tests.fixtures.workspace import cli, lib, write, zip_of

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


@pytest.mark.parametrize("megabytes", [40, 70])
def test_too_little_memory_is_named(megabytes):
    assert "out of memory" in output_under(resource.RLIMIT_AS, megabytes << 20)


@pytest.mark.parametrize("limit", [8, 10, 11])
def test_too_few_descriptors_are_named(limit):
    assert "ulimit -n" in output_under(resource.RLIMIT_NOFILE, limit)


def test_too_few_descriptors_are_not_blamed_on_temporary_storage(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", None)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with pytest.raises(InputError, match="ulimit -n") as raised, Spool() as spool:
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, hard))
        try:
            spool.keep([b"x"])
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert "TMPDIR" not in str(raised.value)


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


@pytest.mark.parametrize("has_room", [True, False])
def test_a_library_that_cannot_be_mapped_is_blamed_on_memory_only_if_that_is_short(
    monkeypatch, has_room
):
    monkeypatch.setattr("binaudit.errors.can_allocate", lambda size: has_room)
    error = OSError("libcapstone.so: failed to map segment from shared object")
    assert ("out of memory" in cause(error)) != has_room


def test_a_limit_that_strikes_every_file_is_named_once():
    content = lib("t/a.so").read_bytes()
    write("t/b.so", content)
    write("t/c.so", content)
    zip_of("a.zip", "t")

    def output(limit, *options):
        def restrict():
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

        return cli("check", "a.zip", "--jobs", "1", *options, preexec_fn=restrict).stdout

    # The lowest limit that lets a worker start leaves it too few.
    limit = next(limit for limit in range(10, 20) if output(limit))
    assert output(limit).count("ulimit -n") == 1
    assert "the same for 2 more" in output(limit)
    assert output(limit, "-v").count("ulimit -n") == 3
