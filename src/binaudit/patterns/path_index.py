"""Which of many lists of path patterns may match a file, without trying each of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from binaudit.model.items import Item
from binaudit.patterns.paths import WILDCARD
from binaudit.patterns.pattern import Form, Pattern
from binaudit.patterns.sets import PatternSet
from binaudit.patterns.visible_paths import anywhere

_SEPARATOR = re.compile("[/!]")
_IN_EVERY_PATH = ""


class PathIndex:
    """Each pattern is filed under the rarest piece of text that all its matches hold."""

    def __init__(self, lists: Sequence[PatternSet | None]) -> None:
        """None stands for all files."""
        patterns = [
            (position, _pieces(pattern))
            for position, patterns in enumerate(lists)
            for pattern in patterns or [None]
        ]
        uses = Counter(piece for _, pieces in patterns for piece in pieces)
        self._positions: dict[str, set[int]] = defaultdict(set)
        for position, pieces in patterns:
            self._positions[min(pieces, key=uses.__getitem__)].add(position)
        self._lengths = set(map(len, self._positions)) - {0}

    def likely(self, names: Iterable[Item]) -> list[set[int]]:
        """Groups of positions. Each list that matches one of the names is in one of them."""
        held = {_IN_EVERY_PATH}
        if self._lengths:
            paths = "/".join(path for name in names for path in anywhere(name))
            for part in set(_SEPARATOR.split(paths)):
                for length in self._lengths:
                    held.update(part[at : at + length] for at in range(len(part) - length + 1))
        return [self._positions[piece] for piece in held if piece in self._positions]


def _pieces(pattern: Pattern | None) -> list[str]:
    """Its plain texts between wildcards and separators."""
    if pattern is None or pattern.form is Form.REGEX:
        return [_IN_EVERY_PATH]
    body = pattern.text.removeprefix(pattern.form.value).removeprefix("./")
    plain = "/".join(WILDCARD.split(body)[::2])
    return [piece for piece in _SEPARATOR.split(plain) if piece] or [_IN_EVERY_PATH]
