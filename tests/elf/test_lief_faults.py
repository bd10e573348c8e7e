"""Each fault of LIEF that binaudit works around, shown on LIEF itself.

When a new LIEF fails the first assertion of one of these, that workaround can go.
"""

import warnings
from pathlib import Path

import lief
import pytest

from binaudit.elf.tables.relocations import packed_relocations
from binaudit.elf.tables.tags import Tag
from binaudit.errors import InputError
from tests.fixtures.tables import dynamic_entry, facts_of, link, set_dynamic_value
from tests.fixtures.witness import section_range
from tests.fixtures.workspace import (
    FUNCTION,
    calling,
    compiler,
    drop_section_headers,
    lib,
    poke,
    run,
    versioned_lib,
    write,
)

lief.logging.disable()


def names(rows):
    return [row.name for row in rows]


def assert_refused(path, cause):
    with pytest.raises(InputError, match=cause), facts_of(path):
        pass


def test_its_lists_of_imports_and_exports_leave_out_some_types():
    lib("a.so", calling("untyped") + "__thread int local_to_thread;")
    binary = lief.ELF.parse("a.so")
    assert "untyped" not in names(binary.imported_symbols)
    assert "local_to_thread" not in names(binary.exported_symbols)
    with facts_of("a.so") as facts:
        assert "untyped" in names(facts.imports)
        assert "local_to_thread" in names(facts.exports())


def test_it_reads_half_a_file_as_one_with_no_symbols():
    whole = lib("a.so", calling("bad")).read_bytes()
    write("a.so", whole[: len(whole) // 2])
    binary = lief.ELF.parse("a.so")
    assert names(binary.dynamic_symbols) == []
    assert_refused("a.so", "cut short")


@pytest.mark.parametrize("method", ["AUTO", "HASH", "SECTION", "RELOCATIONS"])
def test_it_cannot_count_the_symbols_of_a_file_with_no_exports_or_sections(method):
    source = '__asm__(".globl unreferenced");'
    lib("a.so", source, "-nostdlib", "-Wl,--hash-style=gnu")
    config = lief.ELF.ParserConfig()
    config.count_mtd = getattr(config.DYNSYM_COUNT, method)
    binary = lief.ELF.parse(drop_section_headers("a.so"), config)
    assert "unreferenced" not in names(binary.dynamic_symbols)
    with facts_of("a.so") as facts:
        assert "unreferenced" in names(facts.imports)


def test_it_says_nothing_of_a_name_that_it_cannot_read():
    symbols = section_range(lib("a.so", calling("bad")), ".dynsym")
    poke("a.so", symbols.start + 24, b"\xff\xff\xff\x7f")
    binary = lief.ELF.parse("a.so")
    assert binary.dynamic_symbols[1].name == ""
    assert_refused("a.so", "outside its string table")


def test_it_stops_at_a_thousand_dynamic_entries():
    lib("a.so", FUNCTION, *(f"-Wl,--auxiliary=lib{number}.so" for number in range(1100)))
    binary = lief.ELF.parse("a.so")
    assert len(binary.dynamic_entries) == 1000
    with facts_of("a.so") as facts:
        assert len(facts.summary.auxiliaries) == 1100 and "f" in names(facts.exports())


@pytest.mark.slow
def test_it_finds_no_sections_if_the_header_cannot_count_them():
    run("as", "-o", "a.o", input="".join(f".section .s{n}\n" for n in range(66_000)))
    binary = lief.ELF.parse("a.o")
    assert len(binary.sections) == 0
    with facts_of("a.o") as facts:
        assert facts.headers.section(".s65999")


def test_it_takes_the_first_of_a_repeated_tag():
    """The loader takes the last."""
    data = lib("a.so", calling("bad")).read_bytes()
    entry = dynamic_entry("a.so", Tag.STRTAB)
    poke("a.so", dynamic_entry("a.so", Tag.INIT), data[entry : entry + 8])
    binary = lief.ELF.parse("a.so")
    assert "bad" not in names(binary.dynamic_symbols)
    with facts_of("a.so") as facts:
        assert "bad" in names(facts.imports)


def test_it_trusts_the_count_of_needed_versions():
    lib("a.so", "int puts(), getrandom(); int f(void) { return puts() + getrandom(); }")
    poke("a.so", section_range("a.so", ".gnu.version_r").start + 2, b"\1\0")
    binary = lief.ELF.parse("a.so")
    assert len(binary.symbols_version_requirement[0].get_auxiliary_symbols()) == 1
    assert_refused("a.so", "not as many as stated")


def test_it_trusts_the_count_of_defined_versions():
    set_dynamic_value(versioned_lib("a.so", {"A_1": ["f"], "A_2": ["g"]}), Tag.VERDEFNUM, 2)
    binary = lief.ELF.parse("a.so")
    assert len(binary.symbols_version_definition) == 2
    with facts_of("a.so") as facts:
        assert facts.defined_versions == {"a.so", "A_1", "A_2"}


def test_it_raises_for_a_versioned_library_whose_name_is_not_utf8():
    data = lib("a.so", "int puts(); int f(void) { return puts(); }").read_bytes()
    write("a.so", data.replace(b"libc.so", b"lib\xe9.so").replace(b"GLIBC_", b"GLIB\xe9_"))
    binary = lief.ELF.parse("a.so")
    with pytest.raises(UnicodeDecodeError):
        names(binary.symbols_version_requirement)
    with facts_of("a.so") as facts:
        (version,) = facts.version_needs
    assert (version.library, version.name[:6]) == ("lib\udce9.so.6", "GLIB\udce9_")


@pytest.mark.parametrize("machine", ["x86_64", "s390x"])
def test_it_pads_and_reorders_a_build_id(machine):
    lib("a.so", FUNCTION, "-Wl,--build-id=0x0102030405", cc=compiler(machine))
    binary = lief.ELF.parse("a.so")
    note = binary.get(lief.ELF.Note.TYPE.GNU_BUILD_ID)
    assert bytes(note.description).hex() != "0102030405"
    with facts_of("a.so") as facts:
        assert facts.notes.build_id == "0102030405"


@pytest.mark.parametrize(("number", "machine"), [(22, "s390x"), (3, "i686")])
def test_it_takes_the_byte_order_and_word_size_from_the_machine(number, machine):
    poke(lib("a.so", calling("bad")), 18, number.to_bytes(2, "little"))
    with warnings.catch_warnings(action="ignore"):
        binary = lief.ELF.parse("a.so")
        assert "bad" not in names(binary.dynamic_symbols)
    with facts_of("a.so") as facts:
        assert facts.machine == machine and "bad" in names(facts.imports)


def test_it_forgets_the_types_of_a_processor_that_it_does_not_know():
    source = '__asm__(".section .own,\\"\\",@0x70000001\\n.byte 1");'
    lib("a.so", source, cc=compiler("s390x"))
    binary = lief.ELF.parse("a.so")
    assert binary.get_section(".own").type.value == 0
    with facts_of("a.so") as facts:
        assert facts.headers.section(".own").in_file


def test_it_fills_a_packed_relocation_that_is_cut_short():
    link("aarch64", "--pack-dyn-relocs=android")
    table = section_range("a.so", ".rela.dyn")
    used = len(Path("a.so").read_bytes()[table.start : table.stop].rstrip(b"\0"))
    set_dynamic_value("a.so", Tag.ANDROID_RELASZ, used - 1)
    binary = lief.ELF.parse("a.so")
    assert len(binary.relocations) >= 200
    with pytest.raises(InputError, match="middle of an entry"), facts_of("a.so") as facts:
        list(packed_relocations(facts.dynamic))
