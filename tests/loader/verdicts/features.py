"""The traits and risks of a scenario. Each has symbols of its own, so that they combine."""

import os

from tests.fixtures.workspace import MACHINE, calling, defining
from tests.loader.verdicts.scenarios import Piece, draw_graph

TRAITS, RISKS, LAYOUTS = [], [], []
DESCRIPTORS = "-mtls-dialect=gnu2" if MACHINE == "x86_64" else "-mtls-dialect=desc"
EI_OSABI, EI_ABIVERSION = 7, 8
GLIBC = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")))


def trait(function):
    TRAITS.append(function)
    return function


def risk(function):
    RISKS.append(function)
    return function


def layout(function):
    """Every fourth scenario ends with one of these, which add files that no other feature edits."""
    LAYOUTS.append(function)
    return function


def draw(libc, seed):
    scenario = draw_graph(libc, seed)
    choose = scenario.choose
    features = choose.sample(TRAITS, choose.randint(1, 4))
    features += choose.sample(RISKS, choose.choice([0] + [1] * 8 + [2]))
    if seed % 4 == 1:
        features.append(choose.choice(LAYOUTS))
    for feature in dict.fromkeys(features):
        detail = feature(scenario)
        scenario.labels.append(f"{feature.__name__}({detail or ''})")
    return scenario


def bind(scenario, use, *, promised, shipped):
    """One file uses what a library that it needs had when it was linked."""
    user, library = scenario.any_edge()
    user.pieces.append(use)
    library.promised += promised
    library.pieces += shipped
    return user, library


def weakly_calling(name):
    return Piece(
        f"__attribute__((weak)) int {name}(void); int uses_{name}() {{ return {name}(); }}"
    )


def versioned(name, form):
    """`form` is a definition, such as `@@1`, or `@1 @@2`. `-1` is a version without the symbol."""
    source, nodes = "", ""
    for part in form.split():
        if part == "plain":
            source += defining(name)
            continue
        number = part[-1]
        nodes += f"{name.upper()}_{number} {{ }};"
        if part.startswith("@"):
            alias = f"{name}{part[:-1]}{name.upper()}_{number}"
            source += f'{defining(name + number)} __asm__(".symver {name}{number},{alias}");'
    return [Piece(source, versions=nodes)]


def thread_local(name, *flags, size=1):
    use = f"extern __thread int {name}[]; int uses_{name}(void) {{ return {name}[0]; }}"
    return Piece(use, flags), [Piece(f"__thread int {name}[{size}] = {{1}};")]


def ifunc(name, storage=""):
    return (
        f"static int {name}_body(void) {{ return 1; }}"
        f"static void *{name}_pick(void) {{ return {name}_body; }}"
        f'{storage} int {name}(void) __attribute__((ifunc("{name}_pick")));'
    )


@trait
def function(scenario):
    same = [Piece(defining("plain"))]
    bind(scenario, Piece(calling("plain")), promised=same, shipped=same)


@trait
def variable(scenario):
    same = [Piece("int datum = 1;")]
    use = Piece("extern int datum; int uses_datum(void) { return datum; }")
    bind(scenario, use, promised=same, shipped=same)


@trait
def kept_version(scenario):
    form = scenario.choose.choice(["@@1", "@1 @@2", "@@1 -2", "@1"])
    old = versioned("kept", "@@1")
    bind(scenario, Piece(calling("kept")), promised=old, shipped=versioned("kept", form))
    return form


@trait
def weak_import(scenario):
    bind(scenario, weakly_calling("maybe"), promised=[Piece(defining("maybe"))], shipped=[])


@trait
def dynamic_tls(scenario):
    flags = scenario.choose.choice([(), (DESCRIPTORS,)])
    use, same = thread_local("dynamic", *flags)
    bind(scenario, use, promised=same, shipped=same)
    return "".join(flags)


@trait
def local_tls(scenario):
    source = "static __thread int own; int *uses_own(void) { return &own; }"
    scenario.any_file().pieces.append(Piece(source, ("-ftls-model=local-dynamic",)))


@trait
def c_library(scenario):
    file = scenario.any_file()
    file.pieces.append(Piece(calling("getpid", "cos")))
    file.system.append("m")


@trait
def callback(scenario):
    user, library = scenario.any_edge()
    user.pieces.append(Piece(defining("back")))
    user.flags.append("--export-dynamic")
    library.pieces.append(Piece(calling("back")))


@trait
def link_flag(scenario):
    flags = ["-znow", "-znodelete", "-zorigin", "-znorelro", "-Bsymbolic", "--hash-style=sysv"]
    flag = scenario.choose.choice([*flags, "--hash-style=gnu", "-zmax-page-size=65536"])
    scenario.any_file().flags.append(flag)
    return flag


@trait
def stripped(scenario):
    scenario.any_file().edits.append(("strip",))


@trait
def patched(scenario):
    file = scenario.any_file()
    force = scenario.choose.choice([(), ("--force-rpath",)])
    file.edits.append(("patchelf", *force, "--set-rpath", f"{file.search}:$ORIGIN/{'x' * 80}"))
    file.search = ""


@risk
def changed_version(scenario):
    old = scenario.choose.choice(["plain", "@@1", "@@1", "@1 @@2"])
    forms = ["", "plain", "plain -1", "plain -3", "-1", "@@1", "@1", "@@2", "-1 @2", "-1 @@2"]
    new = scenario.choose.choice([*forms, "@1 -2", "@1 @2", "-3 @1 @2"])
    is_weak = scenario.choose.random() < 0.3
    use = weakly_calling("ver") if is_weak else Piece(calling("ver"))
    bind(scenario, use, promised=versioned("ver", old), shipped=versioned("ver", new))
    return f"{old} to {new or 'nothing'}{', weak' * is_weak}"


RISKS += [changed_version] * 4  # it has by far the most forms


@risk
def moved_symbol(scenario):
    old = scenario.choose.choice(["plain", "@@1"])
    left = scenario.choose.choice(["", "-1"])
    new = scenario.choose.choice(["plain", "@@1", "@1", "@@2"])
    use = Piece(calling("moved"))
    _, library = bind(
        scenario, use, promised=versioned("moved", old), shipped=versioned("moved", left)
    )
    library.needs.append(scenario.add_library("lib/libnew.so", *versioned("moved", new)))
    return f"{old} leaves {left or 'nothing'} for {new}"


@risk
def lost_symbol(scenario):
    use, promised = scenario.choose.choice(
        [
            (Piece(calling("lost")), [Piece(defining("lost"))]),
            (Piece("extern int lost; int uses_lost() { return lost; }"), [Piece("int lost = 1;")]),
            thread_local("lost"),
        ]
    )
    hidden = [Piece(promised[0].source, ("-fvisibility=hidden",))]
    bind(scenario, use, promised=promised, shipped=scenario.choose.choice([[], hidden]))


@risk
def left_to_the_c_library(scenario):
    name = scenario.choose.choice(["getppid", "sin", "gnu_get_libc_version", "strlcpy"])
    user, _ = bind(scenario, Piece(calling(name)), promised=[Piece(defining(name))], shipped=[])
    if scenario.choose.random() < 0.5:
        user.system.append("m")
    return name


@risk
def initial_exec_tls(scenario):
    use, same = thread_local("initial", "-ftls-model=initial-exec")
    if scenario.choose.random() < 0.5:
        bind(scenario, use, promised=same, shipped=same)
        return "imported"
    scenario.any_file().pieces += [use, *same]
    return "own"


@risk
def local_ifunc(scenario):
    source = f"{ifunc('chosen', 'static')} int uses_chosen(void) {{ return chosen(); }}"
    scenario.any_file().pieces.append(Piece(source))


@risk
def exported_ifunc(scenario):
    if scenario.choose.random() < 0.3:
        scenario.any_library().pieces.append(Piece(ifunc("picked")))
        return "unused"
    plain = [Piece(defining("picked"))]
    bind(scenario, Piece(calling("picked")), promised=plain, shipped=[Piece(ifunc("picked"))])
    return "used"


@risk
def filtered(scenario):
    kind = scenario.choose.choice(["--filter", "--auxiliary"])
    places = scenario.choose.choice(["filter", "filtee", "filter filtee", "filter empty"]).split()
    definition = [Piece(defining("sieved"))]
    own = definition if "filter" in places else []
    _, library = bind(scenario, Piece(calling("sieved")), promised=definition, shipped=own)
    library.flags.append(f"{kind}=libfiltee.so")
    if "filtee" in places:
        scenario.add_library("lib/libfiltee.so", *definition)
    if "empty" in places:
        scenario.add_library("lib/libfiltee.so")
    return f"{kind} {' '.join(places)}"


RISKS.append(filtered)


@risk
def no_default_libraries(scenario):
    file = scenario.any_file()
    file.linker = scenario.choose.choice(["bfd", "lld"])  # gold lacks the flag
    file.flags.append("-znodefaultlib")
    if scenario.choose.random() < 0.5:
        file.system.append("m")
    return file.name


@risk
def no_dlopen(scenario):
    library = scenario.any_library()
    library.flags.append("-znodlopen")
    return library.name


@risk
def packed_relocations(scenario):
    file = scenario.any_file()
    file.packs_relocations = True
    if scenario.choose.random() < 0.5:
        file.pieces.append(Piece(calling("getuid")))
    return file.name


@risk
def os_abi(scenario):
    offset, value = scenario.choose.choice([(EI_OSABI, 3), (EI_OSABI, 9), (EI_ABIVERSION, 9)])
    file = scenario.any_file()
    file.edits.append(("poke", offset, value))
    return f"{file.name} {offset}={value}"


@risk
def other_libc(scenario):
    _, library = scenario.any_edge()
    library.libc = scenario.choose.choice([None, "musl" if scenario.libc == "glibc" else "glibc"])
    name = scenario.choose.choice(["getgid", "getgid", "gnu_get_libc_release"])
    library.pieces.append(Piece(calling(name)))
    scenario.fits_tag = False
    return f"{library.libc} {name}"


@risk
def replaced(scenario):
    kind = scenario.choose.choice(["nothing", "nothing", "script", "foreign", "program"])
    user = scenario.any_file()
    user.needs.append(scenario.add_library("lib/libgone.so", stand_in=kind))
    return kind


@risk
def decoy(scenario):
    kind = scenario.choose.choice(["script", "foreign", "program"])
    user = scenario.any_file()
    user.needs.append(scenario.add_library("lib/libtwice.so"))
    scenario.add_library("decoys/libtwice.so", stand_in=kind)
    entries = scenario.choose.sample(["$ORIGIN/../decoys", "$ORIGIN/../lib"], 2)
    user.edits.append(("patchelf", "--set-rpath", ":".join(entries)))
    scenario.fits_tag = False
    return f"{kind} {entries[0]}"


@risk
def program_as_plugin(scenario):
    root = scenario.files[0]
    root.is_program = True
    root.flags.append(scenario.choose.choice(["-pie", "-no-pie"]))


@risk
def no_search_path(scenario):
    user, _ = scenario.any_edge()
    user.edits.append(("patchelf", "--remove-rpath"))


@risk
def edited_needs(scenario):
    user, library = scenario.any_edge()
    same = versioned("edited", scenario.choose.choice(["plain", "@@1"]))
    user.pieces.append(Piece(calling("edited")))
    library.promised += same
    library.pieces += same
    edit = scenario.choose.choice(
        [
            ("--remove-needed", library.name),
            ("--replace-needed", library.name, f"$ORIGIN/../lib/{library.name}"),
            ("--add-needed", "libm.so.6"),
            ("--add-needed", "libresolv.so.2"),
        ]
    )
    user.edits.append(("patchelf", *edit))
    scenario.fits_tag = edit[0] != "--add-needed" and scenario.fits_tag
    return " ".join(edit)


@risk
def stripped_after_patchelf(scenario):
    file = scenario.any_file()
    file.edits += [("patchelf", "--set-rpath", f"$ORIGIN/../lib:$ORIGIN/{'y' * 300}"), ("strip",)]
    return f"{file.name} {file.linker}"


@risk
def interpreter(scenario):
    scenario.files[0].loader_directory = scenario.choose.choice(["/lib32", "/opt/lib"])


@layout
def opened(scenario):
    caller = scenario.any_file()
    source = """void *dlopen(const char *, int); void _exit(int);
    __attribute__((constructor)) static void go(void) { if (!dlopen("libopened.so", 2)) _exit(9); }
    """
    caller.pieces.append(Piece(source))
    plugin = scenario.add_library("lib/libopened.so", search="")
    plugin.needs.append(scenario.add_library("private/libpart.so"))
    owner = scenario.choose.choice([caller, caller, scenario.files[0], plugin])
    force = scenario.choose.choice([(), ("--force-rpath",), ("--force-rpath",)])
    owner.edits.append(("patchelf", *force, "--set-rpath", "$ORIGIN/../lib:$ORIGIN/../private"))
    return f"by {caller.name}, path in {owner.name} {''.join(force)}"


LAYOUTS.append(opened)


@layout
def copy_in_tls(scenario):
    """A newer glibc ignores the copy, but binaudit cannot know that users have one."""
    is_tried = scenario.libc == "musl" or GLIBC < (2, 37)
    kind = scenario.choose.choice(["", "script", "foreign", "program"]) if is_tried else ""
    scenario.any_file().needs.append(scenario.add_library("lib/libtls.so"))
    scenario.add_library("lib/tls/libtls.so", stand_in=kind)
    scenario.fits_tag = False
    return kind


@layout
def started_through_a_link(scenario):
    root = scenario.files[0]
    if root.path != "bin/app":
        return None
    scenario.start = root.path
    root.path = scenario.choose.choice(["libexec/app", "opt/bin/app"])
    scenario.links[scenario.start] = f"../{root.path}"
    return root.path


@layout
def linked_directory(scenario):
    outside = f"../{scenario.libc}{scenario.seed}-outside"
    user = scenario.any_file()
    library = scenario.add_library(f"{outside}/libfar.so", search="$ORIGIN")
    user.needs.append(library)
    user.edits.append(("patchelf", "--set-rpath", "$ORIGIN/../lib:$ORIGIN/../linked"))
    kind = scenario.choose.choice(["", "", "nothing"])
    library.needs.append(scenario.add_library(f"{outside}/libfarther.so", stand_in=kind))
    scenario.links["linked"] = outside
    scenario.fits_tag = False
    return kind


@layout
def companion(scenario):
    scenario.companion = f"{scenario.libc}{scenario.seed}-with"
    old = scenario.choose.choice(["plain", "@@2"])
    new = scenario.choose.choice([old, old, "@@1", "-1", ""])
    shipped = scenario.add_library("lib/libshared.so", *versioned("shared", new))
    shipped.promised += versioned("shared", old)
    theirs = scenario.add_library(f"../{scenario.companion}/libtheirs.so", Piece(calling("shared")))
    theirs.needs.append(shipped)
    root = scenario.files[0]
    root.needs += [shipped, theirs]
    path = f"$ORIGIN/../lib:$ORIGIN/../../{scenario.companion}"
    root.edits.append(("patchelf", "--set-rpath", path))
    scenario.fits_tag = False
    return f"{old} to {new or 'nothing'}"


@layout
def odd_header(scenario):
    """The OS ABI, its version, and the first byte of the padding."""
    values = scenario.choose.choice([(3, 2, 0), (3, 3, 0), (3, 4, 0), (0, 1, 0), (0, 0, 1)])
    library = scenario.add_library("lib/libodd.so", edits=[("poke", EI_OSABI, *values)])
    scenario.files[0].needs.append(library)
    return str(values)
