"""The lists that tell the dynamic loader what to load, from where, and how."""

from binaudit.checks.framework.file_list import HIGH_RISKS, FileList, Risks, Wording
from binaudit.code.dlopen import opened
from binaudit.elf.facts import Facts
from binaudit.elf.tables.tags import FLAG_BITS, Tag
from binaudit.model.items import Evidence, Item, Listing, listing_of
from binaudit.patterns import Domain, PatternSet, tidy_search_entry

_SET_RUNPATH = (
    "Set the search path with -Wl,--enable-new-dtags,-rpath,'$ORIGIN/DIR' "
    "(CMake: CMAKE_INSTALL_RPATH), or with patchelf --set-rpath."
)
_REMOVE_SEARCH_PATH = (
    "Link without -Wl,-rpath (CMake: CMAKE_SKIP_RPATH), or run patchelf --remove-rpath FILE."
)


def _entries(search_path: str | None, evidence: Evidence = ()) -> Listing:
    if not search_path:
        return Listing()
    entries = map(tidy_search_entry, search_path.split(":"))
    return Listing(certain=[Item(entry, evidence=evidence) for entry in entries])


def _search_path(facts: Facts, wanted: PatternSet | None) -> Listing:
    if facts.runpath is None:
        return _entries(facts.rpath, ("in RPATH",))
    return _entries(facts.runpath, ("in RUNPATH",))


def _also_loaded(facts: Facts, wanted: PatternSet | None) -> Listing:
    items = []
    for tag in (Tag.AUDIT, Tag.DEPAUDIT, Tag.AUXILIARY, Tag.FILTER):
        for text in facts.dynamic.texts(tag):
            names = text.split(":") if tag in (Tag.AUDIT, Tag.DEPAUDIT) else [text]
            items += [Item(name, evidence=(f"in DT_{tag.name}",)) for name in names if name]
    return Listing(certain=items)


def _opened(facts: Facts, wanted: PatternSet | None) -> Listing:
    items = {}
    for library in opened(facts).libraries:
        for name in library.names:
            items[name] = Item(name, evidence=(library.source,))
    return Listing(certain=list(items.values()), gap=opened(facts).gap)


NEEDED = FileList(
    name="needed",
    doc="The libraries in DT_NEEDED, in their order.",
    items=lambda facts, _: listing_of(facts.needed),
    wording=Wording(verb="needs", noun="librar{y}"),
    fix=(
        "Change the link line (CMake: target_link_libraries); -Wl,--as-needed drops unused "
        "libraries."
    ),
    example="{deny: [libcublas, libcudnn]}",
    risks=Risks(added="high", removed="low"),
    domain=Domain.LIBRARY,
)

DLOPEN = FileList(
    name="dlopen",
    doc=(
        "The libraries in `.note.dlopen`, and the library names held by a file that can call "
        "dlopen. A name that is computed at run time is not seen."
    ),
    items=_opened,
    wording=Wording(verb="may open", noun="librar{y}"),
    fix="Change the code that passes the name to dlopen, or the build option that turns it on.",
    example="{deny: [libcublas, libnccl]}",
    risks=Risks(added="medium", removed="low"),
    domain=Domain.LIBRARY,
    long=True,
)

ALSO_LOADED = FileList(
    name="also_loaded",
    doc="The libraries in DT_AUDIT, DT_DEPAUDIT, DT_AUXILIARY and DT_FILTER.",
    items=_also_loaded,
    wording=Wording(verb="has", noun="audit or filter librar{y}"),
    fix="Change the linker's --audit, --depaudit, --auxiliary or --filter option.",
    example='{deny: "/*"}',
    risks=Risks(added="high", removed="medium"),
    domain=Domain.LIBRARY,
)

SEARCH_PATH = FileList(
    name="search_path",
    doc="The directories that the loader searches: RUNPATH if the tag is there, else RPATH.",
    items=_search_path,
    wording=Wording(verb="has", noun="search-path entr{y}"),
    fix=_SET_RUNPATH,
    fix_to_have_none=_REMOVE_SEARCH_PATH,
    example='{allow: [$ORIGIN, "$ORIGIN/*"]}',
    risks=HIGH_RISKS,
    domain=Domain.SEARCH_PATH,
)

RUNPATH = FileList(
    name="runpath",
    doc=(
        "The entries of DT_RUNPATH alone. A file with only RPATH fails, unless the rule checks "
        "`rpath` too."
    ),
    items=lambda facts, _: _entries(facts.runpath),
    wording=Wording(verb="has", noun="RUNPATH entr{y}"),
    fix=_SET_RUNPATH,
    fix_to_have_none=_REMOVE_SEARCH_PATH,
    example="{exactly: $ORIGIN}",
    risks=None,  # `search_path` shows its changes
    domain=Domain.SEARCH_PATH,
)

RPATH = FileList(
    name="rpath",
    doc=(
        "The entries of DT_RPATH alone. A file with RUNPATH fails, unless the rule checks "
        "`runpath` or `search_path` too, or allows no RPATH at all."
    ),
    items=lambda facts, _: _entries(facts.rpath),
    wording=Wording(verb="has", noun="RPATH entr{y}"),
    fix=(
        "-Wl,--enable-new-dtags writes RUNPATH and -Wl,--disable-new-dtags RPATH; patchelf "
        "--remove-rpath FILE removes both."
    ),
    example="{exactly: []}",
    risks=None,  # `search_path` shows its changes
    domain=Domain.SEARCH_PATH,
)

SONAME = FileList(
    name="soname",
    doc="The library's DT_SONAME.",
    items=lambda facts, _: listing_of([facts.soname]),
    wording=Wording(verb="has", noun="SONAME{s}"),
    fix="Link with -Wl,-soname,NAME (CMake: SOVERSION), or run patchelf --set-soname NAME FILE.",
    fix_to_have_none="Link without -Wl,-soname (CMake: NO_SONAME).",
    example="{exactly: libengine.so.1}",
    risks=HIGH_RISKS,
    domain=Domain.LIBRARY,
    single=True,
)

INTERPRETER = FileList(
    name="interpreter",
    doc="The path of the program's dynamic loader.",
    items=lambda facts, _: listing_of([facts.interpreter]),
    wording=Wording(verb="has", noun="interpreter{s}"),
    fix="Link with -Wl,--dynamic-linker=PATH, or run patchelf --set-interpreter PATH FILE.",
    fix_to_have_none="Link with -static or -static-pie.",
    example='{allow: "/lib*/ld-linux*"}',
    risks=HIGH_RISKS,
    domain=Domain.INTERPRETER,
    single=True,
)

FLAGS = FileList(
    name="flags",
    doc="The bits of DT_FLAGS and DT_FLAGS_1: `DF_BIND_NOW`, `DF_1_PIE` and so on.",
    items=lambda facts, _: listing_of(facts.dynamic.flags),
    wording=Wording(verb="has", noun="flag{s}"),
    fix="The linker's -z options set these: -Wl,-z,now, -Wl,-z,nodelete.",
    example="{require: DF_1_PIE}",
    risks=Risks(added="medium", removed="low"),
    values=tuple(FLAG_BITS),
)
