"""The dynamic segment and the tables that it names, found as the loader finds them: by address."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from elftools.elf.enums import ENUM_D_TAG_SOLARIS, ENUM_EI_OSABI

from binaudit.elf.tables.headers import Headers
from binaudit.elf.tables.strings import name_at
from binaudit.elf.tables.tags import FLAGS, FLAGS_1, Tag
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

__all__ = ["Dynamic", "Tag", "Version", "Versions"]

INDEX_MASK = 0x7FFF  # the top bit of a version's index marks it as hidden
_WEAK = 0x2  # VER_FLG_WEAK
_SOLARIS = ENUM_EI_OSABI["ELFOSABI_SOLARIS"]
_SOLARIS_LINKER = ENUM_D_TAG_SOLARIS["DT_SUNW_LDMACH"]
# Solaris gave these numbers meanings of its own before Android did.
_ANDROID_TAGS = (Tag.ANDROID_REL, Tag.ANDROID_RELSZ, Tag.ANDROID_RELA, Tag.ANDROID_RELASZ)


@dataclass(frozen=True, kw_only=True, slots=True)
class Version:
    index: int  # the number by which symbols name it
    name: str
    library: str = ""  # empty for a version that this file defines
    flags: int = 0  # of a needed one

    @property
    def is_weak(self) -> bool:
        """The loader goes on without it."""
        return bool(self.flags & _WEAK)


@dataclass(frozen=True, kw_only=True)
class Versions:
    needed: Sequence[Version] = ()
    defined: Sequence[Version] = ()


_NO_VERSIONS = Versions()


class Dynamic:
    """`entries` are the tags and values before the end mark. A file may have none."""

    def __init__(
        self,
        headers: Headers,
        entries: Sequence[tuple[int, int]] = (),
        versions: Versions = _NO_VERSIONS,
    ) -> None:
        self.headers = headers
        self.entries = entries
        self.versions = versions
        self.values = dict(entries)  # of a repeated tag, the loader keeps the last
        self.is_for_solaris = headers.os_abi == _SOLARIS or _SOLARIS_LINKER in self.values
        if self.is_for_solaris:
            self.values = {tag: value for tag, value in entries if tag not in _ANDROID_TAGS}

    def __contains__(self, tag: Tag) -> bool:
        return tag in self.values

    def table(self, tag: Tag, size: int | None = None) -> FileSlice:
        """Without a size, up to the end of the segment that holds the table."""
        if tag not in self:
            raise InputError(f"damaged: the dynamic segment has no DT_{tag.name}")
        what = f"the table of DT_{tag.name}"
        rest = self.headers.at(self.values[tag], what)
        if size is None:
            return rest
        return rest.part(0, size, what)

    @cached_property
    def strings(self) -> FileSlice:
        return self.table(Tag.STRTAB, self.values.get(Tag.STRSZ, 0))

    def string_at(self, offset: int, what: str) -> str:
        return decode(name_at(self.strings, offset, what))

    def texts(self, tag: Tag) -> tuple[str, ...]:
        """The string of each entry with this tag."""
        offsets = [value for entry_tag, value in self.entries if entry_tag == tag]
        return tuple(self.string_at(offset, f"DT_{tag.name}") for offset in offsets)

    def text(self, tag: Tag) -> str | None:
        if tag not in self:
            return None
        return self.texts(tag)[-1]

    @cached_property
    def flags(self) -> list[str]:
        names = []
        for tag, masks in ((Tag.FLAGS, FLAGS), (Tag.FLAGS_1, FLAGS_1)):
            names += [name for name, mask in masks.items() if self.values.get(tag, 0) & mask]
        return names

    @cached_property
    def version_definitions(self) -> dict[int, Version]:
        """By index."""
        return {version.index & INDEX_MASK: version for version in self.versions.defined}
