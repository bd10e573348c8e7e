"""A damaged library that breaks the policy never passes."""

import contextlib
import os
import random
from pathlib import Path

import pytest

from binaudit.errors import BinauditError
from tests.fixtures import parsers
from tests.fixtures.witness import section_range
from tests.fixtures.workspace import (
    calling,
    causes,
    check,
    drop_section_headers,
    lib,
    obj,
    poke,
    run,
    subjects,
    write,
)

RULE = "imports: {deny: 'cuda*Peer*'}"
SMALL = "-Wl,-z,noseparate-code,-z,max-page-size=4096,-z,norelro"


def unnoticed(report):
    noticed = {finding.file for finding in report.findings} | set(causes(report))
    return sorted({f"d/{name}" for name in os.listdir("d")} - noticed)


@pytest.mark.parametrize("sections", [True, False])
@pytest.mark.slow
def test_every_truncation(sections):
    lib("whole", calling("cudaMemcpyPeer"), SMALL, "-s")
    data = (Path("whole") if sections else drop_section_headers("whole")).read_bytes()
    for length in range(len(data)):
        write(f"d/{length}.so", data[:length])
    assert unnoticed(check(RULE, "d")) == []


@pytest.mark.slow
def test_seeded_corruptions_of_headers_and_tables():
    """Only a change to the symbol's own entry or name may pass: that is another, valid library."""
    data = lib("whole", calling("cudaMemcpyPeer"), SMALL, "-s", "-lm").read_bytes()
    symbols, strings = section_range("whole", ".dynsym"), section_range("whole", ".dynstr")
    listing = run("readelf", "-W", "--dyn-syms", "whole").stdout.splitlines()
    entry = symbols.start + 24 * next(
        int(row.split(":")[0]) for row in listing if row.endswith(" cudaMemcpyPeer")
    )
    name = data.index(b"cudaMemcpyPeer", strings.start)
    own = {*range(entry, entry + 8), *range(name, name + 15)}
    tables = [range(section_range("whole", ".text").start), section_range("whole", ".dynamic")]
    tables.append(range(int.from_bytes(data[40:48], "little"), len(data)))
    places = [place for table in tables for place in table if place not in own]
    choose = random.Random(1)
    for number in range(4000):
        changed = bytearray(data)
        for place in choose.sample(places, choose.choice([1, 1, 2, 4])):
            changed[place] = choose.choice(
                [0, 0xFF, choose.randrange(256), changed[place] ^ 1 << choose.randrange(8)]
            )
        write(f"d/{number}.so", changed)
    assert unnoticed(check(RULE, "d")) == []


@pytest.mark.parametrize(
    ("offset", "value"),
    [(0, b"\0"), (4, b"\7"), (16, b"\4"), (16, b"\1"), (18, b"\xbe"), (56, b"\0")],
)
def test_a_header_field_cannot_turn_a_library_into_something_unchecked(offset, value):
    poke(lib("d/a.so", calling("cudaMemcpyPeer")), offset, value)
    lib("d/good.so", calling("cudaMemcpyPeer"))
    report = check(RULE, "d")
    assert "damaged" in causes(report)["d/a.so"] and [
        finding.file for finding in report.findings
    ] == ["d/good.so"]


def test_a_shortened_section_header_hides_no_symbol():
    data = lib("a.so", calling("cudaMemcpyPeer")).read_bytes()
    symbols = section_range("a.so", ".dynsym")
    row = symbols.start.to_bytes(8, "little") + len(symbols).to_bytes(8, "little")
    poke("a.so", data.rindex(row) + 8, (24).to_bytes(8, "little"))
    assert subjects(check(RULE, "a.so")) == ["cudaMemcpyPeer"]


@pytest.mark.parametrize("target", parsers.TARGETS)
@pytest.mark.slow
def test_our_parsers_refuse_mutated_input_cleanly(target):
    parse, make_seeds = parsers.TARGETS[target]
    seeds, choose, accepted = make_seeds(), random.Random(2), 0
    for _ in range(600):
        data = bytearray(choose.choice(seeds))
        for _ in range(choose.choice([1, 3])):
            data[int(choose.random() ** 3 * len(data))] = choose.choice(
                [0, 0xFF, 0x7F, choose.randrange(256)]
            )
        with contextlib.suppress(BinauditError):
            parse(bytes(data))
            accepted += 1
    assert 0 < accepted < 600


@pytest.mark.slow
def test_no_field_is_too_large_for_signed_arithmetic():
    tried = accepted = 0
    for data in parsers.table_seeds():
        for at in range(0, len(data) - 7, 8):
            tried += 1
            with contextlib.suppress(BinauditError):
                parsers.tables(data[:at] + (1 << 63).to_bytes(8, "little") + data[at + 8 :])
                accepted += 1
    assert 0 < accepted < tried


def test_a_relocation_that_names_no_symbol_hides_no_call():
    obj("a.o", "int cuCtxPeer(void) { return 1; } int (*table[])(void) = {cuCtxPeer};", "-fno-pic")
    assert subjects(check("calls: {deny: 'cu*Peer*'}", "a.o")) == ["cuCtxPeer"]
    poke("a.o", section_range("a.o", ".rela.data").start + 12, b"\xff\xff")
    assert "not in the symbol table" in causes(check("calls: {deny: 'cu*Peer*'}", "a.o"))["a.o"]
