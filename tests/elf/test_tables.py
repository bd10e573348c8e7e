"""Packed relocations, versions and notes, against llvm-readelf and readelf."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from binaudit.elf.facts import Facts
from binaudit.elf.tables.relocations import (
    dynamic_relocations,
    packed_relocations,
    relative_addresses,
)
from binaudit.elf.tables.tags import Tag
from binaudit.errors import InputError
from tests.fixtures.parsers import window_of
from tests.fixtures.witness import section_range
from tests.fixtures.workspace import (
    FUNCTION,
    causes,
    check,
    compiler,
    drop_section_headers,
    lib,
    poke,
    program,
    run,
    subjects,
    write,
)

POINTERS = (
    "extern int theirs[]; static int ours[200];"
    "int *to_theirs[] = {theirs, theirs + 3, theirs - 100};"
    "int *to_ours[] = {" + ", ".join(f"ours + {n}" if n % 70 else "0" for n in range(200)) + "};"
)
TARGETS = ["x86_64", "aarch64", "armv7a", "i686", "powerpc64", "powerpc"]


@contextmanager
def facts_of(path):
    with window_of(Path(path).read_bytes()) as window:
        yield Facts(window)


def link(target, *flags, source=POINTERS):
    write("a.c", source)
    run(program("clang"), f"--target={target}-linux-gnu", "-fPIC", "-c", "a.c")
    run(program("ld.lld"), "-shared", "a.o", "-o", "a.so", *flags)
    return "a.so"


def listed_relocations(path):
    """The address, info and addend of each."""
    listing = run(program("llvm-readelf"), "-r", path).stdout
    relocations = []
    for address, info, rest in re.findall(r"^([0-9a-f]{8,}) +([0-9a-f]{8,}) (.*)", listing, re.M):
        addend = re.search(r" (?:([-+]) )?([0-9a-f]+)$", rest)
        value = int((addend[1] or "") + addend[2], 16) if addend else 0
        relocations.append((int(address, 16), int(info, 16), value))
    return relocations


def set_dynamic_value(path, tag, value):
    data = Path(path).read_bytes()
    for offset in section_range(path, ".dynamic")[::16]:
        if int.from_bytes(data[offset : offset + 8], "little") == tag:
            poke(path, offset + 8, value.to_bytes(8, "little"))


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


def test_a_count_that_is_too_low_hides_no_needed_version():
    """LIEF would stop at the count, while the loader follows the links."""
    lib("a.so", "int puts(), getrandom(); int f(void) { return puts() + getrandom(); }")
    poke("a.so", section_range("a.so", ".gnu.version_r").start + 2, b"\1\0")
    assert "not as many as stated" in causes(check("needed: {deny: libx}", "a.so"))["a.so"]


@pytest.mark.parametrize("machine", ["x86_64", "s390x"])
def test_a_build_id_keeps_its_bytes(machine):
    """LIEF would pad it, and reorder it in a big-endian file."""
    lib("a.so", FUNCTION, "-Wl,--build-id=0x0102030405", cc=compiler(machine))
    with facts_of("a.so") as facts:
        assert facts.notes.build_id == "0102030405"


def test_version_and_library_names_that_are_not_utf8():
    data = lib("a.so", "int puts(); int f(void) { return puts(); }").read_bytes()
    write("a.so", data.replace(b"libc.so", b"lib\xe9.so").replace(b"GLIBC_", b"GLIB\xe9_"))
    with facts_of("a.so") as facts:
        (version,) = facts.version_needs
    assert (version.library, version.name[:6]) == ("lib\udce9.so.6", "GLIB\udce9_")
