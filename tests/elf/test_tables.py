"""Packed relocations and the tags of MIPS, against llvm-readelf and readelf."""

import re
from pathlib import Path

import pytest

from binaudit.elf.tables.relocations import (
    dynamic_relocations,
    packed_relocations,
    relative_addresses,
)
from binaudit.elf.tables.tags import Tag
from binaudit.errors import InputError
from tests.fixtures.tables import facts_of, link, set_dynamic_value
from tests.fixtures.witness import section_range
from tests.fixtures.workspace import (
    FUNCTION,
    check,
    drop_section_headers,
    poke,
    program,
    run,
    subjects,
    write,
)

TARGETS = ["x86_64", "aarch64", "armv7a", "i686", "powerpc64", "powerpc"]


def listed_relocations(path):
    """The address, info and addend of each."""
    listing = run(program("llvm-readelf"), "-r", path).stdout
    relocations = []
    for address, info, rest in re.findall(r"^([0-9a-f]{8,}) +([0-9a-f]{8,}) (.*)", listing, re.M):
        addend = re.search(r" (?:([-+]) )?([0-9a-f]+)$", rest)
        value = int((addend[1] or "") + addend[2], 16) if addend else 0
        relocations.append((int(address, 16), int(info, 16), value))
    return relocations


@pytest.mark.parametrize("target", TARGETS)
def test_android_packed_relocations(target):
    expected = listed_relocations(link(target, "--pack-dyn-relocs=android"))
    with facts_of("a.so") as facts:
        rows = list(packed_relocations(facts.dynamic))
        assert list(dynamic_relocations(facts.dynamic)) == rows
        type_bits = 32 if facts.headers.bits == 64 else 8
    found = [(row.address, row.symbol << type_bits | row.type, row.addend) for row in rows]
    assert found == expected and len(found) == 200


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("tags", ["--no-use-android-relr-tags", "--use-android-relr-tags"])
def test_relative_addresses(target, tags):
    listed = listed_relocations(link(target, "--pack-dyn-relocs=relr", tags))
    expected = [address for address, info, _ in listed if info >> 8 in (0, 4)]  # no symbol
    with facts_of("a.so") as facts:
        assert list(relative_addresses(facts.dynamic)) == expected
    assert len(expected) == 197


def test_a_packed_table_that_is_cut_short_loses_no_row_quietly():
    link("aarch64", "--pack-dyn-relocs=android")
    with facts_of("a.so") as facts:
        whole = list(packed_relocations(facts.dynamic))
    table = section_range("a.so", ".rela.dyn")
    used = len(Path("a.so").read_bytes()[table.start : table.stop].rstrip(b"\0"))
    assert len(whole) == 200
    for size in [1, 4, 5, 7, used // 2, *range(used - 8, used)]:
        set_dynamic_value("a.so", Tag.ANDROID_RELASZ, size)
        with pytest.raises(InputError, match="damaged"), facts_of("a.so") as facts:
            list(packed_relocations(facts.dynamic))


def test_a_packed_table_cannot_claim_billions_of_rows():
    link("aarch64", "--pack-dyn-relocs=android")
    billions = b"\x80\x80\x80\x80\x10"
    one_group = billions + b"\x03\x08\x01"
    poke("a.so", section_range("a.so", ".rela.dyn").start + 4, billions + b"\0" + one_group)
    with pytest.raises(InputError, match="than the file has room"), facts_of("a.so") as facts:
        list(packed_relocations(facts.dynamic))


def test_a_variable_copied_by_a_packed_relocation_is_an_import():
    link("x86_64", source="int theirs = 1;")
    write("app.c", "extern int theirs; int _start(void) { return theirs; }")
    run("clang", "--target=x86_64-linux-gnu", "-fno-pic", "-c", "app.c")
    run("ld.lld", "app.o", "a.so", "--pack-dyn-relocs=android", "-o", "app")
    assert subjects(check("imports: {deny: theirs}", "app")) == ["theirs"]


def test_mips_states_its_symbol_count_in_a_tag_of_its_own():
    link("mipsel", source=FUNCTION)
    stated = re.search(r"MIPS_SYMTABNO\) +(\d+)", run("readelf", "-d", "a.so").stdout)
    with facts_of(drop_section_headers("a.so")) as facts:
        assert facts.dynamic.values[Tag.MIPS_SYMTABNO] == int(stated[1])
