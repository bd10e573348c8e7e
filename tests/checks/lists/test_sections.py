"""What checks make of sections: compressed ones, their sizes, and the symbols that lie in them."""

import re
import struct
import zlib
from pathlib import Path

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    causes,
    check,
    compiler,
    drop_section_headers,
    lib,
    obj,
    poke,
    rows,
    run,
    subjects,
    write,
)

SECRET = "/home/me/secret-project"
NO_SECRET = 'strings: {deny: "*secret-project*"}'
DATA = "int data = 1; int bss; const int constant = 2; __thread int tls; int puts(); " + (
    "int code(void) { return puts(); }"
)


def compressed_lib(content, form="zlib"):
    lib("plain.so")
    write("content", content)
    run("objcopy", "--add-section", ".debug_extra=content", "plain.so")
    done = run("objcopy", f"--compress-debug-sections={form}", "plain.so", "a.so", check=False)
    if done.returncode:
        pytest.skip(f"needs an objcopy that writes {form}")
    return Path("a.so")


def section_table(path):
    """Each section's offset and size, from readelf."""
    found = re.findall(r"\] (\.\S+) +\S+ +\w+ (\w+) (\w+)", run("readelf", "-SW", path).stdout)
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in found}


@pytest.mark.parametrize("form", ["zlib", "zlib-gnu", "zstd"])
def test_strings_in_a_compressed_section(form):
    # The string lies across the end of the first piece that is expanded.
    decoys = b"secret\0-project\0/home/me\0"
    path = compressed_lib(decoys.ljust((1 << 20) - 12, b"\0") + SECRET.encode(), form)
    assert run("grep", "-q", "secret-project", path, check=False).returncode == 1
    assert subjects(check(NO_SECRET, path)) == [SECRET]
    assert subjects(check('strings: {deny: "*public*", require: "GCC: *"}', path)) == []


@pytest.mark.parametrize("machine", ["i686", "s390x"])
def test_the_header_of_a_compressed_section_on_other_machines(machine):
    source = f"struct {{ int {'very_' * 40}long_name; }} v;"
    path = lib("a.so", source, "-g", "-gz", cc=compiler(machine))
    assert b"very_very_very" not in path.read_bytes()
    assert len(subjects(check('strings: {deny: "*very_very_very*"}', path))) == 1


def test_compressed_bytes_are_no_strings():
    path = compressed_lib(b"".join(b"%d\0" % (n * n) for n in range(20_000)))
    offset, size = section_table(path)[".debug_extra"]
    by_chance = re.search(rb"[A-Za-z]{5}", path.read_bytes()[offset : offset + size])[0].decode()
    assert rows(check(f'strings: {{deny: "*{by_chance}*"}}', path)) == []


@pytest.mark.parametrize(
    ("at", "data", "cause"),
    [
        (0, struct.pack("<I", 9), "compressed in an unknown way"),
        (8, struct.pack("<Q", 10), "does not hold the 10 bytes"),
        (8, struct.pack("<Q", 99_999), "does not hold the 99999 bytes"),
        (8, struct.pack("<Q", 1 << 40), "the limit is 200 times as much"),
        (24, b"\xff" * 4, "corrupt zlib data"),
        (24, zlib.compress(bytes(range(256)) * 9)[:40], "zlib data"),
    ],
    ids=["codec", "longer", "shorter", "bomb", "corrupt", "cut"],
)
def test_a_section_that_cannot_be_expanded_is_an_error(at, data, cause):
    path = compressed_lib(bytes(50_000))
    poke(path, section_table(path)[".debug_extra"][0] + at, data)
    message = causes(check(NO_SECRET, path))["a.so"]
    assert "section .debug_extra cannot be expanded" in message
    assert cause in message
    assert rows(check("imports: {deny: system}", path)) == []


@pytest.mark.slow
def test_an_endless_expanded_string_is_an_error():
    path = compressed_lib(b"a" * (34 << 20))
    assert "a string of more than" in causes(check(NO_SECRET, path))["a.so"]


def test_the_sum_of_sections_is_that_of_readelf():
    path = lib("a.so", "char big[70000]; " + FUNCTION, "-g", "-gz")
    sizes = {name: size for name, (_, size) in section_table(path).items()}
    sums = {
        "'*'": sum(sizes.values()),
        "[.text, .bss, '.t?xt']": sizes[".text"] + sizes[".bss"],
        "'.debug_*'": sum(size for name, size in sizes.items() if name.startswith(".debug_")),
    }
    for patterns, total in sums.items():
        assert rows(check(f"size: {{max: {total}, sections: {patterns}}}", path)) == []
        report = check(f"size: {{max: {total - 1}, sections: {patterns}}}", path)
        assert [(found.subject, found.value) for found in report.findings] == [("size", total)]


def test_old_compressed_sections_match_their_plain_names():
    path = compressed_lib(bytes(50_000), "zlib-gnu")
    assert subjects(check("size: {max: 1, sections: '.debug_*'}", path)) == ["size"]


def test_sections_that_are_not_there_do_not_pass_in_silence():
    path = lib("a.so")
    assert rows(check("size: {max: 1MiB, sections: text}", path)) == ["unknown a.so size"]
    report = check("size: {max: 1MiB, sections: [.text, rodata]}", path)
    assert rows(report) == []
    assert "no section that matches rodata" in report.notices[0].message
    drop_section_headers(path)
    assert rows(check("size: {max: 1MiB, sections: '*'}", path)) == ["unknown a.so size"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("section: .text", ["code"]),
        ("section: [.rodata, '.*bss']", ["bss", "constant", "tls"]),
        ("except_section: [.data, .bss, .tbss]", ["code", "constant"]),
        ("section: '*data', except_section: .rodata", ["data"]),
    ],
)
@pytest.mark.parametrize("build", [lib, obj])
def test_symbols_by_their_section(build, options, expected):
    path = build("a", DATA, "-fno-builtin")
    assert subjects(check(f"exports: {{allow: [], {options}}}", path, jobs=1)) == expected


def test_symbols_that_lie_in_no_section():
    path = obj("a.o", DATA + 'asm(".globl fixed; .set fixed, 5");', "-fcommon", "-fno-builtin")
    for section, name in {"UND": "puts", "COM": "bss", "ABS": "fixed"}.items():
        rule = f"symbols: {{deny: [puts, bss, fixed, code], section: {section}}}"
        assert subjects(check(rule, path)) == [name]


def test_a_symbols_section_that_is_misspelt_or_not_known():
    path = lib("a.so")
    report = check("exports: {deny: f, section: text}", path)
    assert "no section that matches text" in report.notices[0].message
    drop_section_headers(path)
    for options in ("section: .text", "except_section: .text"):
        assert rows(check(f"exports: {{deny: f, {options}}}", path)) == ["unknown a.so exports"]
