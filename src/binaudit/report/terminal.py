"""Colour and columns for plain text."""

import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from binaudit.report.escape import printable

WIDTH = 110
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class Colour(Enum):
    """Each value is the parameter of a terminal's escape sequence."""

    RED = "1;31"
    GREEN = "1;32"
    YELLOW = "1;33"
    CYAN = "1;36"
    BOLD = "1"
    DIM = "2"


@dataclass(frozen=True, kw_only=True)
class Style:
    colour: bool = False
    verbosity: int = 0

    @property
    def quiet(self) -> bool:
        """Show only what blocks."""
        return self.verbosity < 0

    @property
    def verbose(self) -> bool:
        """Show everything, unfolded."""
        return self.verbosity > 0

    def paint(self, text: str, colour: Colour | None) -> str:
        if not self.colour or colour is None:
            return text
        return f"\x1b[{colour.value}m{text}\x1b[0m"

    def limit(self, usual: int) -> int:
        """How many entries of a list to show."""
        return sys.maxsize if self.verbose else usual


PLAIN = Style()
IN_FULL = Style(verbosity=1)


@dataclass(frozen=True, kw_only=True)
class Cell:
    text: str
    colour: Colour | None = None

    def padded(self, width: int, style: Style) -> str:
        # `ljust` would count the characters of the escape sequences.
        return style.paint(self.text, self.colour) + " " * (width - len(self.text))


def table(heading: Sequence[str], rows: Sequence[Sequence[Cell]], style: Style) -> Iterator[str]:
    if not rows:
        return
    all_rows = [[Cell(text=title, colour=Colour.BOLD) for title in heading], *rows]
    widths = [max(len(cell.text) for cell in column) for column in zip(*all_rows, strict=True)]
    for row in all_rows:
        cells = [cell.padded(width, style) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(cells).rstrip()


def wrapped(text: str, *, indent: str = "", hang: int = 0) -> list[str]:
    """`indent` may hold a label, which only the first line gets. No word or path is broken."""
    columns = len(_COLOUR_CODE.sub("", indent))
    lines = textwrap.wrap(
        printable(text), WIDTH - columns - hang, break_long_words=False, break_on_hyphens=False
    )
    # A break may bring a CI command to the start of a line, so each is escaped again.
    starts = [indent] + [" " * (columns + hang)] * len(lines)
    return [start + printable(line) for start, line in zip(starts, lines, strict=False)]


def lines_to_text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
