"""A member's bytes are what was packed, wherever the pieces of the stream end."""

import io
import random
import tarfile

import pytest

from binaudit.errors import InputError
from binaudit.inputs.formats.tar import tar_members
from binaudit.inputs.members import Budget
from binaudit.inputs.model import Limits
from binaudit.io.file_slice import CHUNK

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
    last = next(one for one in members_of(packed()[:CHUNK]) if one.size > CHUNK)
    with pytest.raises(InputError, match="cut short"):
        list(last.pieces())
