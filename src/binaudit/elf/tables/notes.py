"""ELF notes: the build ID, the ABI tag, the GNU properties and the libraries for dlopen.

These are read with pyelftools' records, because LIEF changes a note's bytes: it pads them to a
multiple of four, and in a big-endian file it reverses each four, which gives a wrong build ID.
"""

from functools import cached_property
from typing import NamedTuple

from elftools.elf.enums import ENUM_NOTE_GNU_PROPERTY_TYPE, ENUM_NOTE_N_TYPE

from binaudit.elf.tables.headers import Headers, Section
from binaudit.elf.tables.records import numbers, round_up
from binaudit.io.file_slice import FileSlice

X86_FEATURES = ENUM_NOTE_GNU_PROPERTY_TYPE["GNU_PROPERTY_X86_FEATURE_1_AND"]
X86_ISA_NEEDED = ENUM_NOTE_GNU_PROPERTY_TYPE["GNU_PROPERTY_X86_ISA_1_NEEDED"]
AARCH64_FEATURES = ENUM_NOTE_GNU_PROPERTY_TYPE["GNU_PROPERTY_AARCH64_FEATURE_1_AND"]

_SYSTEMS = {0: "linux", 1: "hurd", 2: "solaris", 3: "freebsd"}
_LARGEST_AREA = 1 << 24
_PROPERTY_SIZE = 4  # of every property that binaudit reads


class _NoteKind(NamedTuple):
    owner: bytes
    type: int


_ABI_TAG = _NoteKind(owner=b"GNU", type=ENUM_NOTE_N_TYPE["NT_GNU_ABI_TAG"])
_BUILD_ID = _NoteKind(owner=b"GNU", type=ENUM_NOTE_N_TYPE["NT_GNU_BUILD_ID"])
_PROPERTIES = _NoteKind(owner=b"GNU", type=ENUM_NOTE_N_TYPE["NT_GNU_PROPERTY_TYPE_0"])
_DLOPEN = _NoteKind(owner=b"FDO", type=0x407C0C0A)


class Notes:
    """A bad note is a gap and no error: patchelf leaves stale ones in files that load well."""

    def __init__(self, headers: Headers) -> None:
        self._headers = headers
        self._loaded = _NoteReader(headers)
        if not headers.is_debug:
            # The first note of a kind counts, and the loader prefers the property segment.
            for segment in headers.segments_of("GNU_PROPERTY") + headers.segments_of("NOTE"):
                area = headers.window.part(segment.offset, segment.file_size, "a note")
                self._loaded.read(area, segment.align)

        self._in_sections = _NoteReader(headers)
        sections = list(filter(_is_wanted, headers.sections_of("NOTE")))
        for section in sections:
            self._in_sections.read(headers.contents(section), section.align)

        trusted = self._in_sections if sections else self._loaded
        self.gap = () if trusted.is_whole else ("a note is damaged",)
        self._all = self._in_sections.notes | self._loaded.notes

    def has_owner(self, owner: bytes) -> bool:
        return any(kind.owner == owner for kind in self._all)

    @property
    def dlopen(self) -> list[bytes]:
        """The JSON of each dlopen note."""
        return self._dlopen_notes.dlopen

    @property
    def has_whole_dlopen_notes(self) -> bool:
        # A stale segment is no loss where the sections show that there is no such note.
        if self._headers.sections and self._dlopen_notes is self._loaded:
            return True
        return self._dlopen_notes.is_whole

    @cached_property
    def _dlopen_notes(self) -> "_NoteReader":
        section = self._headers.section(".note.dlopen")
        if section is None:
            return self._loaded
        reader = _NoteReader(self._headers)
        reader.read(self._headers.contents(section), section.align)
        return reader

    @property
    def build_id(self) -> str | None:
        return self._all.get(_BUILD_ID, b"").hex() or None

    @property
    def abi_tag(self) -> str | None:
        layout = self._headers.records["Elf_abi"]
        data = self._all.get(_ABI_TAG, b"")
        if len(data) < layout.size:
            return None
        tag = layout.read(data)
        system = _SYSTEMS.get(tag.abi_os, tag.abi_os)
        return f"{system}-{tag.abi_major}.{tag.abi_minor}.{tag.abi_tiny}"

    @cached_property
    def properties(self) -> dict[int, int]:
        """Those that the loader sees; in an object file, those that the linker sees."""
        records = self._headers.records
        layout = records["Elf_Prop"]
        reader = self._in_sections if self._headers.type == "REL" else self._loaded
        data = reader.notes.get(_PROPERTIES, b"")
        values = {}
        offset = 0
        while offset + layout.size + _PROPERTY_SIZE <= len(data):
            header = layout.read(data, offset)
            offset += layout.size
            if header.pr_datasz == _PROPERTY_SIZE:
                value = data[offset : offset + _PROPERTY_SIZE]
                values[header.pr_type] = numbers(value, "I", records.order)[0]
            offset += round_up(header.pr_datasz, records.word_size)
        return values


class _NoteReader:
    """Collects the first note of each kind from segments, or from sections."""

    def __init__(self, headers: Headers) -> None:
        self._layout = headers.records["Elf_Nhdr"]
        self.notes: dict[_NoteKind, bytes] = {}
        self.dlopen: list[bytes] = []  # of this kind, every note counts
        self.is_whole = True

    def read(self, area: FileSlice, alignment: int) -> None:
        data = area.peek(0, _LARGEST_AREA)
        if alignment == 8 and self._collect(data, alignment=8):
            return
        # Also where 8 is stated: patchelf merges notes of both alignments into one segment.
        if not self._collect(data, alignment=4):
            self.is_whole = False

    def _collect(self, data: bytes, *, alignment: int) -> bool:
        """False if a note runs past the end."""
        offset = 0
        while offset + self._layout.size <= len(data):
            header = self._layout.read(data, offset)
            owner_start = offset + self._layout.size
            owner_end = owner_start + header.n_namesz
            start = round_up(owner_end, alignment)
            end = start + header.n_descsz
            if owner_end > len(data) or (header.n_descsz and end > len(data)):
                return False
            owner = data[owner_start:owner_end].rstrip(b"\0")
            kind = _NoteKind(owner=owner, type=header.n_type)
            self.notes.setdefault(kind, data[start:end])
            if kind == _DLOPEN:
                self.dlopen.append(data[start:end])
            offset = round_up(end, alignment)
        return True


def _is_wanted(section: Section) -> bool:
    """Other tools' notes hold nothing that binaudit reads, and not all follow the format."""
    if section.name in (".note", ".notes"):
        return True
    return section.name.startswith((".note.gnu", ".note.go", ".note.ABI"))
