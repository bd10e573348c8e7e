"""Which pieces of text, as instructions hold them, may belong to a wanted literal."""

import re
from collections.abc import Sequence, Set
from functools import cached_property, lru_cache
from itertools import pairwise

from binaudit.code.processors.state import VECTOR, constant_at
from binaudit.code.regions import Region

_PRINTABLE = range(ord(" "), ord("~") + 1)
_PIECE = re.compile(rb"[ -~]{3,}\0*")


class WantedPieces:
    def __init__(self, fragments: Set[bytes], constants: Sequence[Region]) -> None:
        self._fragments = fragments
        self._constants = constants
        self.has_vector_at = lru_cache(maxsize=1 << 16)(self._has_vector_at)

    @cached_property
    def pairs(self) -> list[int]:
        """Each two bytes that follow each other in a fragment, as a little-endian number."""
        if b"" in self._fragments:
            return [low | high << 8 for low in _PRINTABLE for high in _PRINTABLE]
        return [low | high << 8 for text in self._fragments for low, high in pairwise(text)]

    def has(self, piece: bytes) -> bool:
        """Whether it is text in which a fragment starts, or which lies inside one."""
        if not _PIECE.fullmatch(piece):
            return False
        for fragment in self._fragments:
            if fragment in piece or piece.rstrip(b"\0") in fragment:
                return True
            if any(piece.endswith(fragment[:size]) for size in range(1, len(fragment))):
                return True
        return False

    def _has_vector_at(self, address: int) -> bool:
        return self.has(constant_at(self._constants, address, VECTOR) or b"")
