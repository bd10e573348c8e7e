"""What a unit's first entry says of its code, and of the language and compiler."""

import re
from dataclasses import dataclass
from typing import Literal

LINK_TIME_PRODUCER = "GNU GIMPLE"
Language = Literal["C", "C++", "assembly", "other"]

# The DW_LANG codes of each edition.
LANGUAGES: dict[int, Language] = {
    **dict.fromkeys((0x01, 0x02, 0x0C, 0x1D, 0x2C, 0x3E), "C"),
    **dict.fromkeys((0x04, 0x19, 0x1A, 0x21, 0x2A, 0x2B, 0x3A), "C++"),
    **dict.fromkeys((0x31, 0x8001), "assembly"),
}
_DEBUG_LEVEL = re.compile(r" -g(?:gdb|dwarf(?:-\d)?)?(\d?)(?= |$)")


@dataclass(frozen=True, kw_only=True)
class UnitOrigin:
    language: Language
    producer: str  # empty for a type unit
    is_skeleton: bool  # the rest of it is in a .dwo file

    @property
    def is_clang(self) -> bool:
        return "clang" in self.producer.lower()

    @property
    def is_link_time(self) -> bool:
        return self.producer.startswith(LINK_TIME_PRODUCER)

    @property
    def asked_for_types(self) -> bool:
        """Whether its recorded flags show -g, and not -g1."""
        levels = _DEBUG_LEVEL.findall(self.producer)
        return bool(levels) and levels[-1] not in ("0", "1")

    @property
    def cure_for_omissions(self) -> str:
        """Empty if it defines every class that it uses, and leaves none to another unit."""
        flag = "-fstandalone-debug" if self.is_clang else "-femit-class-debug-always"
        if self.language != "C++" or flag in self.producer:
            return ""
        # An opaque class looks omitted until the file shows that the flag was given.
        return f"build with {flag} -grecord-command-line" if self.is_clang else f"build with {flag}"


@dataclass(frozen=True, kw_only=True)
class CompiledUnit:
    name: str
    producer: str  # empty if it is in a .dwo file, or in a dwz file that we do not have
    code: tuple[range, ...]  # of a link-time unit, only what came from another unit of the file
