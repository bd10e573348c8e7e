"""Reading the usual headers ourselves must give what `tarfile` alone gives, errors included."""

import io
import os
import random
import tarfile
from pathlib import Path

import pytest

from binaudit.errors import InputError
from binaudit.inputs.formats import tar
from binaudit.inputs.formats.tar_header import usual_header
from binaudit.inputs.members import Budget
from binaudit.inputs.model import Limits
from binaudit.io.file_slice import MemorySlice
from binaudit.io.stream import SliceStream, Stream
from tests.fixtures.parsers import with_tar_checksum
from tests.fixtures.workspace import run, write


def listing(data, step=1 << 20):
    return listed(Stream(data[start : start + step] for start in range(0, len(data), step)))


def listed(stream):
    found = []
    try:
        for one in tar.members_in(stream, Budget(Limits())):
            found.append((one.name, one.type, one.size, one.link_target, one.access, one.offset))
            if one.size % 2:  # the others are skipped
                found.append(b"".join(one.pieces()))
    except InputError as error:
        found.append(str(error))
    return found


def by_tarfile(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tar, "_usual_members", lambda *_: ())
        return listing(data)


def packed(format):
    for name, size in (("a", 0), ("b", 511), ("c", 512), ("é", 9001), ("d" * 90 + "/long" * 9, 3)):
        write(f"t/{name}", "x" * size)
    Path(os.fsdecode(b"t/\xff")).write_bytes(b"y")
    os.symlink("b", "t/link")
    os.link("t/b", "t/hard")
    os.mkfifo("t/fifo")
    run("tar", f"--format={format}", "--sort=name", "-cf", "t.tar", "t")
    return Path("t.tar").read_bytes()


@pytest.mark.parametrize("format", ["gnu", "oldgnu", "ustar", "posix"])
@pytest.mark.parametrize("step", [100, 512, 1 << 20])
def test_each_format_is_listed_alike(format, step):
    data = packed(format)
    assert listing(data, step) == by_tarfile(data)
    assert "t/" + "d" * 90 + "/long" * 9 in [one[0] for one in listing(data, step)]


def test_each_cut_is_reported_alike():
    data = packed("gnu")
    for end in range(0, len(data), 128):
        assert listing(data[:end]) == by_tarfile(data[:end]), end


def test_jumping_over_members_lists_what_reading_them_does():
    write("t/large", "x" * 200_000)
    write("t/larger", "x" * 200_001)
    data = packed("gnu")
    for end in [*range(0, len(data), 3328), len(data)]:
        assert listed(SliceStream(MemorySlice.of(data[:end]))) == by_tarfile(data[:end]), end


@pytest.mark.parametrize("format", ["gnu", "ustar"])
def test_changed_headers_are_read_alike(format):
    data = packed(format)
    starts = [at for at in range(512, len(data), 512) if usual_header(data[at : at + 512])]
    assert len(starts) > 10
    chance = random.Random(format)
    for attempt in range(1500):
        start = chance.choice(starts)
        block = bytearray(data[start : start + 512])
        at = chance.choice([0, 2, 134, 156, 345, chance.randrange(100, 157), chance.randrange(512)])
        block[at] = chance.choice(b"\0 /0125789xLS\x80\xff")
        if attempt % 10:
            block = with_tar_checksum(block)
        changed = data[:start] + block + data[start + 512 :]
        assert listing(changed) == by_tarfile(changed), attempt


@pytest.mark.parametrize("headers", [{"path": "renamed"}, {"uid": "7"}, {"comment": "git"}])
def test_a_global_header_reaches_every_member(headers):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", pax_headers=headers) as archive:
        for name in "abc":
            archive.addfile(tarfile.TarInfo(name))
    assert listing(out.getvalue()) == by_tarfile(out.getvalue())


def test_an_incremental_archive_has_the_names_that_tar_lists():
    packed("gnu")
    os.unlink(b"t/\xff")
    run("tar", "--incremental", "-cf", "i.tar", "t")
    names = run("tar", "--quoting-style=literal", "-tf", "i.tar").stdout.splitlines()
    data = Path("i.tar").read_bytes()
    members = list(tar.tar_members(iter([data]), Budget(Limits())))
    assert [one.name for one in members] == names
    assert all((one.type == "directory") == one.name.endswith("/") for one in members)
    assert listing(data) == by_tarfile(data)
