"""How a struct, class or union travels when it is a parameter or a result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from binaudit.model.data_types import Array, Record, Scalar, TypeId
from binaudit.releases.interfaces.types.layouts import Layout
from binaudit.releases.interfaces.types.steps import Difference, Doubt, Step
from binaudit.releases.interfaces.types.table import ReleaseTypes, is_standard

_WORD = 8
_MOST_BYTES_IN_REGISTERS = 64  # one of AVX-512, or four on AArch64
_MOST_FLOAT_REGISTERS = 4  # on AArch64
# Of the first word of what is no integer, and of its other words.
_CLASSES = {"float": ("SSE", "SSEUP"), "vector": ("SSE", "SSEUP"), "long double": ("X87", "X87UP")}
_HOW_PASSED = {"value": "by value", "reference": "by a hidden reference"}


@dataclass(frozen=True, kw_only=True)
class _Piece:
    start: int
    size: int
    kind: Literal["integer", "float", "long double", "vector", "bit field"]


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
    if before.size > _MOST_BYTES_IN_REGISTERS:
        return
    was, now = (list(_record_pieces(one.table, one.record, 0)) for one in (old, new))
    machine = old.table.machine
    if _registers(was, before.size, machine) != _registers(now, after.size, machine):
        yield Difference("is now passed in other registers")


def _registers(pieces: Sequence[_Piece], size: int, machine: str) -> object:
    """Other machines have rules like one of these two."""
    x86_64, aarch64 = _x86_64_classes(pieces, size), _aarch64_element(pieces, size)
    return {"x86_64": x86_64, "aarch64": aarch64}.get(machine, (x86_64, aarch64))


def _x86_64_classes(pieces: Sequence[_Piece], size: int) -> list[str] | None:
    """The class of each word, as the System V ABI has them. None if it is passed in memory."""
    words: list[set[str]] = [set() for _ in range(0, size, _WORD)]
    for piece in pieces:
        if piece.kind != "bit field" and piece.start % piece.size:
            return None
        first, last = piece.start // _WORD, (piece.start + piece.size - 1) // _WORD
        lower, upper = _CLASSES.get(piece.kind, ("INTEGER", "INTEGER"))
        for number, word in enumerate(words[first : last + 1]):
            word.add(upper if number else lower)
    classes = list(map(_merged, words))
    if "MEMORY" in classes or ("X87UP" in classes and classes[0] != "X87"):
        return None
    if len(classes) > 2 and classes != ["SSE"] + ["SSEUP"] * (len(classes) - 1):
        return None
    return ["INTEGER", "SSE"] if classes == ["INTEGER", "SSEUP"] else classes


def _merged(classes: set[str]) -> str:
    if len(classes) <= 1:
        return "".join(classes)
    if "INTEGER" in classes:
        return "INTEGER"
    return "SSE" if classes == {"SSE", "SSEUP"} else "MEMORY"


def _aarch64_element(pieces: Sequence[_Piece], size: int) -> int | None:
    """Up to four floats or vectors of one size, with no gap, each get a register."""
    if len({(piece.kind == "vector", piece.size) for piece in pieces}) != 1:
        return None
    count = len({piece.start for piece in pieces})
    if count > _MOST_FLOAT_REGISTERS or any(piece.kind not in _CLASSES for piece in pieces):
        return None
    return pieces[0].size if count * pieces[0].size == size else None


def _record_pieces(table: ReleaseTypes, record: Record, start: int) -> Iterator[_Piece]:
    for base in record.bases:
        yield from _pieces(table, base.type, start + (base.offset or 0))
    for member in record.members:
        offset = start + member.bit_offset // 8
        if member.bit_size is None:
            yield from _pieces(table, member.type, offset)
        else:
            size = (member.bit_offset % 8 + member.bit_size + 7) // 8
            yield _Piece(start=offset, size=size, kind="bit field")


def _pieces(table: ReleaseTypes, type_id: TypeId, start: int) -> Iterator[_Piece]:
    size = table.size(type_id)
    match table[type_id]:
        case _ if not size:
            return
        case Array(is_vector=True):
            yield _Piece(start=start, size=size, kind="vector")
        case Scalar(encoding="float" | "decimal" | "complex" as encoding, name=name):
            part = size // 2 if encoding == "complex" and size > 1 else size
            for offset in range(start, start + size, part):
                is_long = "long double" in name
                yield _Piece(start=offset, size=part, kind="long double" if is_long else "float")
        case Array(element=element):
            for offset in range(0, size, table.size(element) or 1):
                yield from _pieces(table, element, start + offset)
        case Record() as record:
            yield from _record_pieces(table, record, start)
        case _:
            yield _Piece(start=start, size=size, kind="integer")
