"""The lists of what a file is made of: segments, sections and strings."""

from collections.abc import Iterator
from itertools import chain

from binaudit.checks.framework.advice import NO_SECTION_HEADERS
from binaudit.checks.framework.file_list import LOW_RISKS, FileList, Wording
from binaudit.elf.facts import Facts
from binaudit.elf.printable import strings_in, strings_near
from binaudit.elf.tables.headers import Section
from binaudit.gpu.device import all_device_code
from binaudit.gpu.units import DeviceCode
from binaudit.model.items import Item, Listing, listing_of
from binaudit.model.summary import ALL_KINDS
from binaudit.names.encoding import encode
from binaudit.patterns import Domain, PatternSet

_SHF_TLS = 0x400


def _segments(facts: Facts, wanted: PatternSet | None) -> Listing:
    items = []
    for number, segment in enumerate(facts.headers.segments):
        items.append(Item(f"{segment.type}:{segment.permissions}", identity=str(number)))
    return Listing(certain=items)


def _sections(facts: Facts, wanted: PatternSet | None) -> Listing:
    names = [section.name for section in facts.headers.sections if section.name]
    return listing_of(names, () if facts.headers.sections else NO_SECTION_HEADERS)


def _section_permissions(facts: Facts, wanted: PatternSet | None) -> Listing:
    names = []
    for section in filter(_is_loaded, facts.headers.sections):
        for load in facts.headers.loads:
            if load.address <= section.address < load.address + load.memory_size:
                names.append(f"{section.name}:{load.permissions}")
    return listing_of(names, () if facts.headers.sections else NO_SECTION_HEADERS)


def _is_loaded(section: Section) -> bool:
    # Thread-local .tbss takes no room, so it has an address but lies in no segment.
    if section.flags & _SHF_TLS and not section.in_file:
        return False
    return section.allocated and section.size > 0


def _strings(facts: Facts, wanted: PatternSet | None) -> Listing:
    fragments = wanted.fragments if wanted else None
    needles = [encode(fragment) for fragment in fragments or [""]]
    code = DeviceCode() if facts.kind in ("debug", "core") else all_device_code(facts)
    strings = chain(strings_near(facts.headers, needles), _compressed_strings(code, needles))
    return Listing(certain=strings, gap=code.gap if code.is_damaged else ())


def _compressed_strings(code: DeviceCode, needles: list[bytes]) -> Iterator[Item]:
    for entry in (entry for unit in code.units for entry in unit.entries):
        if not entry.codec or entry.target.startswith("lto_"):  # that is no ordinary stream
            continue
        evidence = (f"in the compressed device code for {entry.target}",)
        for text in dict.fromkeys(strings_in(entry.payload(), needles)):
            yield Item(text.decode("ascii"), evidence=evidence)


SEGMENTS = FileList(
    name="segments",
    doc="Each program header with its permissions, as `LOAD:RX` or `GNU_STACK:RW`. Repeats count.",
    items=_segments,
    wording=Wording(verb="has", noun="segment{s}"),
    fix="Change the linker's -z options or its script.",
    example='{deny: "LOAD:*WX"}',
    risks=LOW_RISKS,
    domain=Domain.SEGMENT,
)

SECTIONS = FileList(
    name="sections",
    doc="Section names. Not known without section headers.",
    items=_sections,
    wording=Wording(verb="has", noun="section{s}"),
    fix="strip and objcopy --remove-section remove sections; -g adds those for debugging.",
    example='{deny: ".debug_*"}',
    risks=LOW_RISKS,
    domain=Domain.SECTION,
    kinds=ALL_KINDS - {"core"},
    elf_only=True,
)

SECTION_PERMISSIONS = FileList(
    name="section_permissions",
    doc="Each loaded section with the permissions of the segment that it lies in, as `.text:RX`.",
    items=_section_permissions,
    wording=Wording(verb="has", noun="section mapping{s}"),
    fix="Link with -Wl,-z,separate-code, or change the linker script.",
    example='{deny: ".rodata:*", except: ".rodata:R"}',
    risks=LOW_RISKS,
    domain=Domain.MAPPING,
)

STRINGS = FileList(
    name="strings",
    doc=(
        "Runs of four or more printable ASCII characters, anywhere in the file. Compressed "
        "sections and device code are read as they are when expanded."
    ),
    items=_strings,
    wording=Wording(verb="holds", noun="string{s}"),
    fix="Change the source; for a build path, compile with -ffile-prefix-map=DIR=.",
    example='{deny: "*/home/*"}',
    risks=None,  # too many, and too slow to read
    domain=Domain.STRING,
    kinds=ALL_KINDS,
    costly=True,
)
