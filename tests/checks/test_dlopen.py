"""`dlopen`, on names that the test wrote into the source, and against the real loader."""

import json
from pathlib import Path

import pytest

from tests.fixtures.workspace import (
    check,
    cli,
    compiler,
    drop_section_headers,
    exe,
    lib,
    program,
    run,
    subjects,
    write,
)

DECLARATION = "void *dlopen(const char *, int);"
# Every length from one piece to several, so that `.so` falls on each boundary.
NAMES = [f"lib{'abcdefghijklmnopqrstuvwxyz0123'[:size]}.so.12" for size in range(1, 30)]
NAMES += ["libm.so", "libnccl.so", "plugin.so"]


def opening(*names):
    calls = " && ".join(f'dlopen("{name}", 2)' for name in names)
    return f"{DECLARATION} int open_all(void) {{ return {calls}; }}\n"


def note(text):
    return f"""__attribute__((section(".note.dlopen"), aligned(4), used)) static const struct {{
        int owner_size, size, type; char owner[4], text[{len(text) // 4 * 4 + 4}];
    }} note{len(text)} = {{4, {len(text) + 1}, 0x407c0c0a, "FDO", {json.dumps(text)}}};\n"""


def listed(path):
    return sorted(subjects(check("dlopen: {allow: []}", path)))


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_names_in_std_strings(cc):
    source = """#include <dlfcn.h>
    #include <string>
    __attribute__((noinline)) void *load(const std::string &s) { return dlopen(s.c_str(), 2); }
    """
    source += "".join(f'void *f{n}() {{ return load("{x}"); }}' for n, x in enumerate(NAMES))
    lib("a.so", source, "-O2", cc=program(cc), language="c++")
    assert listed("a.so") == sorted(NAMES)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_names_in_local_arrays(machine, level):
    source = DECLARATION
    for number, name in enumerate(NAMES):
        source += f'int f{number}(void) {{ char s[] = "{name}"; return !dlopen(s, 2); }}'
    lib("a.so", source, level, cc=compiler(machine))
    assert listed("a.so") == sorted(NAMES)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_a_name_that_exists_only_as_immediates(machine):
    first, second = (int.from_bytes(piece, "little") for piece in (b"libnccl.", b"so.2"))
    source = f"""{DECLARATION} int f(void) {{
        volatile long s[2]; s[0] = {first}; s[1] = {second}; return !dlopen((char *)s, 2); }}"""
    lib("a.so", source, "-O2", cc=compiler(machine))
    assert b"libnccl.so" not in Path("a.so").read_bytes()
    assert listed("a.so") == ["libnccl.so.2"]


def test_what_is_listed_and_what_is_not():
    names = ["$ORIGIN/../p.so", "/opt/libq.so.1", "libv.so.%d", "libw.so."]
    others = ["libself.so", "libdep.so", "lib%s.so", ".so", "see libx.so", "a.socket"]
    lib("libdep.so")
    needs = ("-L.", "-Wl,--no-as-needed", "-ldep")
    lib("libself.so", opening(*names, *others), *needs, soname="libself.so")
    assert listed("libself.so") == names
    lib("prose.so", 'const char *f(void) { return "libx.so"; }')
    assert listed("prose.so") == []


def test_a_name_that_the_linker_merged_into_a_message():
    source = opening("libx.so.1") + 'const char *why(void) { return "cannot load libx.so.1"; }'
    lib("a.so", source, "-O2", cc=compiler("x86_64"))
    assert Path("a.so").read_bytes().count(b"libx.so.1") == 1
    assert listed("a.so") == ["libx.so.1"]


def test_a_static_program():
    exe("app", opening("libx.so.1") + "int main(void) { return open_all(); }", "-static")
    assert "libx.so.1" in listed("app")
    run("strip", "app")
    assert "libx.so.1" in listed("app")


def test_notes():
    lib("a.so", note('[{"soname":["liba.so.2","liba.so.1"]}]') + note('[{"soname":["b"]}]'))
    assert listed("a.so") == ["b", "liba.so.1", "liba.so.2"]
    drop_section_headers("a.so")
    assert listed("a.so") == ["b", "liba.so.1", "liba.so.2"]


@pytest.mark.parametrize("text", ["[{", '[{"soname":"liba.so"}]', "[1]", "7"])
def test_a_bad_note_is_unknown(text):
    lib("a.so", note(text))
    assert [each.status for each in check("dlopen: {deny: liba}", "a.so").findings] == ["unknown"]


def test_inspect_diff_and_init():
    lib("old/a.so", opening("libx.so.1", "libv.so.%d", "libw.so.{}"))
    lib("new/a.so", opening("libx.so.1", "libv.so.%d", "libw.so.{}", "liby.so.2"))
    assert "libx.so.1" in cli("inspect", "old").stdout
    assert "liby.so.2" in cli("diff", "old", "new").stdout
    write("learnt.yaml", cli("init", "old", status=0).stdout)
    cli("check", "-p", "learnt.yaml", "old", status=0)
    assert "liby.so.2" in cli("check", "-p", "learnt.yaml", "new", status=1).stdout
