"""`dlopen`, on names that the test wrote into the source, and against the real loader."""

import json
from pathlib import Path

import pytest

from tests.fixtures.workspace import (
    FUNCTION,
    OLD_ORIGIN,
    ORIGIN,
    calling,
    check,
    cli,
    compiler,
    defining,
    drop_section_headers,
    exe,
    lib,
    program,
    rows,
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


@pytest.mark.slow
def test_inspect_diff_and_init():
    lib("old/a.so", opening("libx.so.1", "libv.so.%d", "libw.so.{}"))
    lib("new/a.so", opening("libx.so.1", "libv.so.%d", "libw.so.{}", "liby.so.2"))
    assert "libx.so.1" in cli("inspect", "old").stdout
    assert "liby.so.2" in cli("diff", "old", "new", "-v").stdout
    write("learnt.yaml", cli("init", "old", status=0).stdout)
    cli("check", "-p", "learnt.yaml", "old", status=0)
    assert "liby.so.2" in cli("check", "-p", "learnt.yaml", "new", status=1).stdout


PLUGINS = 'resolves: {dlopen: "libplug*", symbols: true}'
OPENS_ALL = "int open_all(void); int main(void) { return !open_all(); }"


def assert_as_the_loader(*, loads, rule=PLUGINS):
    assert (run("d/app", check=False).returncode == 0) == loads
    assert check(rule, "d").verdict == ("pass" if loads else "fail")


@pytest.mark.parametrize("cc", ["gcc", "musl-gcc"])
@pytest.mark.parametrize("owner", ["program", "caller", "inherited"])
def test_whose_search_path_counts(cc, owner):
    options = {"cc": program(cc)}
    lib("d/p/libplug.so", **options)
    own_path = [f"{ORIGIN}/p"] if owner == "caller" else []
    lib("d/libcaller.so", opening("libplug.so"), *own_path, **options)
    path = {
        "program": f"{ORIGIN}:$ORIGIN/p",
        "caller": ORIGIN,
        "inherited": f"{OLD_ORIGIN}:$ORIGIN/p",
    }
    exe("d/app", OPENS_ALL, "d/libcaller.so", path[owner], **options)
    ignored = "program" if cc == "gcc" else "caller"
    assert_as_the_loader(loads=owner != ignored, rule="resolves: {dlopen: libplug}")


@pytest.mark.slow
def test_a_plugin_is_loaded_into_the_process():
    source = opening("libplug.so") + OPENS_ALL + defining("of_program")
    exe("d/app", source, ORIGIN, "-rdynamic")
    lib("d/libplug.so", calling("of_program"))
    assert_as_the_loader(loads=True)
    assert "libplug.so (dlopen) => " in cli("tree", "d").stdout
    lib("d/libplug.so", FUNCTION, "-Wl,--no-as-needed", lib("away/libdep.so"))
    assert_as_the_loader(loads=False)
    lib("d/libplug.so", FUNCTION, "-Wl,-z,nodlopen")
    assert_as_the_loader(loads=False)


def test_a_plugin_defines_nothing_for_what_was_loaded_before():
    lib("d/libplug.so", defining("late"))
    lib("d/libcaller.so", opening("libplug.so") + calling("late"), ORIGIN, "-Wl,-z,now")
    exe("d/app", OPENS_ALL, "d/libcaller.so", ORIGIN, "-Wl,--allow-shlib-undefined")
    assert_as_the_loader(loads=False)


def test_one_alternative_is_enough():
    lib("d/a.so", note('[{"soname":["libplug.so.2","libplug.so.1"]}]'), ORIGIN)
    assert list(subjects(check(PLUGINS, "d"))) == ["libplug.so.2"]
    lib("d/libplug.so.1")
    assert check(PLUGINS, "d").verdict == "pass"


def test_what_cannot_be_followed_is_unknown():
    lib("d/a.so", opening("libplug.so.%d"))
    lib("d/b.so", note("[{"))
    exe("d/app", opening("libplug.so") + OPENS_ALL, "-static")
    assert [each.status for each in check(PLUGINS, "d").findings] == ["unknown"] * 3


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_plugin_does_not_see_an_earlier_one(is_linked):
    first = lib("d/libpluga.so", defining("shared"))
    between = lib("d/libbetween.so", FUNCTION, first, ORIGIN)
    lib("d/libplugb.so", calling("shared"), *([between, ORIGIN] if is_linked else []))
    source = opening("libpluga.so", "libplugb.so") + "int main(void) { return !open_all(); }"
    exe("d/app", source, ORIGIN)
    assert (run("d/app", check=False).returncode == 0) == is_linked
    rule = "resolves: {dlopen: 'libplug*', start_at: programs, symbols: %s}"
    expected = [] if is_linked else ["unknown d/libplugb.so shared"]
    assert rows(check(rule % "true", "d")) == expected
    assert subjects(check(rule % "certain", "d")) == []
