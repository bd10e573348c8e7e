"""The dynamic segment and the tables that it names, found as the loader finds them: by address."""

from collections.abc import Sequence
from functools import cached_property

from binaudit.elf.tables.decoding import Version, Versions, decode_entries
from binaudit.elf.tables.headers import Headers, Section, Segment
from binaudit.elf.tables.strings import name_at
from binaudit.elf.tables.tags import FLAG_BITS, Tag
from binaudit.elf.tables.versions import INDEX_MASK, read_versions
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.names.encoding import decode

__all__ = ["FLAG_BITS", "Dynamic", "Tag", "Version"]

_TAG_OF_SECTION_TYPE = {"DYNSYM": Tag.SYMTAB, "GNU_versym": Tag.VERSYM, "GNU_verneed": Tag.VERNEED}
_TABLE_NAMES = {tag: f"the table of DT_{tag.name}" for tag in Tag}


class Dynamic:
    """A file with no dynamic segment has an empty one."""

    def __init__(self, headers: Headers, *, loaded: bool) -> None:
        self.headers = headers
        self.entries = _read_entries(headers) if loaded else []
        self.values = dict(self.entries)  # of a repeated tag, the loader keeps the last
        if loaded:
            for section in headers.sections_of(*_TAG_OF_SECTION_TYPE):
                self._compare_with(section)

    def __contains__(self, tag: Tag) -> bool:
        return tag in self.values

    def table(self, tag: Tag, size: int | None = None) -> FileSlice:
        """Without a size, up to the end of the segment that holds the table."""
        if tag not in self:
            raise InputError(f"damaged: the dynamic segment has no DT_{tag.name}")
        what = _TABLE_NAMES[tag]
        rest = self.headers.at(self.values[tag], what)
        if size is None:
            return rest
        return rest.part(0, size, what)

    @cached_property
    def strings(self) -> FileSlice:
        return self.table(Tag.STRTAB, self.values.get(Tag.STRSZ, 0))

    def texts(self, tag: Tag) -> tuple[str, ...]:
        """The string of each entry with this tag."""
        offsets = [value for entry_tag, value in self.entries if entry_tag == tag]
        return tuple(decode(name_at(self.strings, at, f"DT_{tag.name}")) for at in offsets)

    def text(self, tag: Tag) -> str | None:
        if tag not in self:
            return None
        return self.texts(tag)[-1]

    @cached_property
    def flags(self) -> list[str]:
        return [
            name for name, flag in FLAG_BITS.items() if self.values.get(flag.tag, 0) & flag.mask
        ]

    @property
    def version_needs(self) -> Sequence[Version]:
        return self._versions.needed

    @cached_property
    def version_definitions(self) -> dict[int, Version]:
        """By index."""
        return {version.index & INDEX_MASK: version for version in self._versions.defined}

    @cached_property
    def _versions(self) -> Versions:
        if Tag.VERNEED not in self and Tag.VERDEF not in self:
            return Versions(needed=[], defined=[])
        return read_versions(
            self.headers.records,
            needs=self._table_if_present(Tag.VERNEED),
            library_count=self.values.get(Tag.VERNEEDNUM),
            definitions=self._table_if_present(Tag.VERDEF),
            strings=self.strings,
        )

    def _table_if_present(self, tag: Tag) -> FileSlice | None:
        return self.table(tag) if tag in self else None

    def _compare_with(self, section: Section) -> None:
        """Where two descriptions of one table disagree, either may be the damaged one."""
        tag = _TAG_OF_SECTION_TYPE[section.type]
        if not section.size or self._was_removed(tag):
            return
        if self.values.get(tag) != section.address or not self._starts_at(tag, section):
            raise InputError(f"damaged: the dynamic segment and section {section.name} disagree")
        if tag != Tag.SYMTAB:
            return
        sections = self.headers.sections
        if section.link >= len(sections) or not self._starts_at(Tag.STRTAB, sections[section.link]):
            raise InputError(
                "damaged: DT_STRTAB and the string table of the dynamic symbols disagree"
            )

    def _starts_at(self, tag: Tag, section: Section) -> bool:
        return self.table(tag).start == self.headers.contents(section).start

    def _was_removed(self, tag: Tag) -> bool:
        """Editors drop the version tags together and leave their sections behind."""
        if tag == Tag.SYMTAB:
            return False
        return self.values.keys().isdisjoint((Tag.VERNEED, Tag.VERNEEDNUM, Tag.VERSYM))


def _read_entries(headers: Headers) -> list[tuple[int, int]]:
    """The tag and value of each entry before the end mark."""
    segment = _dynamic_segment(headers)
    if segment is None:
        return []
    layout = headers.records["Elf_Dyn"]
    data = _locate(headers, segment).peek(0, segment.file_size)
    tags = layout.column(data[: len(data) - len(data) % layout.size], "d_tag")
    if 0 not in tags:
        raise InputError("damaged: the dynamic segment has no end mark")
    count = tags.index(0)
    # Entries after the end mark count here, since a stray end mark would hide them.
    is_linked = headers.segment("INTERP") or Tag.NEEDED in tags or Tag.SYMTAB in tags
    if is_linked and not {Tag.SYMTAB, Tag.STRTAB, Tag.STRSZ}.issubset(tags[:count]):
        raise InputError("damaged: the dynamic segment names no symbol or string table")
    return decode_entries(headers.records, data[: count * layout.size])


def _dynamic_segment(headers: Headers) -> Segment | None:
    segments = headers.segments_of("DYNAMIC")
    if len(segments) > 1:
        raise InputError("damaged: there is more than one dynamic segment")
    if segments:
        return segments[0]
    if headers.sections_of("DYNAMIC"):
        raise InputError("damaged: there is a dynamic section but no dynamic segment")
    return None


def _locate(headers: Headers, segment: Segment) -> FileSlice:
    table = headers.at(segment.address, "the dynamic segment")
    stated_starts = [headers.contents(section).start for section in headers.sections_of("DYNAMIC")]
    if not stated_starts:
        stated_starts = [headers.window.start + segment.offset]
    if table.start not in stated_starts:
        raise InputError("damaged: the address and the file offset of the dynamic segment disagree")
    return table
