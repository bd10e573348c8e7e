import io
import tarfile

import pytest

from binaudit.inputs.content import Content
from binaudit.inputs.formats import tar
from binaudit.inputs.formats.tar_count import count_small_members
from binaudit.inputs.members import Budget, LimitError
from binaudit.inputs.model import Limits
from binaudit.inputs.sources import Source, Spool
from tests.fixtures.workspace import write


def archive_of(count, mode="w", format=tarfile.PAX_FORMAT):
    """Long names need extended headers, and the data looks like headers."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode, format=format) as archive:
        for number in range(count):
            data = tarfile.TarInfo("decoy").tobuf() * (number % 3) + b"x" * (number % 2)
            record = tarfile.TarInfo(f"{number}" + "long" * number)
            record.size = len(data)
            archive.addfile(record, io.BytesIO(data))
    return out.getvalue()


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("step", [100, 512, 5000])
def test_the_count_is_exact_wherever_the_pieces_end(format, step):
    data = archive_of(60, format=format)
    pieces = (data[start : start + step] for start in range(0, len(data), step))
    assert count_small_members(pieces, known=10, enough=100) == 60


def test_a_size_in_an_extended_header_stops_the_count():
    record = tarfile.TarInfo("a")
    record.pax_headers = {"size": "5120"}
    data = record.tobuf() + tarfile.TarInfo("decoy").tobuf() * 10 + bytes(1024)
    assert count_small_members(iter([data]), known=10, enough=100) <= 1


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_too_many_members_are_refused_before_they_are_listed(mode, monkeypatch):
    monkeypatch.setattr(tar, "_MANY_MEMBERS", 10)
    path = write("a.tar", archive_of(60, mode))

    def members(limit):
        content = Content.at(Source(file=str(path), stored_size=path.stat().st_size), "a", Spool())
        return tar.Tar().members(content, Budget(Limits(members=limit)))

    assert len(list(members(60))) == 60
    listed = []
    with pytest.raises(LimitError, match="more than 59 members"):
        listed.extend(members(59))
    assert len(listed) < 10
