"""The features that the linker brings. They show in the segments and the dynamic table."""

from binaudit.checks.hardening.answer import Answer, missing, not_applicable, present, unknown
from binaudit.elf.facts import Facts
from binaudit.elf.tables.headers import PAGE, Segment
from binaudit.elf.tables.relocations import plt_relocations
from binaudit.elf.tables.tags import Tag

# The machines on which glibc makes the stack executable for a file that does not say.
_EXECUTABLE_STACK_PREFIXES = (
    "x86_64",
    "x32",
    "i686",
    "arm",
    "s390",
    "mips",
    "sparc",
    "alpha",
    "hppa",
    "m68k",
    "sh",
)
_EXECUTABLE_STACK_NAMES = ("ppc", "microblaze", "openrisc")  # whole names: ppc64 is not among them

# On these machines the linker puts the slots outside RELRO, whatever the flags.
_SLOTS_ALWAYS_WRITABLE = ("ppc", "sparc", "mips", "alpha", "hppa")

_TABLE_TAGS = (Tag.SYMTAB, Tag.STRTAB, Tag.RELA, Tag.REL, Tag.JMPREL)
_ELF_HEADER_SIZE = 64


def pie(facts: Facts) -> Answer:
    if facts.headers.type == "EXEC":
        return missing("its type is ET_EXEC, so it loads at a fixed address")
    return present("its type is ET_DYN")


def nx(facts: Facts) -> Answer:
    if facts.kind == "object":
        return _nx_of_object(facts)
    mark = "PT_GNU_STACK"
    stack = facts.headers.segment("GNU_STACK")
    if stack is None:
        return _nx_by_default(facts, mark)
    if "X" in stack.permissions:
        return _executable_stack(facts, f"{mark} asks for an executable stack")
    return present(mark)


def _nx_of_object(facts: Facts) -> Answer:
    if facts.headers.section(".rmeta") and not facts.has_code:
        return not_applicable("it is Rust metadata, which is never linked")
    mark = ".note.GNU-stack"
    note = facts.headers.section(mark)
    if note is None:
        return _nx_by_default(facts, mark)
    if note.executable:
        return _executable_stack(facts, f"{mark} asks for an executable stack")
    return present(mark)


def _nx_by_default(facts: Facts, mark: str) -> Answer:
    machine = facts.machine
    if machine.startswith(_EXECUTABLE_STACK_PREFIXES) or machine in _EXECUTABLE_STACK_NAMES:
        cause = f"it has no {mark}, which on {machine} means an executable stack"
        return _executable_stack(facts, cause)
    if facts.kind in ("library", "object"):
        return present(f"it has no {mark}, and the default on {machine} is not executable")
    return unknown(f"it has no {mark}, so the kernel's version decides")


def _executable_stack(facts: Facts, cause: str) -> Answer:
    if facts.kind == "library":
        return missing(f"{cause}, and glibc 2.41 and later refuse to dlopen such a library")
    return missing(cause)


def relro(facts: Facts) -> Answer:
    headers = facts.headers
    segment = headers.segment("GNU_RELRO")
    if segment and _reaches_page_boundary(segment):
        return present("PT_GNU_RELRO")
    if not any("W" in load.permissions for load in headers.loads):
        return not_applicable("no segment is writable")
    if not headers.segment("DYNAMIC") and facts.toolchain.is_pure_go:
        return not_applicable("a static Go program has no relocations")
    if segment and segment.memory_size:
        return missing("PT_GNU_RELRO reaches no page boundary, so it protects nothing")
    return missing("it has no PT_GNU_RELRO segment")


def _reaches_page_boundary(segment: Segment) -> bool:
    end = segment.address + segment.memory_size
    return end // PAGE > segment.address // PAGE


def bind_now(facts: Facts) -> Answer:
    dynamic = facts.dynamic
    if Tag.BIND_NOW in dynamic or "DF_BIND_NOW" in dynamic.flags or "DF_1_NOW" in dynamic.flags:
        return present("it asks for immediate binding")
    # MIPS binds lazily through its GOT, without PLT relocations.
    if not dynamic.values.get(Tag.PLTRELSZ) and not facts.machine.startswith("mips"):
        return not_applicable("it has no PLT relocations, so nothing binds lazily")
    return missing("it has PLT relocations, and none of DT_BIND_NOW, DF_BIND_NOW and DF_1_NOW")


def full_relro(facts: Facts) -> Answer:
    """For a file that has both `relro` and `bind_now`: whether the one covers the other's slots."""
    segment = facts.headers.segment("GNU_RELRO")
    if segment is None or facts.machine.startswith(_SLOTS_ALWAYS_WRITABLE):
        return present("PT_GNU_RELRO")
    end = segment.address + segment.memory_size
    pages = range(segment.address // PAGE, end // PAGE)
    for slot in plt_relocations(facts.dynamic):
        if slot.address // PAGE not in pages:
            return missing(
                f"the jump slot at {slot.address:#x} lies outside PT_GNU_RELRO, and stays writable",
                "a linker script must put .got.plt before DATA_SEGMENT_RELRO_END",
            )
    return present("PT_GNU_RELRO covers the jump slots")


def no_textrel(facts: Facts) -> Answer:
    if Tag.TEXTREL in facts.dynamic or "DF_TEXTREL" in facts.dynamic.flags:
        return missing("it has DT_TEXTREL: the loader must write to its code")
    if not facts.dynamic.entries:
        return not_applicable("it has no dynamic segment")
    return present("no DT_TEXTREL")


def no_wx(facts: Facts) -> Answer:
    for load in facts.headers.loads:
        if load.memory_size and "WX" in load.permissions:
            return missing(f"the segment at {load.address:#x} is writable and executable")
    return present("no segment is both")


def separate_code(facts: Facts) -> Answer:
    executable = [load for load in facts.headers.loads if "X" in load.permissions]
    code_segments = [load for load in executable if load.file_size]
    if not code_segments:
        return not_applicable("no segment is executable")
    for code in code_segments:
        data = _data_inside(facts, code) or _data_on_same_pages(facts, code)
        if data:
            return missing(f"executable pages also hold {data}")
    if not facts.headers.sections:
        return unknown("without section headers, data in the executable segment cannot be seen")
    return present("executable pages hold only code")


def _data_inside(facts: Facts, code: Segment) -> str | None:
    """Words for the first thing in an executable segment that is not code."""
    headers = facts.headers
    offsets = range(code.offset, code.offset + code.file_size)
    addresses = range(code.address, code.address + code.file_size)

    if offsets.start < _ELF_HEADER_SIZE or _overlap(offsets, headers.program_headers):
        return "the ELF headers"
    for segment in headers.segments:
        if segment.type == "NOTE" and segment.file_size and segment.offset in offsets:
            return "notes"
    for tag in _TABLE_TAGS:
        address = facts.dynamic.values.get(tag)
        if address and address in addresses:
            return "dynamic tables"
    for section in headers.sections:
        is_data = section.allocated and section.in_file and not section.executable
        if is_data and section.size and section.address in addresses:
            return f"section {section.name}"
    return None


def _data_on_same_pages(facts: Facts, code: Segment) -> str | None:
    """Whole pages are mapped, so the bytes just before and after the code are executable too."""
    first_page = code.offset // PAGE
    last_page = (code.offset + code.file_size - 1) // PAGE
    mapped = range(first_page * PAGE, (last_page + 1) * PAGE)
    for load in facts.headers.loads:
        if "X" in load.permissions or not load.file_size:
            continue
        if _overlap(mapped, range(load.offset, load.offset + load.file_size)):
            return f"bytes of the segment at {load.address:#x}"
    return None


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop
