"""LIEF reads each file once, and a large file gives the same facts without its bulk."""

import sys
from dataclasses import replace

import lief
import pytest

from binaudit.elf import reader
from tests.fixtures.tables import facts_of
from tests.fixtures.workspace import (
    BINAUDIT,
    MAIN,
    calling,
    compiler,
    drop_section_headers,
    exe,
    lib,
    obj,
    program,
    run,
    write,
)

SOURCE = calling("theirs", "getpid") + "__thread int ours; static int hidden; int *p = &hidden;"


def build(machine, shape):
    cc = compiler(machine)
    if shape == "object":
        return obj("a", SOURCE, cc=cc)
    if shape == "static":
        return exe("a", "void _start(void) {}", "-static", "-nostdlib", cc=cc)
    if shape == "program":
        return exe("a", MAIN, "-no-pie", cc=cc)
    script = write("a.map", "A_1 { global: ours; }; A_2 { global: p; } A_1;")
    lib("a", SOURCE, f"-Wl,--version-script,{script}", cc=cc)
    if shape == "patchelf":
        run(program("patchelf"), "--set-rpath", "$ORIGIN/" + "x" * 500, "a")
    return drop_section_headers("a") if shape == "no sections" else "a"


def everything(facts):
    return (
        replace(facts.headers, window=None),
        facts.summary,
        [value for _, value in facts.dynamic.entries],
        facts.dynamic.flags,
        list(facts.dynamic.versions.needed),
        list(facts.dynamic.versions.defined),
        list(facts.dynamic_symbols),
        list(facts.static_symbols),
    )


@pytest.fixture
def parsed(monkeypatch):
    """Each Binary that LIEF returns."""
    binaries, parse = [], lief.ELF.parse

    def remember(*arguments):
        binaries.append(parse(*arguments))
        return binaries[-1]

    monkeypatch.setattr(lief.ELF, "parse", remember)
    return binaries


@pytest.mark.parametrize("machine", ["x86_64", "i686", "aarch64", "s390x"])
@pytest.mark.parametrize(
    "shape", ["library", "patchelf", "no sections", "program", "static", "object"]
)
def test_whole_without_bulk_and_without_lief_give_the_same_facts(machine, shape, monkeypatch):
    path = build(machine, shape)
    with facts_of(path) as facts:
        whole = everything(facts)
    monkeypatch.setattr(reader, "LARGEST_WHOLE_FILE", 0)
    with facts_of(path) as facts:
        assert everything(facts) == whole
    monkeypatch.setattr(reader, "_finds_the_same_tables", lambda *_, **__: False)
    with facts_of(path) as facts:
        assert everything(facts) == whole


@pytest.mark.parametrize("largest", [0, reader.LARGEST_WHOLE_FILE])
@pytest.mark.parametrize("shape", ["library", "patchelf", "no sections"])
def test_the_facts_come_from_one_binary(shape, largest, parsed, monkeypatch):
    """What is changed in LIEF's Binary shows in the facts."""
    parse = lief.ELF.parse

    def changed(*arguments):
        binary = parse(*arguments)
        binary.header.entrypoint = 7
        list(binary.segments)[-1].alignment = 7
        binary.get_dynamic_symbol("theirs").name = "changed"
        binary.symbols_version_requirement[0].name = "libchanged.so"
        for section in binary.sections:
            section.alignment = 7
        return binary

    monkeypatch.setattr(lief.ELF, "parse", changed)
    monkeypatch.setattr(reader, "LARGEST_WHOLE_FILE", largest)
    with facts_of(build("aarch64", shape)) as facts:
        everything(facts)
        assert facts.headers.entry == facts.headers.segments[-1].align == 7
        assert all(section.align == 7 for section in facts.headers.sections)
        assert "changed" in [symbol.name for symbol in facts.imports]
        assert facts.version_needs[0].library == "libchanged.so"
    assert len(parsed) == 1


def test_lief_is_not_given_the_bulk_of_a_large_file(parsed):
    lib("a.so", SOURCE + f"const char bulk[{reader.LARGEST_WHOLE_FILE}] = {{1}};")
    with facts_of("a.so") as facts:
        assert "hidden" in [symbol.name for symbol in facts.static_symbols]
    (binary,) = parsed
    assert binary.original_size < 1 << 20 and binary.has_dynamic_symbol("theirs")


@pytest.mark.parametrize("arguments", ["--help", "validate default", "explain imports"])
def test_commands_that_read_no_binary_do_not_import_lief(arguments):
    imports = run(sys.executable, "-X", "importtime", *BINAUDIT[1:], *arguments.split()).stderr
    assert "typer" in imports and "lief" not in imports


def test_a_broken_installation_is_an_error(monkeypatch):
    write("broken/lief.py", "import no_such_module")
    monkeypatch.setenv("PYTHONPATH", "broken")
    done = run(*BINAUDIT, "check", lib("a.so"), check=False)
    assert done.returncode == 3 and "no_such_module" in done.stdout + done.stderr
