"""Sizes and counts, to and from words."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

_BYTES_IN_UNIT = {
    "": 1,
    "B": 1,
    "KB": 10**3,
    "MB": 10**6,
    "GB": 10**9,
    "KiB": 2**10,
    "MiB": 2**20,
    "GiB": 2**30,
}
_SHOWN_UNITS = ("GiB", "MiB", "KiB")
_SIZE = re.compile(r"(?P<number>[0-9]{1,20}(?P<fraction>\.[0-9]{1,9})?) ?(?P<unit>[A-Za-z]*)")


def parse_size(text: str) -> int:
    """`1.5 KiB` gives 1536."""
    size = _SIZE.fullmatch(text.strip())
    if size and size["unit"] in _BYTES_IN_UNIT:
        unit = _BYTES_IN_UNIT[size["unit"]]
        has_part_of_a_byte = size["fraction"] and unit == 1
        if not has_part_of_a_byte:
            return int(Decimal(size["number"]) * unit)
    raise ValueError(
        f"'{text}' is not a size; write bytes, or a number with KiB, MiB, GiB, KB, MB or GB"
    )


def show_size(size: int) -> str:
    """1536 gives `1.5 KiB`, and 2048 gives `2 KiB`."""
    for unit in _SHOWN_UNITS:
        if size >= _BYTES_IN_UNIT[unit]:
            number = f"{size / _BYTES_IN_UNIT[unit]:.1f}".removesuffix(".0")
            return f"{number} {unit}"
    return f"{size} B"


def plural(count: int, noun: str, many: str = "") -> str:
    """`1 file` or `2 files`. Give `many` for a noun whose plural does not just add an s."""
    if count == 1:
        return f"1 {noun}"
    return f"{count} {many or noun + 's'}"


def listed(names: Iterable[str]) -> str:
    """All of them, as evidence has it. A report for people shortens what is long."""
    return ", ".join(names)


def some(names: Sequence[str], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:limit])
    if len(names) <= limit:
        return shown
    return f"{shown} and {len(names) - limit} more"
