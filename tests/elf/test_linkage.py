"""Imports, exports and needed libraries, against readelf.

The first tests are the ways in which plain LIEF errs.
"""

import os
from pathlib import Path

import pytest

import binaudit
from binaudit.commands.inspection import inspect_inputs
from binaudit.engine.request import Settings
from tests.fixtures.witness import our_linkage, readelf_linkage, section_range
from tests.fixtures.workspace import (
    FUNCTION,
    ORIGIN,
    calling,
    causes,
    check,
    compiler,
    cxx_lib,
    defining,
    drop_section_headers,
    exe,
    lib,
    obj,
    poke,
    program,
    rows,
    run,
    subjects,
    write,
)

MIXED = """
extern __thread int their_tls; extern int their_data; int their_weak(void) __attribute__((weak));
int puts(const char *); __thread int our_tls; __attribute__((visibility("hidden"))) int hidden;
__attribute__((visibility("protected"))) int kept;
static int local(void) { return puts(""); }
int ours(void) { return their_tls + their_data + their_weak() + local(); }
"""


def test_imports_and_exports_of_every_type():
    lib("a.so", MIXED + calling("their_untyped"))
    cxx_lib(
        "b.so",
        "inline int &one() { static int our_unique; return our_unique; }"
        "int &use() { return one(); }",
    )
    assert subjects(check("imports: {deny: their_*}", "a.so")) == [
        "their_data",
        "their_tls",
        "their_untyped",
        "their_weak",
    ]
    assert subjects(check("exports: {deny: [our*, hidden, kept, local]}", "a.so")) == [
        "kept",
        "our_tls",
        "ours",
    ]
    assert subjects(check("exports: {deny: '*our_unique', binding: [unique, weak]}", "b.so")) == [
        "_ZZ3onevE10our_unique"
    ]


def test_an_import_whose_address_is_taken_has_a_value():
    exe(
        "app",
        "int puts(); int (*volatile p)(); int main(void) { p = puts; return 0; }",
        "-fno-pie",
        "-no-pie",
    )
    assert subjects(check("imports: {deny: puts}", "app")) == ["puts"]


def test_a_file_cut_in_half_is_an_error():
    whole = lib("whole", calling("bad")).read_bytes()
    write("a.so", whole[: len(whole) // 2])
    assert "cut short" in causes(check("imports: {deny: bad}", "a.so"))["a.so"]


@pytest.mark.parametrize("style", ["gnu", "sysv"])
@pytest.mark.parametrize("exported", [0, 3000])
def test_without_section_headers_every_symbol_is_counted(style, exported):
    source = '__attribute__((visibility("hidden"))) int uses_bad(void);' + calling("bad")
    source += "".join(f"int v{number};" for number in range(exported))
    expected = readelf_linkage(
        lib("a.so", source, f"-Wl,--hash-style={style}", "-Wl,-u,unreferenced")
    )
    assert our_linkage(binaudit.inspect(drop_section_headers("a.so"))[0]) == expected
    assert "bad" in expected[0] and len(expected[1]) == exported


@pytest.mark.slow
def test_a_million_symbols():
    run(
        "as",
        "-o",
        "big.o",
        input="".join(f"s{n}: .byte 0\n" for n in range(1_050_000)) + "last: .byte 0\n",
    )
    report = check("symbols: {deny: 're:^last$', count: {max: 0, of: s104*}}", "big.o")
    assert [(finding.subject, finding.value) for finding in report.findings] == [
        ("last", None),
        ("count", 11111),
    ]


def test_more_dynamic_entries_than_lief_reads():
    names = [f"-Wl,--auxiliary=lib{number}.so" for number in range(1100)]
    lib("a.so", FUNCTION, *names, "-Wl,-z,nodelete")
    assert subjects(check("flags: {deny: DF_1_NODELETE}", "a.so")) == ["DF_1_NODELETE"]


def test_a_name_that_cannot_be_read_does_not_end_the_table_quietly():
    poke(
        "a.so",
        section_range(lib("a.so", calling("bad")), ".dynsym").start + 24,
        b"\xff\xff\xff\x7f",
    )
    assert "outside its string table" in causes(check("needed: {deny: libx}", "a.so"))["a.so"]


@pytest.mark.slow
def test_more_sections_than_the_header_can_count():
    sections = "".join(f'.section .text.{n},"ax"\n.byte 0\n' for n in range(66_000))
    run("as", "-o", "a.o", input=sections + ".globl last\nlast: .byte 0\n")
    assert subjects(check("sections: {deny: .text.65999}, exports: {deny: last}", "a.o")) == [
        ".text.65999",
        "last",
    ]


def test_tables_beyond_four_gigabytes():
    data = lib("a.so", calling("bad")).read_bytes()
    table = int.from_bytes(data[40:48], "little")
    poke("a.so", 5 << 30, data[table:])  # a hole, so it takes no room
    poke("a.so", 40, (5 << 30).to_bytes(8, "little"))
    assert subjects(
        check("imports: {deny: bad}, sections: {deny: .text}, size: {max: 4GiB}", "a.so")
    ) == [
        ".text",
        "bad",
        "size",
    ]


@pytest.mark.parametrize("machine", ["x86_64", "i686", "aarch64", "s390x"])
@pytest.mark.parametrize("edit", ["none", "strip", "patchelf", "no sections"])
@pytest.mark.slow
def test_every_class_and_byte_order(machine, edit):
    cc = compiler(machine)
    lib("a.so", MIXED, ORIGIN, "-lm", *(["-s"] if edit == "strip" else []), cc=cc)
    exe(
        "app",
        "extern char **environ; int main(void) { return !environ; }",
        "-fno-pie",
        "-no-pie",
        cc=cc,
    )
    for path in ("a.so", "app"):
        if edit == "patchelf":
            run(
                program("patchelf"),
                "--add-needed",
                "libadded.so",
                "--set-rpath",
                "$ORIGIN/" + "x" * 500,
                path,
            )
        expected = readelf_linkage(path)
        (facts,) = binaudit.inspect(drop_section_headers(path) if edit == "no sections" else path)
        assert (facts.machine, our_linkage(facts)) == (machine, expected)
    assert "environ" in expected[0]


def test_an_object_file_links_by_its_symbol_table():
    obj("a.o", MIXED)
    assert subjects(
        check("imports: {deny: puts}, exports: {deny: [ours, hidden, local]}", "a.o")
    ) == ["ours", "puts"]


def test_link_time_bytecode_hides_its_imports():
    obj("a.o", calling("bad"), "-flto", "-fno-fat-lto-objects")
    assert rows(check("imports: {deny: bad}", "a.o")) == ["unknown a.o imports"]


@pytest.mark.parametrize("strip", [["-s"], ["-x"], ["-s", "-K", "f"]])
def test_a_symbol_table_that_was_thinned_is_known_only_in_part(strip):
    lib("a.so", "static int secret(void) { return 1; } int f(void) { return secret(); }")
    run("strip", *strip, "a.so")
    assert rows(check("symbols: {deny: secret}", "a.so")) == ["unknown a.so symbols"]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("flag", ["-shared", "-static"])
def test_locals_that_the_linker_discarded(linker, flag):
    program(f"ld.{linker}")
    source = "static int secret(void) { return 1; } int main(void) { return secret(); }"
    exe("thin", source, "-fPIC", flag, f"-fuse-ld={linker}", "-Wl,-x")
    run("strip", "-g", exe("whole", source, "-fPIC", flag, f"-fuse-ld={linker}"))
    assert rows(check("symbols: {deny: [secret, other]}", "thin")) == ["unknown thin symbols"]
    assert rows(check("symbols: {deny: other}", "whole")) == []


@pytest.mark.parametrize(("strip", "expected"), [("-x", 1), ("--strip-unneeded", 1), ("-g", 0)])
def test_an_object_file_that_was_thinned(strip, expected):
    run(
        "strip",
        strip,
        obj("a.o", "static int secret(void) { return 1; } int f(void) { return secret(); }"),
    )
    assert rows(check("symbols: {deny: other}", "a.o")) == ["unknown a.o symbols"] * expected


def test_names_that_are_not_utf8():
    write("a.s", b'.data\n.globl "caf\xe9"\n"caf\xe9": .byte 0\n')
    run("gcc", "-shared", "a.s", "-o", "a.so")
    report = check("exports: {deny: caf*}", "a.so")
    assert subjects(report) == [os.fsdecode(b"caf\xe9")] and "caf\\xe9" in binaudit.render(report)


def test_kinds():
    lib("d/library", defining("g"))
    lib("d/runnable-library", 'const char i[] __attribute__((section(".interp"))) = "/lib/ld.so";')
    exe("d/executable", "int main(void) { return 0; }", "-g")
    obj("d/object")
    run("objcopy", "--only-keep-debug", "d/executable", "d/debug")
    exe("d/static-executable", "void _start(void) {}", "-static", "-nostdlib")
    kinds = {Path(file.path).name: file.kind for file in binaudit.inspect("d")}
    assert (
        kinds == {name: name.removeprefix("runnable-") for name in os.listdir("d")}
        and len(kinds) == 6
    )


@pytest.mark.slow
def test_this_machine_s_own_files_agree_with_readelf():
    tops = [
        Path(top) for top in ("/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/bin", "/usr/sbin")
    ]
    paths = []
    for path in sorted(p for top in tops if not top.is_symlink() for p in top.rglob("*")):
        if not path.is_symlink() and path.is_file() and os.access(path, os.R_OK):
            with path.open("rb") as file:
                paths += [str(path)] if file.read(4) == b"\x7fELF" else []
    found = inspect_inputs(paths, Settings())
    linked = [
        file for file in found.files if file.kind in ("library", "executable", "static-executable")
    ]
    print(f"{len(linked)} linked files of {len(found.files)}")
    assert linked and not found.errors
    assert [file.path for file in linked if our_linkage(file) != readelf_linkage(file.path)] == []
