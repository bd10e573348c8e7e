"""Gives pyelftools a file's DWARF, from sections that we expand and relocate ourselves."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct import ConstructError
from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from binaudit.dwarf.objects import relocate
from binaudit.elf.compressed import expanded_pieces, plain_name
from binaudit.elf.facts import Facts
from binaudit.elf.tables.headers import Headers
from binaudit.errors import InputError

# pyelftools checks little, so damage surfaces as whatever the bad value leads to.
_SIGNS_OF_DAMAGE = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    ConstructError,
    DWARFError,
    ELFError,
    LookupError,
    NotImplementedError,
    TypeError,
    ValueError,
    struct.error,
)


@contextmanager
def reading_dwarf() -> Iterator[None]:
    """pyelftools decodes lazily, so every use of what `open_dwarf` returns belongs in this."""
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(f"its DWARF is damaged or unsupported: {error!r}") from None


def open_dwarf(facts: Facts, *, with_lines: bool = False) -> DWARFInfo | None:
    """Units and types, but no frames. They may lie in a debug file, and in dwz's shared file."""
    sections = facts.debug_sections
    dwarf = _open(sections.headers, with_lines)
    if not dwarf.has_debug_info:
        return None
    if sections.shared:
        dwarf.supplementary_dwarfinfo = _open(sections.shared.headers, with_lines)
    return dwarf


def _open(headers: Headers, with_lines: bool) -> DWARFInfo:
    config = DwarfConfig(
        little_endian=headers.order == "<",
        machine_arch=headers.machine,
        default_address_size=headers.bits // 8,
    )
    return DWARFInfo(
        config=config,
        debug_info_sec=_section(headers, ".debug_info"),
        debug_abbrev_sec=_section(headers, ".debug_abbrev"),
        debug_types_sec=_section(headers, ".debug_types"),
        debug_str_sec=_section(headers, ".debug_str"),
        debug_line_str_sec=_section(headers, ".debug_line_str"),
        debug_str_offsets_sec=_section(headers, ".debug_str_offsets"),
        debug_addr_sec=_section(headers, ".debug_addr"),
        debug_ranges_sec=_section(headers, ".debug_ranges"),
        debug_rnglists_sec=_section(headers, ".debug_rnglists"),
        # Decoding an entry that has a location list by index needs this one.
        debug_loclists_sec=_section(headers, ".debug_loclists"),
        debug_line_sec=_section(headers, ".debug_line") if with_lines else None,
        debug_aranges_sec=None,
        debug_frame_sec=None,
        eh_frame_sec=None,
        debug_loc_sec=None,
        debug_pubtypes_sec=None,
        debug_pubnames_sec=None,
        debug_sup_sec=None,
        gnu_debugaltlink_sec=None,
    )


def _section(headers: Headers, name: str) -> DebugSectionDescriptor | None:
    """An object file has several of a name if each type is in a group. They are joined."""
    stream = BytesIO()
    for index, section in enumerate(headers.sections):
        if plain_name(section) != name:
            continue
        start = stream.tell()
        stream.writelines(expanded_pieces(headers, section))
        if headers.type == "REL":
            with stream.getbuffer() as whole, whole[start:] as contents:
                relocate(headers, index, contents)
    size = stream.tell()
    if not size:
        return None
    return DebugSectionDescriptor(stream=stream, name=name, global_offset=0, size=size, address=0)
