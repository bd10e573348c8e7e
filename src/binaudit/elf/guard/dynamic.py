"""Finds the dynamic segment as the loader does, and compares it with the section headers."""

from binaudit.elf.guard.versions import read_versions
from binaudit.elf.tables.dynamic import Dynamic, Tag
from binaudit.elf.tables.headers import Headers, Section, Segment
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice

_TAG_OF_SECTION_TYPE = {"DYNSYM": Tag.SYMTAB, "GNU_versym": Tag.VERSYM, "GNU_verneed": Tag.VERNEED}


def read_dynamic(headers: Headers) -> Dynamic:
    dynamic = Dynamic(headers, _read_entries(headers))
    for section in headers.sections_of(*_TAG_OF_SECTION_TYPE):
        _compare(dynamic, section)
    return Dynamic(headers, dynamic.entries, read_versions(dynamic))


def _read_entries(headers: Headers) -> list[tuple[int, int]]:
    """The tag and value of each entry before the end mark."""
    segments = headers.segments_of("DYNAMIC")
    if len(segments) > 1:
        raise InputError("damaged: there is more than one dynamic segment")
    if not segments and headers.sections_of("DYNAMIC"):
        raise InputError("damaged: there is a dynamic section but no dynamic segment")
    if not segments:
        return []
    data = _locate(headers, segments[0]).peek(0, segments[0].file_size)
    rows = list(headers.records["Elf_Dyn"].read_all(data))
    tags = [row.d_tag for row in rows]
    if 0 not in tags:
        raise InputError("damaged: the dynamic segment has no end mark")
    count = tags.index(0)
    # Entries after the end mark count here, since a stray end mark would hide them.
    is_linked = headers.segment("INTERP") or Tag.NEEDED in tags or Tag.SYMTAB in tags
    if is_linked and not {Tag.SYMTAB, Tag.STRTAB, Tag.STRSZ}.issubset(tags[:count]):
        raise InputError("damaged: the dynamic segment names no symbol or string table")
    return [(row.d_tag, row.d_val) for row in rows[:count]]


def _locate(headers: Headers, segment: Segment) -> FileSlice:
    table = headers.at(segment.address, "the dynamic segment")
    stated_starts = [headers.contents(section).start for section in headers.sections_of("DYNAMIC")]
    if not stated_starts:
        stated_starts = [headers.window.start + segment.offset]
    if table.start not in stated_starts:
        raise InputError("damaged: the address and the file offset of the dynamic segment disagree")
    return table


def _compare(dynamic: Dynamic, section: Section) -> None:
    """Where two descriptions of one table disagree, either may be the damaged one."""
    tag = _TAG_OF_SECTION_TYPE[section.type]
    if not section.size or _was_removed(dynamic, tag):
        return
    if tag == Tag.VERSYM and tag not in dynamic and dynamic.is_for_solaris:
        return  # its linker writes the section for tools, and the loader does without
    if dynamic.values.get(tag) != section.address or not _starts_at(dynamic, tag, section):
        raise InputError(f"damaged: the dynamic segment and section {section.name} disagree")
    if tag != Tag.SYMTAB:
        return
    sections = dynamic.headers.sections
    if section.link >= len(sections) or not _starts_at(dynamic, Tag.STRTAB, sections[section.link]):
        raise InputError("damaged: DT_STRTAB and the string table of the dynamic symbols disagree")


def _starts_at(dynamic: Dynamic, tag: Tag, section: Section) -> bool:
    return dynamic.table(tag).start == dynamic.headers.contents(section).start


def _was_removed(dynamic: Dynamic, tag: Tag) -> bool:
    """Editors drop the version tags together and leave their sections behind."""
    if tag == Tag.SYMTAB:
        return False
    return dynamic.values.keys().isdisjoint((Tag.VERNEED, Tag.VERNEEDNUM, Tag.VERSYM))
