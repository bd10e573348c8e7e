"""One source gives the same types, however it is built."""

import shutil

import pytest

from tests.fixtures.export_types import members, named, signatures, spell, types_of
from tests.fixtures.workspace import compiler, exe, lib, program, run, write

C_TYPES = """
typedef struct { char tag; short pair[2][3]; } plain;
enum colour { RED = -1, GREEN = 200, BLUE = 70000 };
struct __attribute__((packed)) tight { char c; unsigned wide : 30, rest : 5; };
struct node {
    struct node *next;
    const volatile plain inner;
    unsigned low : 3, high : 9, whole : 32;
    union { float ratio; _Atomic int count; };
    enum colour colour;
    int (*old_style)(), (*prints)(const char *, ...);
    struct tight tight;
    int none[0];
    signed char tail[];
};
"""
C_SOURCE = (
    C_TYPES
    + """
void abort(void) __attribute__((cold));
struct hidden;
extern int table[];
int table[300] = {1};
__thread short counter;
__thread double other_counter = 1;
extern __thread double same_counter __attribute__((alias("other_counter")));
int walk(struct node *n, int unused, double d) { if (!n) abort(); return n->low + d; }
int stroll(struct node *, int, double) __attribute__((alias("walk")));
int twice(struct node *n) { return walk(n, 0, 1) * 2; }
float labelled(float) __asm__("label");
float labelled(float f) { return f; }
void nothing(void) {}
void no_prototype() {}
void takes(struct hidden *h, _Bool b, ...) {}
unsigned same_code(unsigned *p) { return p[0] * 3 + p[5] * p[7]; }
unsigned same_code_too(unsigned (*p)[9]) { return (*p)[0] * 3 + (*p)[5] * (*p)[7]; }
"""
)
C_SIGNATURES = {
    "table": "[300]s32",
    "counter": "s16",
    "other_counter": "f64",
    "same_counter": "f64",
    "walk": "s32(node*, s32, f64)",
    "stroll": "s32(node*, s32, f64)",
    "twice": "s32(node*)",
    "label": "f32(f32)",
    "nothing": "void()",
    "no_prototype": "void()",
    "takes": "void(hidden*, b8, ...)",
    "same_code": "u32(u32*)",
    "same_code_too": "u32([9]u32*)",
}

CXX_SOURCE = """
namespace outer { inline namespace v1 {
struct Root { virtual ~Root(); virtual int first(int); virtual void second(char16_t) = 0; int r; };
struct Side { virtual void third(); static int shared; };
struct Leaf : Root, virtual Side {
    struct Inner { enum class Mode : unsigned char { off, on = 255 } mode; } inner;
    Leaf(int, float);
    ~Leaf() override;
    void second(char16_t) override;
    static void make(Inner &&);
    template <class... All> short each(All... all) { return sizeof...(all); }
    auto deduced();
};
Root::~Root() {}
int Root::first(int n) { return n; }
void Side::third() {}
int Side::shared;
Leaf::Leaf(int, float) {}
Leaf::~Leaf() {}
void Leaf::second(char16_t) {}
void Leaf::make(Inner &&) {}
template short Leaf::each(int, double);
auto Leaf::deduced() { return 1.0; }
void idle() {}
void points(int Root::*, int (Root::*)(int), decltype(nullptr)) {}
template <class T, int N> struct Box { T items[N]; };
Box<float, 2> box;
} }
inline int &once() { static int count; return count; }
int *uses_once() { return &once(); }
"""
CXX_SIGNATURES = {
    "_ZN5outer2v14RootD1Ev": "void(this Root*)",
    "_ZN5outer2v14RootD2Ev": "void(this Root*)",
    "_ZN5outer2v14Root5firstEi": "s32(this Root*, s32)",
    "_ZN5outer2v14Side6sharedE": "s32",
    "_ZN5outer2v14LeafC1Eif": "void(this Leaf*, s32, f32)",
    "_ZN5outer2v14LeafC2Eif": "void(this Leaf*, s32, f32)",
    "_ZN5outer2v14LeafD0Ev": "void(this Leaf*)",
    "_ZN5outer2v14Leaf4makeEONS1_5InnerE": "void(Leaf::Inner*)",
    "_ZN5outer2v14Leaf4eachIJidEEEsDpT_": "s16(this Leaf*, s32, f64)",
    "_ZN5outer2v14Leaf7deducedEv": "f64(this Leaf*)",
    "_ZN5outer2v14idleEv": "void()",
    "_ZN5outer2v16pointsEMNS0_4RootEiMS1_FiiEDn": (
        "void(s32 Root::*, s32(this Root*, s32) Root::*, void*)"
    ),
    "_ZN5outer2v13boxE": "Box<float, 2>",
    "_ZZ4oncevE5count": "s32",
}

BUILDS = [
    "gcc -g",
    "gcc -gdwarf-2 -O1",
    "gcc -gdwarf-4 -O3 -gz",
    "gcc -g -gdwarf64 -O2",
    "gcc -g -O2 -flto -fno-semantic-interposition",
    "gcc -gdwarf-4 -fdebug-types-section",
    "gcc -gdwarf-5 -fdebug-types-section -O2",
    "gcc -g -O2 dwz",
    "gcc -gdwarf-4 dwz",
    "gcc -g -O2 -ffunction-sections -fuse-ld=gold -Wl,--icf=all",
    "clang -gdwarf-5",
    "clang -gdwarf-4 -O2",
    "clang -gdwarf-5 -gdwarf64 -O3 -ffunction-sections",
    "clang -gdwarf-4 -fdebug-types-section",
    "clang -gdwarf-5 -fdebug-types-section -O2",
    "clang -g -O2 -flto -fuse-ld=lld -Wl,--icf=all",
]


def build(how, source, language="c"):
    cc, *flags = how.removesuffix(" dwz").split()
    for linker in ("gold", "lld"):
        if f"-fuse-ld={linker}" in flags:
            program(f"ld.{linker}")
    lib("a.so", source, *flags, cc=program(cc), language=language)
    if not how.endswith("dwz"):
        return types_of("a.so")
    shutil.copy("a.so", "b.so")
    run(program("dwz"), "-m", "shared.debug", "a.so", "b.so")
    return types_of("a.so", debug=["shared.debug"])


@pytest.mark.parametrize("how", BUILDS)
def test_c(how):
    types = build(how, C_SOURCE)
    assert signatures(types) == C_SIGNATURES
    assert members(types, named(types, "node")) == [
        "next node* @0",
        "inner plain @64",
        "low u32 @176:3",
        "high u32 @179:9",
        "whole u32 @192",
        " {ratio f32 @0; count s32 @0} @224",
        "colour colour @256",
        "old_style s32()* @320",
        f"prints s32({spell(types, named(types, 'plain').members[0].type)}*, ...)* @384",
        "tight tight @448",
        "none [0]s32 @512",
        "tail [None]s8 @512",
    ]
    assert members(types, named(types, "tight"))[1:] == ["wide u32 @8:30", "rest u32 @38:5"]
    assert members(types, named(types, "plain"))[1] == "pair [2][3]s16 @16"
    assert named(types, "colour").values == {"RED": 2**32 - 1, "GREEN": 200, "BLUE": 70000}
    assert named(types, "hidden").size is None and not named(types, "hidden").omission


@pytest.mark.parametrize("how", BUILDS)
def test_cxx(how):
    types = build(how, CXX_SOURCE, "c++")
    found = {name: text.replace("outer::v1::", "") for name, text in signatures(types).items()}
    assert {name: found.get(name) for name in CXX_SIGNATURES} == CXX_SIGNATURES
    listed = run("nm", "-D", "--defined-only", "-j", "a.so").stdout.split()
    assert {*found, *(name for name, _ in types.untyped)} == set(listed)
    assert ("_ZTVN5outer2v14LeafE", "") in types.untyped

    root, leaf = named(types, "outer::v1::Root"), named(types, "outer::v1::Leaf")
    assert [(one.name, one.slot, spell(types, one.type)) for one in root.virtuals] == [
        ("~", None, "void()"),
        ("first", 2, "s32(s32)"),
        ("second", 3, "void(u16)"),
    ]
    assert [one.is_table_pointer for one in root.members] == [True, False]
    assert [(spell(types, base.type), base.offset) for base in leaf.bases] == [
        ("outer::v1::Root", 0),
        ("outer::v1::Side", None),
    ]
    assert members(types, named(types, "outer::v1::Side")) == []
    assert named(types, "outer::v1::Leaf::Inner::Mode").values == {"off": 0, "on": 255}
    box = named(types, "outer::v1::Box<float, 2>")
    assert [spell(types, argument) for argument in box.arguments] == ["f32"]


@pytest.mark.parametrize("machine", ["x86_64", "aarch64", "i686", "s390x"])
@pytest.mark.parametrize("version", [4, 5])
def test_layouts_agree_with_the_compiler(machine, version):
    cc = compiler(machine)
    types = types_of(lib("a.so", C_SOURCE, f"-gdwarf-{version}", "-O2", "-nostdlib", cc=cc))
    assert signatures(types) == C_SIGNATURES
    node = named(types, "node")
    claims = [f"sizeof(struct node) == {node.size}"] + [
        f"__builtin_offsetof(struct node, {one.name}) * 8 == {one.bit_offset}"
        for one in node.members
        if one.name not in ("", "low", "high", "whole")
    ]
    assert len(claims) == 9
    exe("a.o", C_TYPES + "".join(f'_Static_assert({one}, "");' for one in claims), "-c", cc=cc)
    assert members(types, named(types, "tight"))[1:] == ["wide u32 @8:30", "rest u32 @38:5"]


PASSED = {
    "Plain": ("int n; Plain(); Plain(int); Plain &operator=(const Plain &);", "value"),
    "Destroys": ("~Destroys();", "reference"),
    "Copies": ("Copies(const Copies &);", "reference"),
    "Moves": ("Moves(Moves &&);", "reference"),
    "Defaults": ("Defaults(const Defaults &) = default; ~Defaults() = default;", "value"),
    "Late": ("~Late();", "reference"),
    "Pinned": ("Pinned(const Pinned &) = delete;", "reference"),
    "Unique": ("Unique(const Unique &) = delete; Unique(Unique &&) = default;", "value"),
    "Assigns": ("Assigns &operator=(Assigns &&);", "reference"),
    "Generic": ("Generic(); template <class T> Generic(T &) {}", "value"),
    "Converts": ("Converts(const Plain &); Converts(Converts *);", "value"),
    "Aliased": ("typedef const Aliased &Same; Aliased(Same);", "reference"),
    "Dynamic": ("virtual void f() {}", "reference"),
    "Holds": ("Destroys inner[2];", "reference"),
    "Points": ("Destroys *inner; static Destroys all;", "value"),
    "Derives : Copies": ("", "reference"),
    "Shares : virtual Plain": ("", "reference"),
}


@pytest.mark.parametrize(
    "how",
    ["gcc -g", "gcc -gdwarf-4 -fdebug-types-section", "gcc -g dwz", "clang -g -fstandalone-debug"],
)
def test_passing(how):
    """Clang states its answer, so it is the witness of what is worked out for gcc."""
    expected = {head.split()[0]: passing for head, (_, passing) in PASSED.items()}
    source = "".join(f"struct {head} {{ {body} }};" for head, (body, _) in PASSED.items())
    source += "".join(f"void *take({name} one) {{ return &one; }}" for name in expected)
    source += "Late::~Late() = default; Dynamic dynamic; Shares shares; Generic g, h(g);"
    types = build(how, source, "c++")
    assert {name: named(types, name).passing for name in expected} == expected


def test_passing_is_not_guessed():
    source = "struct A { ~A() = default; }; struct B { B(const B &, int = 0); }; void f(A, B) {}"
    assert named(build("gcc -gdwarf-4 -gstrict-dwarf", source, "c++"), "A").passing is None
    assert named(build("gcc -g", source, "c++"), "B").passing is None


@pytest.mark.parametrize("how", BUILDS)
def test_a_type_has_the_path_of_its_file(how):
    header = write("include/a.h", "struct point { int x, y; }; enum side { LEFT };")
    types = build(how, '#include "include/a.h"\nvoid f(struct point *p, enum side s) {}')
    assert named(types, "point").file == named(types, "side").file == str(header.resolve())
