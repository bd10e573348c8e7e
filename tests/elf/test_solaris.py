"""What Solaris's linker writes is damage only in a file for Linux."""

import pytest

from binaudit.elf.tables.tags import Tag
from tests.fixtures.tables import dynamic_entry
from tests.fixtures.workspace import (
    calling,
    causes,
    check,
    drop_section_headers,
    lib,
    poke,
    subjects,
)

RULE = "imports: {deny: puts}"
OS_ABI, SOLARIS = 7, b"\6"
SUNW_SYMTAB, SUNW_SYMSZ, SUNW_LDMACH = 0x60000011, 0x60000012, 0x6000001B
SYMENT, DEBUG = 11, 21


def retag(path, tag, number):
    poke(path, dynamic_entry(path, tag), number.to_bytes(8, "little"))


@pytest.mark.parametrize("mark", ["header", "linker"])
def test_a_version_section_that_no_dynamic_entry_names(mark):
    retag(lib("a.so", calling("puts")), Tag.VERSYM, DEBUG)
    assert "damaged" in causes(check(RULE, "a.so"))["a.so"]
    if mark == "header":
        poke("a.so", OS_ABI, SOLARIS)
    else:
        retag("a.so", Tag.FINI, SUNW_LDMACH)
    assert subjects(check(RULE, "a.so")) == ["puts"]


def test_a_misplaced_version_table_is_damage_on_solaris_too():
    lib("a.so", calling("puts"))
    poke("a.so", dynamic_entry("a.so", Tag.VERSYM) + 8, b"\1")
    poke("a.so", OS_ABI, SOLARIS)
    assert "damaged" in causes(check(RULE, "a.so"))["a.so"]


def test_tags_whose_numbers_android_also_uses():
    lib("a.so", calling("puts"))
    retag("a.so", Tag.INIT, SUNW_SYMTAB)
    retag("a.so", SYMENT, SUNW_SYMSZ)
    drop_section_headers("a.so")  # the relocations must then tell how many symbols there are
    assert "APS2" in causes(check(RULE, "a.so"))["a.so"]
    poke("a.so", OS_ABI, SOLARIS)
    assert "puts" in subjects(check(RULE, "a.so"))
