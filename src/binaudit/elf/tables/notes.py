"""ELF notes: the build ID, the ABI tag and the GNU properties."""

import struct
from functools import cached_property

from binaudit.elf.tables.headers import Headers
from binaudit.io.file_slice import FileSlice

X86_FEATURES = 0xC0000002
X86_ISA_NEEDED = 0xC0008002
AARCH64_FEATURES = 0xC0000000

_ABI_TAG, _BUILD_ID, _PROPERTIES = 1, 3, 5
_SYSTEMS = ("linux", "hurd", "solaris", "freebsd")
_LARGEST_AREA = 1 << 24


def _padded(size: int, align: int) -> int:
    return -(-size // align) * align


class Notes:
    """patchelf leaves stale note segments in files that load well, so a bad note is a gap and no error."""

    def __init__(self, headers: Headers) -> None:
        self._headers = headers
        self._loaded: dict[tuple[bytes, int], bytes] = {}
        self._in_sections: dict[tuple[bytes, int], bytes] = {}
        segments = (
            []
            if headers.is_debug
            else sorted(headers.segments, key=lambda s: s.type != "GNU_PROPERTY")
        )
        segments_read = [
            self._read(headers.window.part(s.offset, s.file_size, "a note"), s.align, self._loaded)
            for s in segments
            if s.type in ("NOTE", "GNU_PROPERTY")
        ]
        sections_read = [
            self._read(headers.contents(s), s.align, self._in_sections)
            for s in headers.sections_of("NOTE")
            if s.name.startswith((".note.gnu", ".note.go", ".note.ABI"))
            or s.name in (".note", ".notes")
        ]
        whole = all(sections_read) and (all(segments_read) or bool(sections_read))
        self.gap = "" if whole else "a note is damaged"
        self._all = self._in_sections | self._loaded

    def _read(self, area: FileSlice, align: int, into: dict[tuple[bytes, int], bytes]) -> bool:
        data = area.peek(0, _LARGEST_AREA)
        # patchelf merges notes of both alignments into one segment.
        return any(self._walk(data, step, into) for step in ((8, 4) if align == 8 else (4,)))

    def _walk(self, data: bytes, align: int, into: dict[tuple[bytes, int], bytes]) -> bool:
        at = 0
        while at + 12 <= len(data):
            name_size, size, type = struct.unpack_from(self._headers.order + "III", data, at)
            start = _padded(at + 12 + name_size, align)
            if start + size > len(data) and (size or at + 12 + name_size > len(data)):
                return False
            into.setdefault(
                (data[at + 12 : at + 12 + name_size].rstrip(b"\0"), type),
                data[start : start + size],
            )
            at = _padded(start + size, align)
        return True

    def has_owner(self, owner: bytes) -> bool:
        return any(name == owner for name, _ in self._all)

    @property
    def build_id(self) -> str | None:
        return self._all.get((b"GNU", _BUILD_ID), b"").hex() or None

    @property
    def abi_tag(self) -> str | None:
        data = self._all.get((b"GNU", _ABI_TAG), b"")
        if len(data) < 16:
            return None
        system, *release = struct.unpack_from(self._headers.order + "4I", data)
        return f"{_SYSTEMS[system] if system < len(_SYSTEMS) else system}-{'.'.join(map(str, release))}"

    @cached_property
    def properties(self) -> dict[int, int]:
        """Those that the loader sees; in an object file, those that the linker sees."""
        notes = self._in_sections if self._headers.type == "REL" else self._loaded
        data = notes.get((b"GNU", _PROPERTIES), b"")
        found = {}
        at = 0
        while at + 12 <= len(data):
            type, size, value = struct.unpack_from(self._headers.order + "III", data, at)
            if size == 4:
                found[type] = value
            at += 8 + _padded(size, self._headers.bits // 8)
        return found
