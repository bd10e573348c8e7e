"""The dynamic segment and its version tables, found the way the loader finds them: by address."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from binaudit.elf.tables.headers import Headers, string_at
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice


class Tag(IntEnum):
    NEEDED = 1
    PLTRELSZ = 2
    PLTGOT = 3
    HASH = 4
    STRTAB = 5
    SYMTAB = 6
    RELA = 7
    RELASZ = 8
    STRSZ = 10
    SONAME = 14
    RPATH = 15
    REL = 17
    RELSZ = 18
    PLTREL = 20
    DEBUG = 21
    TEXTREL = 22
    JMPREL = 23
    BIND_NOW = 24
    RUNPATH = 29
    FLAGS = 30
    RELRSZ = 35
    RELR = 36
    ANDROID_REL = 0x6000000F
    ANDROID_RELA = 0x60000011
    GNU_HASH = 0x6FFFFEF5
    VERSYM = 0x6FFFFFF0
    FLAGS_1 = 0x6FFFFFFB
    VERDEF = 0x6FFFFFFC
    VERNEED = 0x6FFFFFFE
    VERNEEDNUM = 0x6FFFFFFF
    MIPS_SYMTABNO = 0x70000011
    FILTER = 0x7FFFFFFF


# Names in the order of their bits.
_FLAGS = "ORIGIN SYMBOLIC TEXTREL BIND_NOW STATIC_TLS"
_FLAGS_1 = (
    "NOW GLOBAL GROUP NODELETE LOADFLTR INITFIRST NOOPEN ORIGIN DIRECT TRANS INTERPOSE NODEFLIB NODUMP "
    "CONFALT ENDFILTEE DISPRELDNE DISPRELPND NODIRECT IGNMULDEF NOKSYMS NOHDR EDITED NORELOC SYMINTPOSE "
    "GLOBAUDIT SINGLETON STUB PIE KMOD WEAKFILTER NOCOMMON"
)
FLAG_BITS = {
    prefix + name: (tag, bit)
    for tag, prefix, names in ((Tag.FLAGS, "DF_", _FLAGS), (Tag.FLAGS_1, "DF_1_", _FLAGS_1))
    for bit, name in enumerate(names.split())
}
_TABLE_TAGS = {"DYNSYM": Tag.SYMTAB, "GNU_versym": Tag.VERSYM, "GNU_verneed": Tag.VERNEED}
_MOST_VERSIONS = 0x8000  # a symbol's version index has 15 bits


class Version(NamedTuple):
    name: str
    library: str = ""  # empty for a version that this file defines


class Dynamic:
    """A file with no dynamic segment has an empty one."""

    def __init__(self, headers: Headers, *, loaded: bool) -> None:
        self.headers = headers
        self.entries = _read_entries(headers) if loaded else []
        self.values = dict(self.entries)  # of a repeated tag, the loader keeps the last
        if loaded:
            self._compare_with_sections()

    def __contains__(self, tag: Tag) -> bool:
        return tag in self.values

    def table(self, tag: Tag, size: int | None = None) -> FileSlice:
        what = f"the table of DT_{tag.name}"
        if tag not in self:
            raise InputError(f"damaged: the dynamic segment has no DT_{tag.name}")
        rest = self.headers.at(self.values[tag], what)
        return rest if size is None else rest.part(0, size, what)

    @cached_property
    def strings(self) -> bytes:
        return self.table(Tag.STRTAB, self.values.get(Tag.STRSZ, 0)).read_all()

    def texts(self, tag: Tag) -> tuple[str, ...]:
        return tuple(
            string_at(self.strings, at, f"DT_{tag.name}") for key, at in self.entries if key == tag
        )

    def text(self, tag: Tag) -> str | None:
        return self.texts(tag)[-1] if tag in self else None

    @cached_property
    def flags(self) -> list[str]:
        return [
            name for name, (tag, bit) in FLAG_BITS.items() if self.values.get(tag, 0) >> bit & 1
        ]

    @cached_property
    def version_needs(self) -> list[tuple[int, Version]]:
        """Each requirement, with the index by which symbols name it."""
        if Tag.VERNEED not in self:
            return []
        table = self.table(Tag.VERNEED)
        libraries = list(self._chain(table, 0, "HHIII"))
        if len(libraries) != self.values.get(Tag.VERNEEDNUM, len(libraries)):
            raise InputError(
                "damaged: the version-needs table is not as long as DT_VERNEEDNUM says"
            )
        needs: list[tuple[int, Version]] = []
        for at, (_, count, file, first, _) in libraries:
            library = string_at(self.strings, file, "a versioned library's name")
            versions = list(self._chain(table, at + first, "IHHII"))
            if len(versions) != count or len(needs) > _MOST_VERSIONS:
                raise InputError(
                    f"damaged: the versions needed from {library} are not as many as stated"
                )
            for _, (_, _, index, name, _) in versions:
                needs.append(
                    (index & 0x7FFF, Version(string_at(self.strings, name, "a version"), library))
                )
        return needs

    @cached_property
    def version_definitions(self) -> dict[int, Version]:
        if Tag.VERDEF not in self:
            return {}
        table = self.table(Tag.VERDEF)
        defined = {}
        for at, (_, _, index, _, _, first, _) in self._chain(table, 0, "HHHHIII"):
            (name,) = struct.unpack(
                self.headers.order + "I", table.read(at + first, 4, "a version")
            )
            defined[index & 0x7FFF] = Version(string_at(self.strings, name, "a version"))
        return defined

    def _chain(
        self, table: FileSlice, at: int, fields: str
    ) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Records whose last field is the distance to the next."""
        layout = struct.Struct(self.headers.order + fields)
        for _ in range(_MOST_VERSIONS):
            record = layout.unpack(table.read(at, layout.size, "a version table"))
            yield at, record
            if not record[-1]:
                return
            at += record[-1]
        raise InputError("damaged: a version table does not end")

    def _compare_with_sections(self) -> None:
        """Where two descriptions of one table disagree, either may be the damaged one."""
        sections = self.headers.sections
        for section in self.headers.sections_of(*_TABLE_TAGS):
            tag = _TABLE_TAGS[section.type]
            if not section.size or (
                tag not in self and tag != Tag.SYMTAB and self._was_removed(tag)
            ):
                continue
            if self.values.get(tag) != section.address or (
                self.table(tag).start != self.headers.contents(section).start
            ):
                raise InputError(
                    f"damaged: the dynamic segment and section {section.name} disagree"
                )
            if tag == Tag.SYMTAB and not (
                section.link < len(sections)
                and self.headers.contents(sections[section.link]).start
                == self.table(Tag.STRTAB).start
            ):
                raise InputError(
                    "damaged: DT_STRTAB and the string table of the dynamic symbols disagree"
                )

    def _was_removed(self, tag: Tag) -> bool:
        """Editors drop the version tags together and leave their sections behind."""
        return not any(other in self for other in (Tag.VERNEED, Tag.VERNEEDNUM)) and (
            tag == Tag.VERSYM or Tag.VERSYM not in self
        )


def _read_entries(headers: Headers) -> list[tuple[int, int]]:
    segments = [segment for segment in headers.segments if segment.type == "DYNAMIC"]
    if len(segments) > 1:
        raise InputError("damaged: there is more than one dynamic segment")
    if not segments:
        if headers.sections_of("DYNAMIC"):
            raise InputError("damaged: there is a dynamic section but no dynamic segment")
        return []
    table = headers.at(segments[0].address, "the dynamic segment")
    stated = [headers.contents(section).start for section in headers.sections_of("DYNAMIC")]
    if table.start not in (stated or [headers.window.start + segments[0].offset]):
        raise InputError("damaged: the address and the file offset of the dynamic segment disagree")
    layout = struct.Struct(headers.order + ("QQ" if headers.bits == 64 else "II"))
    data = table.peek(0, segments[0].file_size)
    entries = list(layout.iter_unpack(data[: len(data) - len(data) % layout.size]))
    end = next((index for index, (tag, _) in enumerate(entries) if not tag), None)
    if end is None:
        raise InputError("damaged: the dynamic segment has no end mark")
    if not {Tag.SYMTAB, Tag.STRTAB, Tag.STRSZ} <= {tag for tag, _ in entries[:end]} and (
        headers.segment("INTERP") or any(tag in (Tag.NEEDED, Tag.SYMTAB) for tag, _ in entries)
    ):
        raise InputError("damaged: the dynamic segment names no symbol or string table")
    return entries[:end]
