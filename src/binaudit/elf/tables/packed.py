"""The two packed forms of relocation tables: RELR, and Android's APS2."""

import io
from enum import IntFlag

from elftools.common.construct_utils import SLEB128
from elftools.construct import ConstructError

from binaudit.elf.tables.records import Records
from binaudit.errors import InputError

_ANDROID_MAGIC = b"APS2"


class _Group(IntFlag):
    """What the rows of a group share. Each row states the rest."""

    SAME_INFO = 1
    SAME_STEP = 2
    SAME_ADDEND = 4
    HAS_ADDEND = 8


def unpack_relative(records: Records, table: bytes, *, most: int) -> list[int]:
    """An even word is an address. An odd one is a bitmap of the words that follow the last."""
    addresses = []
    following = 0
    for word in records.words(table):
        if not word & 1:
            addresses.append(word)
            following = word + records.word_size
            continue
        for bit in range(1, records.bits):
            if word >> bit & 1:
                addresses.append(following)
            following += records.word_size
        _require_at_most(len(addresses), most)
    return addresses


def unpack_android(table: bytes, *, bits: int, most: int) -> list[tuple[int, int, int]]:
    """The address, info and addend of each row."""
    stream = io.BytesIO(table)
    if stream.read(len(_ANDROID_MAGIC)) != _ANDROID_MAGIC:
        raise InputError("damaged or unsupported: the packed relocations are not in APS2 format")
    signed_number = SLEB128("number")

    def number() -> int:
        try:
            return int(signed_number.parse_stream(stream))
        except ConstructError:
            raise InputError("damaged: a relocation table ends in the middle of an entry") from None

    count, address, addend = number(), number(), 0
    _require_at_most(count, most)
    rows: list[tuple[int, int, int]] = []
    while len(rows) < count:
        size, group = number(), _Group(number() & 0xF)
        _require_at_most(size, count - len(rows))
        step = number() if _Group.SAME_STEP in group else 0
        info = number() if _Group.SAME_INFO in group else 0
        if _Group.HAS_ADDEND not in group:
            addend = 0
        elif _Group.SAME_ADDEND in group:
            addend += number()
        for _ in range(size):
            address += step if _Group.SAME_STEP in group else number()
            if _Group.SAME_INFO not in group:
                info = number()
            if _Group.HAS_ADDEND in group and _Group.SAME_ADDEND not in group:
                addend += number()
            rows.append((address % (1 << bits), info % (1 << bits), _signed(addend, bits)))
    return rows


def _signed(value: int, bits: int) -> int:
    """The sums wrap around, as they do in the loader."""
    half = 1 << (bits - 1)
    return (value + half) % (1 << bits) - half


def _require_at_most(count: int, most: int) -> None:
    """A few bytes can claim billions of relocations."""
    if not 0 <= count <= most:
        raise InputError("damaged: there are more packed relocations than the file has room for")
