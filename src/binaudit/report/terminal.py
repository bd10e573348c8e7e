"""Colour and columns for plain text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_RED, _GREEN, _YELLOW, _CYAN, _DIM = "1;31", "1;32", "1;33", "1;36", "2"
_COLOURS = {
    **dict.fromkeys(("error", "FAIL", "FAILED", "fail", "missing", "high"), _RED),
    **dict.fromkeys(("PASS", "PASSED", "pass", "ACCEPTED"), _GREEN),
    **dict.fromkeys(
        ("warning", "WARN", "unknown", "UNKNOWN", "INCOMPLETE", "incomplete", "medium"), _YELLOW
    ),
    **dict.fromkeys(("note", "notice"), _CYAN),
    "bold": "1",
}


@dataclass(frozen=True)
class Style:
    colour: bool = False
    verbosity: int = 0  # below 0: only what blocks; above: nothing folded

    def paint(self, text: str, meaning: str = "") -> str:
        """A meaning with no colour of its own is dimmed."""
        return f"\x1b[{_COLOURS.get(meaning or text, _DIM)}m{text}\x1b[0m" if self.colour else text

    def limit(self, usual: int) -> int:
        return 1 << 60 if self.verbosity > 0 else usual


PLAIN = Style()


def table(rows: Sequence[Sequence[str]], style: Style, indent: str = "") -> Iterator[str]:
    """The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = (
            (
                style.paint(cell, "" if number else "bold")
                if not number or cell in _COLOURS
                else cell
            )
            + " " * (width - len(cell))
            for cell, width in zip(row, widths, strict=True)
        )
        yield (indent + "  ".join(cells)).rstrip()
