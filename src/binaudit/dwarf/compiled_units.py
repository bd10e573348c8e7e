"""The compilation units, from the first entry of each."""

from collections.abc import Iterator
from typing import cast

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.ranges import BaseAddressEntry

from binaudit.dwarf.opener import open_dwarf, reading_dwarf
from binaudit.dwarf.origins import LANGUAGES, LINK_TIME_PRODUCER, CompiledUnit, UnitOrigin
from binaudit.elf.facts import Facts
from binaudit.names.encoding import decode

_COMPILED = ("DW_TAG_compile_unit", "DW_TAG_skeleton_unit")  # not partial and type units
_SPLIT_NAMES = ("DW_AT_dwo_name", "DW_AT_GNU_dwo_name")
_IN_ANOTHER_UNIT = ("DW_FORM_ref_addr", "DW_FORM_GNU_ref_alt", "DW_FORM_ref_sup4")
_LONGEST_ORIGIN_CHAIN = 8


def read_units(facts: Facts) -> list[CompiledUnit]:
    dwarf = open_dwarf(facts)
    if dwarf is None:
        return []
    with reading_dwarf():
        tops = [unit.get_top_DIE() for unit in dwarf.iter_CUs()]
        return [_unit(top) for top in tops if top.tag in _COMPILED]


def _unit(top: DIE) -> CompiledUnit:
    producer = text_of(top, "DW_AT_producer")
    is_link_time = producer.startswith(LINK_TIME_PRODUCER)
    return CompiledUnit(
        name=text_of(top, "DW_AT_name", *_SPLIT_NAMES) or "a unit with no name",
        producer=producer,
        code=tuple(_code_with_origin(top) if is_link_time else code_of(top)),
    )


def origin_of(top: DIE) -> UnitOrigin:
    language = top.attributes.get("DW_AT_language")
    return UnitOrigin(
        language=LANGUAGES.get(language.value, "other") if language else "other",
        producer=text_of(top, "DW_AT_producer"),
        is_skeleton=any(name in top.attributes for name in _SPLIT_NAMES),
    )


def text_of(entry: DIE, *names: str) -> str:
    for name in names:
        attribute = entry.attributes.get(name)
        if attribute is not None and isinstance(attribute.value, bytes):
            return decode(attribute.value)
    return ""


def _code_with_origin(top: DIE) -> Iterator[range]:
    """gcc's link-time unit also spans the code of sources that were compiled without -g."""
    end = top.cu.cu_offset + top.cu.size
    offset = top.offset + top.size
    while offset < end:  # every entry, since functions also lie in namespaces and in each other
        entry = DIE(top.cu, top.stream, offset)
        if entry.tag == "DW_TAG_subprogram" and _comes_from_another_unit(entry):
            yield from code_of(entry)
        offset += entry.size


def _comes_from_another_unit(entry: DIE) -> bool:
    for _ in range(_LONGEST_ORIGIN_CHAIN):
        origin = entry.attributes.get("DW_AT_abstract_origin")
        if origin is None:
            return False
        if origin.form in _IN_ANOTHER_UNIT:
            return True
        entry = entry.get_DIE_from_attribute("DW_AT_abstract_origin")
    return False


def code_of(entry: DIE) -> Iterator[range]:
    """Linkers leave the code that they discard at address 0. It is left out."""
    if "DW_AT_ranges" in entry.attributes:
        yield from _listed_code(entry)
        return
    start = _start(entry)
    end = entry.attributes.get("DW_AT_high_pc")
    if not start or end is None:
        return
    is_address = end.form.startswith("DW_FORM_addr")
    yield range(start, end.value if is_address else start + end.value)


def _start(entry: DIE) -> int:
    start = entry.attributes.get("DW_AT_low_pc")
    # An index of split DWARF 4, which pyelftools does not resolve, is no address.
    if start is None or not start.form.startswith("DW_FORM_addr"):
        return 0
    return int(start.value)


def _listed_code(entry: DIE) -> Iterator[range]:
    lists = entry.dwarfinfo.range_lists()
    if lists is None:
        raise LookupError("the section of address ranges is missing")
    base = _start(entry.cu.get_top_DIE())
    is_discarded = False
    offset = entry.attributes["DW_AT_ranges"].value
    for row in lists.get_range_list_at_offset(offset, cast(CompileUnit, entry.cu)):
        if isinstance(row, BaseAddressEntry):
            base = row.base_address
            is_discarded = not base
        elif row.is_absolute:
            if row.begin_offset:
                yield range(row.begin_offset, row.end_offset)
        elif not is_discarded and base + row.begin_offset:
            yield range(base + row.begin_offset, base + row.end_offset)
