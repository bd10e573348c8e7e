"""How a struct, class or union travels when it is a parameter or a result."""

from collections.abc import Iterator
from dataclasses import dataclass

from binaudit.model.data_types import Array, Record, Scalar, TypeId
from binaudit.releases.interfaces.types.layouts import Layout
from binaudit.releases.interfaces.types.steps import Difference, Doubt, Step
from binaudit.releases.interfaces.types.table import ReleaseTypes, is_standard

_WORD = 8
_MOST_BYTES_IN_REGISTERS = 16
_MOST_FLOAT_REGISTERS = 4  # on AArch64
_WIDEST_FLOAT = 16
_HOW_PASSED = {"value": "by value", "reference": "by a hidden reference"}


@dataclass(frozen=True, kw_only=True)
class _Piece:
    start: int
    size: int
    is_float: bool


def compare_passing(old: Layout, new: Layout) -> Iterator[Step]:
    before, after = old.record, new.record
    if before.size is None or after.size is None:
        return
    if before.passing is None or after.passing is None:
        if not is_standard(before):
            yield Doubt("the debug information does not tell how it is passed")
        return
    if before.passing != after.passing:
        now_how, was_how = _HOW_PASSED[after.passing], _HOW_PASSED[before.passing]
        yield Difference(f"is now passed {now_how}, and was passed {was_how}")
        return
    if before.passing == "reference" or before.size != after.size:
        return
    registers = _aarch64_float_size if old.table.machine == "aarch64" else _integer_words
    if registers(old, before.size) != registers(new, after.size):
        yield Difference("is now passed in other registers")


def _integer_words(layout: Layout, size: int) -> set[int]:
    """On x86-64, a word goes in a floating-point register if it holds nothing else."""
    if size > _MOST_BYTES_IN_REGISTERS:
        return set()
    return {
        byte // _WORD
        for piece in _record_pieces(layout.table, layout.record, 0)
        if not piece.is_float
        for byte in range(piece.start, piece.start + piece.size)
    }


def _aarch64_float_size(layout: Layout, size: int) -> int | None:
    """Up to four floats of one size each get a register. Any other record is treated as bytes."""
    if size > _MOST_FLOAT_REGISTERS * _WIDEST_FLOAT:
        return None
    pieces = list(_record_pieces(layout.table, layout.record, 0))
    sizes = {piece.size for piece in pieces}
    if len(sizes) != 1 or not all(piece.is_float for piece in pieces):
        return None
    (float_size,) = sizes
    return float_size if size <= _MOST_FLOAT_REGISTERS * float_size else None


def _record_pieces(table: ReleaseTypes, record: Record, start: int) -> Iterator[_Piece]:
    for base in record.bases:
        yield from _pieces(table, base.type, start + (base.offset or 0))
    for member in record.members:
        offset = start + member.bit_offset // 8
        if member.bit_size is None:
            yield from _pieces(table, member.type, offset)
        else:
            size = (member.bit_offset % 8 + member.bit_size + 7) // 8
            yield _Piece(start=offset, size=size, is_float=False)


def _pieces(table: ReleaseTypes, type_id: TypeId, start: int) -> Iterator[_Piece]:
    size = table.size(type_id)
    match table[type_id]:
        case Scalar(encoding="float") | Array(is_vector=True):
            yield _Piece(start=start, size=size, is_float=True)
        case Scalar(encoding="complex"):
            for offset in (0, size // 2):
                yield _Piece(start=start + offset, size=size // 2, is_float=True)
        case Array(element=element):
            for offset in range(0, size, table.size(element) or 1):
                yield from _pieces(table, element, start + offset)
        case Record() as record:
            yield from _record_pieces(table, record, start)
        case _:
            yield _Piece(start=start, size=size, is_float=False)
