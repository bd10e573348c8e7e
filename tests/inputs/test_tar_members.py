"""A member's bytes are what was packed, wherever the pieces of the stream end."""

import io
import os
import random
import tarfile
from pathlib import Path

import pytest

from binaudit.errors import InputError
from binaudit.inputs.formats.tar import tar_members
from binaudit.inputs.members import Budget, LimitError
from binaudit.inputs.model import Limits
from binaudit.io.file_slice import CHUNK
from tests.fixtures.workspace import run, write

SIZES = (0, 1, 512, 8192, 8193, CHUNK + 8193)
FILES = {str(size): random.Random(size).randbytes(size) for size in SIZES}


def packed():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in FILES.items():
            record = tarfile.TarInfo(name)
            record.size = len(data)
            archive.addfile(record, io.BytesIO(data))
    return out.getvalue()


def members_of(data, step=CHUNK):
    pieces = (data[start : start + step] for start in range(0, len(data), step))
    return tar_members(pieces, Budget(Limits()))


@pytest.mark.parametrize("step", [100, 512, CHUNK])
def test_each_member_has_its_bytes(step):
    assert {one.name: b"".join(one.pieces()) for one in members_of(packed(), step)} == FILES


def test_a_cut_member_is_an_error_as_soon_as_it_is_read():
    members = members_of(packed()[:CHUNK])
    last = next(one for one in members if one.size > CHUNK)
    with pytest.raises(InputError, match="cut short"):
        list(last.pieces())


def packed_by_tar(*options):
    for name, size in (("a", 0), ("b", 511), ("c", 512), ("é", 9001), ("d" * 90 + "/long" * 9, 3)):
        write(f"t/{name}", "x" * size)
    os.symlink("b", "t/link")
    os.link("t/b", "t/hard")
    os.mkfifo("t/fifo")
    run("tar", *options, "-cf", "t.tar", "t")
    return Path("t.tar").read_bytes()


@pytest.mark.parametrize(
    "option",
    ["--format=gnu", "--format=oldgnu", "--format=ustar", "--format=posix", "--incremental"],
)
def test_the_names_are_those_that_tar_lists(option):
    members = list(members_of(packed_by_tar(option)))
    names = run("tar", "--quoting-style=literal", "-tf", "t.tar").stdout.splitlines()
    assert [one.name.rstrip("/") for one in members] == [name.rstrip("/") for name in names]
    assert [one.type == "directory" for one in members] == [name.endswith("/") for name in names]


def test_every_cut_before_the_end_mark_is_an_error():
    data = packed_by_tar("--format=gnu")
    for end in range(0, len(data.rstrip(b"\0")) + 512, 128):
        with pytest.raises(InputError, match="cut short"):
            list(members_of(data[:end]))


def test_the_limit_on_members_is_exact():
    def listed(limit):
        return list(tar_members(iter([packed()]), Budget(Limits(members=limit))))

    assert len(listed(len(FILES))) == len(FILES)
    with pytest.raises(LimitError, match="--max-members"):
        listed(len(FILES) - 1)
