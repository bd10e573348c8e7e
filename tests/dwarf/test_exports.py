"""Which entry describes an export, which definition a type has, and what is left undescribed."""

import shutil
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from binaudit.dwarf.index import RECORD_TAGS, EntryIndex
from binaudit.dwarf.opener import open_dwarf
from binaudit.dwarf.skimming import SkimmedUnits
from binaudit.elf.facts import Facts
from binaudit.errors import InputError
from binaudit.model.data_types import Record
from tests.fixtures.export_types import members, named, signatures, spell, types_of
from tests.fixtures.parsers import window_of
from tests.fixtures.workspace import lib, obj, poke, program, run, write


def linked(*sources, flags=("-g",), cc="gcc"):
    """Each source is a name and its text."""
    files = [write(name, text) for name, text in sources]
    run(program(cc), "-w", "-shared", "-fPIC", *flags, *files, "-o", "a.so")
    return types_of("a.so")


def test_no_dwarf():
    assert types_of(lib("a.so")) is None


def test_a_debug_file():
    lib("a.so", "float f(short s) { return s; }", "-g", "-Wl,--build-id")
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", "a.so", "a.debug")
    run("strip", "a.so")
    assert signatures(types_of("a.so", debug=["a.debug"])) == {"f": "f32(s16)"}


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize(
    "how",
    [
        "gcc -g1",
        "gcc -g1 -O2 -gno-record-gcc-switches",
        "gcc -g1 -O2 -flto",
        "gcc -g -gsplit-dwarf",
        "gcc -gdwarf-4 -gsplit-dwarf",
        "clang -gline-tables-only -O2",
        "clang -gline-tables-only -fdebug-info-for-profiling",
        "clang -g -gsplit-dwarf -fsplit-dwarf-inlining -O2",
        "clang -gdwarf-4 -gsplit-dwarf -fsplit-dwarf-inlining -O2",
    ],
)
def test_too_little_information_describes_nothing(how, language):
    cc, *flags = how.split()
    source = "int v; static int s(int n) { return n * v; } int f(int n) { return s(n) + 1; }"
    obj("a.o", source, *flags, cc=program(cc), language=language)
    run(cc, "-shared", "-g", "a.o", "-o", "a.so")
    types = types_of("a.so")
    assert not types.exports and not types.untyped


@pytest.mark.parametrize("flags", [[], ["-flto"]])
def test_a_unit_without_g_is_not_described(flags):
    obj("bare.o", "int bare(int n) { return n; } int weak(double d) { return d; }", "-O2", *flags)
    source = "int bare(int); __attribute__((weak)) int weak(int n) { return bare(n) + 1; }"
    source += "int f(void) { return bare(1) + 2; }"
    types = linked(("a.c", source), flags=["-g", "-O2", "bare.o", *flags])
    assert signatures(types) == {"f": "s32()"} and not types.untyped


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_unit_with_no_type_at_all(cc):
    assert signatures(linked(("a.cc", "void f() {}"), cc=cc)) == {"_Z1fv": "void()"}


def test_assembly_is_untyped():
    assembly = ".text\n.globl raw\n.type raw, %function\nraw: nop\nret\n.size raw, .-raw\n"
    types = linked(("a.c", "int end;"), ("b.s", assembly))
    assert signatures(types) == {"end": "s32"} and types.untyped == {("raw", "")}


def test_each_version_has_its_own_type():
    source = """int f(int n) { return n; } int f2(double d) { return d; }
        __asm__(".symver f, f@V1"); __asm__(".symver f2, f@@V2");"""
    write("map", "V1 { global: f; local: *; }; V2 { global: f; } V1;")
    types = linked(("a.c", source), flags=["-g", "-Wl,--version-script,map"])
    assert signatures(types) == {"f@V1": "s32(s32)", "f@V2": "s32(f64)"}


def test_an_ifunc_does_not_have_the_type_of_its_resolver():
    source = """static int fast(short n) { return n; }
        static int (*typed(void))(short) { return fast; }
        static void *vague(void) { return fast; }
        int f(short) __attribute__((ifunc("typed")));
        int g(short) __attribute__((ifunc("vague")));"""
    types = linked(("a.c", source))
    assert signatures(types) == {"f": "s32(s16)"} and not types.untyped


@pytest.mark.parametrize(("cc", "linker"), [("gcc", "gold"), ("clang", "lld")])
def test_an_alias_of_folded_code_is_not_guessed(cc, linker):
    program(f"ld.{linker}")
    source = """int f(int *p) { return *p; } unsigned g(unsigned *p) { return *p; }
        unsigned h(unsigned *) __attribute__((alias("g")));"""
    flags = f"-g -O1 -ffunction-sections -fuse-ld={linker} -Wl,--icf=all"
    found = signatures(linked(("a.c", source), flags=flags.split(), cc=cc))
    assert found["f"] == "s32(s32*)" and found["g"] == "u32(u32*)"
    assert found["h"] in ("u32(u32*)", "?several types share its address")


def test_an_alias_of_a_function_that_gcc_cloned_from_its_twin():
    source = """__attribute__((visibility("hidden"))) void first(int n) {}
        __attribute__((visibility("hidden"))) void second(int n) {}
        void f(int) __attribute__((alias("first")));
        void g(int) __attribute__((alias("second")));"""
    found = signatures(linked(("a.c", source), flags=["-g", "-O2"]))
    assert found["f"] == found["g"] == "void(s32)"


def test_a_parameter_that_clang_left_out_is_missed():
    source = "struct D { ~D(); }; struct B { long a[9]; }; void f(D, B, void (*)(int, int)) {}"
    (found,) = signatures(linked(("a.cc", source), cc="clang")).values()
    assert found == "void(D, B, void(s32, s32)*)" or found.startswith("?Clang left out")


def test_a_borrowed_destructor_is_not_that_of_the_base():
    source = "struct A { ~A(); int n; }; struct B : A { ~B(); }; A::~A() { n = 0; } B::~B() {}"
    types = linked(("a.cc", source), flags=["-g", "-O2"], cc="clang")
    for key in [("_ZN1BD1Ev", ""), ("_ZN1BD2Ev", "")]:
        assert key in types.untyped or spell(types, types.exports[key]) == "void(this B*)"


def test_another_language_is_not_understood():
    write("a.rs", '#[no_mangle] pub extern "C" fn f(n: i32) -> i32 { n }')
    run(program("rustc"), "-g", "--crate-type=cdylib", "--emit=obj", "a.rs", "-o", "a.o")
    run("gcc", "-shared", "a.o", "-o", "a.so")
    assert signatures(types_of("a.so"))["f"] == "?it is written in neither C nor C++"


def test_the_shared_file_of_dwz_is_missed():
    lib("a.so", "struct wide { long a, b, c, d, e; } w; int f(struct wide *w) { return 1; }", "-g")
    shutil.copy("a.so", "b.so")
    run(program("dwz"), "-m", "shared.debug", "a.so", "b.so")
    assert types_of("a.so").gap.startswith("dwz moved")


@pytest.mark.parametrize("order", [1, -1])
def test_a_declaration_gets_the_definition_from_a_header(order):
    write("z.h", "struct state { double d; };")
    sources = [
        ("a.c", "struct state; void declares(struct state *s) {}"),
        ("b.c", "struct state { int n; }; void own(struct state *s) {}"),
        ("c.c", '#include "z.h"\nvoid first(struct state *s) {}'),
        ("d.c", '#include "./z.h"\nvoid second(struct state *s) {}'),
    ]
    types = linked(*sources[::order])
    ids = {name: type_id for (name, _), type_id in types.exports.items()}
    assert ids["declares"] == ids["first"] == ids["second"] != ids["own"]


def test_macros_make_two_types_of_one_header():
    write("a.h", "struct cell { T value; };")
    types = linked(
        ("a.c", 'typedef int T;\n#include "a.h"\nstruct cell a;'),
        ("b.c", 'typedef float T;\n#include "a.h"\nstruct cell b;'),
    )
    found = [members(types, types.table[types.exports[name, ""]]) for name in "ab"]
    assert found == [["value s32 @0"], ["value f32 @0"]]


def test_a_declaration_gets_the_definition_in_its_own_namespace():
    types = linked(
        ("a.cc", "namespace a { class T; } namespace c { class T; } void f(a::T *, c::T *) {}"),
        ("b.cc", "namespace a { struct T { int n; } t; } namespace b { struct T { char c; } t; }"),
    )
    assert [named(types, f"{scope}::T").size for scope in "abc"] == [4, 1, None]


@pytest.mark.parametrize(
    ("cc", "flags", "other", "expected"),
    [
        ("clang", "-g", "", True),
        ("clang", "-g -fdebug-types-section", "", True),
        ("clang", "-g -fstandalone-debug -grecord-command-line", "", False),
        ("clang", "-g", "struct Thing *in_c;", False),
        ("gcc", "-g", "", False),
    ],
)
def test_clang_may_have_omitted_a_definition(cc, flags, other, expected):
    source = "struct Thing; struct user { Thing *t; } u;"
    types = linked(("a.cc", source), ("b.c", other), flags=flags.split(), cc=cc)
    thing = named(types, "Thing")
    assert bool(thing.omission and not thing.looks_opaque) == expected


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_code_tells_a_handle_from_a_class_that_was_left_out(machine, flags):
    source = """struct handle; struct sink { virtual int put() = 0; };
        struct options { int level = 1; };
        bool is_null(handle *h) { return !h; }
        int pump(sink *s) { return s->put(); } int level(options *o) { return o->level; }"""
    program("ld.lld")
    target = [f"--target={machine}-linux-gnu", "-nostdlib", "-fuse-ld=lld"]
    types = linked(("a.cc", source), flags=["-g", flags, *target], cc="clang")
    assert named(types, "handle").looks_opaque
    for record in (named(types, "sink"), named(types, "options")):
        assert record.size or "-fstandalone-debug" in record.omission
        assert not record.looks_opaque


def test_the_types_of_a_header_are_read_only_when_asked_for():
    header = "#include <stdio.h>\nenum mode { READ }; typedef struct { FILE *f; } stream;"
    write("api.h", header + "namespace geo { class Box {}; enum { LEFT }; enum { RIGHT = 1 }; }")
    source = '#include "api.h"\nstruct own {}; int f() { return 0; }'
    assert not linked(("a.cc", source), flags=["-g", "-fno-eliminate-unused-debug-types"]).named
    types = types_of("a.so", wanted_header=lambda path: path.endswith(".h"))
    assert set(types.named) == {
        "enum mode",
        "struct stream",
        "struct geo::Box",
        "enumerator geo::LEFT",
        "enumerator geo::RIGHT",
    }
    assert types.table[types.named["enumerator geo::RIGHT"]].values == {"RIGHT": 1}


def test_a_struct_of_a_header_goes_by_its_typedef_in_c():
    write("api.h", "typedef struct { int x; } point; typedef point *place; typedef int number;")
    linked(("a.c", '#include "api.h"\nstatic place p; void *f(number n) { return p; }'))
    assert set(types_of("a.so", wanted_header=bool).named) == {"struct point"}


def test_a_long_chain_of_structs():
    source = "struct s0 { int n; };"
    source += "".join(f"struct s{n + 1} {{ struct s{n} inner; }};" for n in range(1500))
    types = linked(("a.c", source + "struct s1500 last;"))
    assert sum(isinstance(one, Record) and one.size == 4 for one in types.table) == 1501


def redirect(path, tag, to_tag):
    """Makes the first entry with one tag have the first with another as its type."""
    with open(path, "rb") as file:
        elf = ELFFile(file)
        entries = list(next(elf.get_dwarf_info().iter_CUs()).iter_DIEs())
        start = elf.get_section_by_name(".debug_info")["sh_offset"]
    source, target = (next(one for one in entries if one.tag == each) for each in (tag, to_tag))
    poke(path, start + source.attributes["DW_AT_type"].offset, target.offset.to_bytes(4, "little"))


def test_a_record_that_holds_itself():
    redirect(lib("a.so", "struct s { int n; } v;", "-g"), "DW_TAG_member", "DW_TAG_structure_type")
    assert signatures(types_of("a.so")) == {"v": "?the debug information defines it by itself"}


def test_a_typedef_of_itself():
    redirect(lib("a.so", "typedef int t; t *v;", "-g"), "DW_TAG_typedef", "DW_TAG_pointer_type")
    with pytest.raises(InputError, match="defined by itself"):
        types_of("a.so")


@pytest.mark.parametrize("how", ["g++ -g -O2", "g++ -gdwarf-4", "clang++ -gdwarf-5 -O2"])
def test_the_index_agrees_with_a_full_walk(how):
    cc, *flags = how.split()
    source = "#include <vector>\nvoid f(std::vector<int> &v) { v.push_back(1); }"
    lib("a.so", source, *flags, cc=program(cc), language="c++")
    with open("a.so", "rb") as file:
        unit = next(ELFFile(file).get_dwarf_info().iter_CUs())
        entries = [entry for entry in unit.iter_DIEs() if entry.tag]
    with window_of(Path("a.so").read_bytes()) as window:
        units = SkimmedUnits(open_dwarf(Facts(window)))
    assert [shape.tag for shape in units.own[0].shapes()] == [entry.tag for entry in entries]

    def is_local(entry):
        return entry and (entry.tag == "DW_TAG_subprogram" or is_local(entry.get_parent()))

    expected = {
        (entry.attributes["DW_AT_name"].value, entry.offset)
        for entry in entries
        if entry.tag in (*RECORD_TAGS, "DW_TAG_enumeration_type") and not is_local(entry)
        if "DW_AT_name" in entry.attributes and "DW_AT_declaration" not in entry.attributes
    }
    found = EntryIndex(units, set(), set()).definitions
    assert len(expected) > 5
    assert {(name, place) for name in found if name for place in found[name]} == expected
