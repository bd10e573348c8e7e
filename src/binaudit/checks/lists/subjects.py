"""The lists of names that rules and conditions can speak of."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from binaudit.checks.framework.subject import Subject, Wording
from binaudit.elf.tables.dynamic import FLAG_BITS
from binaudit.model.items import Item, Listing, listing_of
from binaudit.model.summary import ALL_KINDS, CODE_KINDS, LOADED_KINDS, Kind
from binaudit.model.units import plural
from binaudit.patterns import Domain, PatternSet, tidy_search_entry

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts
    from binaudit.elf.tables.symbols import Symbol

def _symbols(symbols: Iterable["Symbol"], gap: str) -> Listing:
    return Listing(certain=(symbol.as_item() for symbol in symbols), gap=gap)


def _calls(facts: "Facts", wanted: PatternSet | None) -> Listing:
    from binaudit.elf.calls.search import CallSearch  # the disassembler is slow to import

    assert wanted is not None
    return CallSearch(facts, wanted).run()


def _entries(text: str | None, tag: str = "") -> Listing:
    return Listing(
        certain=[
            Item(tidy_search_entry(entry), (tag,) if tag else ())
            for entry in (text.split(":") if text else ())
        ]
    )


def _search_path(facts: "Facts", _: object) -> Listing:
    return (
        _entries(facts.rpath, "in RPATH")
        if facts.runpath is None
        else _entries(facts.runpath, "in RUNPATH")
    )


def _segments(facts: "Facts", _: object) -> Listing:
    segments = enumerate(facts.headers.segments)
    return Listing(
        certain=[Item(f"{s.type}:{s.permissions}", identity=str(number)) for number, s in segments]
    )


def _section_gap(facts: "Facts") -> str:
    return (
        ""
        if facts.headers.sections
        else "the file has no section headers; check it before they are removed"
    )


def _section_permissions(facts: "Facts") -> Iterator[str]:
    for section in facts.headers.sections:
        # Thread-local .tbss takes no room, so it has an address but lies in no segment.
        if section.allocated and section.size and (section.in_file or not section.flags & 0x400):
            for load in facts.headers.loads:
                if 0 <= section.address - load.address < load.memory_size:
                    yield f"{section.name}:{load.permissions}"


def _note(facts: "Facts", value: str | None) -> Listing:
    return listing_of([value], "" if value else facts.notes.gap)


def _gpu(facts: "Facts", _: object) -> Listing:
    code = facts.device_code
    total = plural(len(code.fat_binaries), "fat binary", "fat binaries")
    return Listing(
        certain=[
            Item(name, (f"in {count} of {total}",)) for name, (count, _) in code.totals().items()
        ],
        gap=code.gap,
    )


_SET_RUNPATH = (
    "Link with -Wl,--enable-new-dtags,-rpath,'$ORIGIN' (CMake: INSTALL_RPATH), or run "
    "patchelf --set-rpath '$ORIGIN' FILE. In a Makefile write $$ORIGIN."
)

SUBJECTS = {
    subject.name: subject
    for subject in (
        Subject(
            "imports",
            "Symbols that the file needs from elsewhere: undefined dynamic symbols, and variables that are "
            "copied into a program. For an object file, its undefined symbols.",
            lambda facts, _: _symbols(facts.imports, facts.linkage_gap),
            Wording(
                "imports",
                "symbol{s}",
                "Change the code that uses it; linking with -Wl,--trace-symbol=NAME shows which object does.",
                '{deny: "cuda*Peer*"}',
            ),
            Domain.SYMBOL,
            CODE_KINDS,
            long=True,
        ),
        Subject(
            "exports",
            "Symbols that other files can link to: defined, not local, of default or protected visibility.",
            lambda facts, wanted: _symbols(
                facts.exports(wanted.fragments if wanted else None), facts.linkage_gap
            ),
            Wording(
                "exports",
                "symbol{s}",
                "Compile with -fvisibility=hidden (CMake: CXX_VISIBILITY_PRESET hidden) and mark the API, or link "
                "with -Wl,--version-script=FILE. -Wl,--exclude-libs,ALL hides static libraries.",
                '{allow: "api_*", require: api_open}',
            ),
            Domain.SYMBOL,
            CODE_KINDS,
            long=True,
        ),
        Subject(
            "symbols",
            "Every name in both symbol tables, without file and section names. Only partly known in a stripped file.",
            lambda facts, wanted: _symbols(
                facts.named_symbols(wanted.fragments if wanted else None), facts.symbol_gap
            ),
            Wording(
                "has",
                "symbol{s}",
                "Change what is compiled in; linking with -Wl,-Map=FILE shows where a symbol comes from.",
                '{deny: "debug_*"}',
            ),
            Domain.SYMBOL,
            ALL_KINDS - {"core"},
            costly=True,
        ),
        Subject(
            "calls",
            "Functions that the code can reach by name, even when they are linked statically: imports, calls, "
            "jumps, taken addresses and pointer tables.",
            _calls,
            Wording(
                "can call",
                "function{s}",
                "Change the code of the caller that is named.",
                '{deny: "cu*Peer*"}',
            ),
            Domain.SYMBOL,
            CODE_KINDS,
            costly=True,
        ),
        Subject(
            "needed",
            "The libraries in DT_NEEDED, in their order.",
            lambda facts, _: listing_of(facts.needed),
            Wording(
                "needs",
                "librar{y}",
                "Change the link line (CMake: target_link_libraries); -Wl,--as-needed drops unused libraries.",
                "{deny: [libcublas, libcudnn]}",
            ),
            Domain.LIBRARY,
        ),
        Subject(
            "search_path",
            "The directories that the loader searches: RUNPATH if the tag is there, else RPATH.",
            _search_path,
            Wording("has", "search-path entr{y}", _SET_RUNPATH, '{allow: [$ORIGIN, "$ORIGIN/*"]}'),
            Domain.SEARCH_PATH,
        ),
        Subject(
            "runpath",
            "The entries of DT_RUNPATH alone. A file with only RPATH fails, unless the rule checks `rpath` too.",
            lambda facts, _: _entries(facts.runpath),
            Wording("has", "RUNPATH entr{y}", _SET_RUNPATH, "{exactly: $ORIGIN}"),
            Domain.SEARCH_PATH,
        ),
        Subject(
            "rpath",
            "The entries of DT_RPATH alone.",
            lambda facts, _: _entries(facts.rpath),
            Wording(
                "has",
                "RPATH entr{y}",
                "-Wl,--enable-new-dtags writes RUNPATH and -Wl,--disable-new-dtags RPATH; "
                "patchelf --remove-rpath FILE removes both.",
                "{exactly: []}",
            ),
            Domain.SEARCH_PATH,
        ),
        Subject(
            "soname",
            "The library's DT_SONAME.",
            lambda facts, _: listing_of([facts.soname]),
            Wording(
                "has",
                "SONAME{s}",
                "Link with -Wl,-soname,NAME (CMake: SOVERSION), or run patchelf --set-soname NAME FILE.",
                "{exactly: libengine.so.1}",
            ),
            Domain.LIBRARY,
            single=True,
        ),
        Subject(
            "interpreter",
            "The path of the program's dynamic loader.",
            lambda facts, _: listing_of([facts.interpreter]),
            Wording(
                "has",
                "interpreter{s}",
                "Link with -Wl,--dynamic-linker=PATH, or run patchelf --set-interpreter PATH FILE.",
                '{allow: "/lib*/ld-linux*"}',
            ),
            single=True,
        ),
        Subject(
            "build_id",
            "The GNU build ID, in lower-case hexadecimal.",
            lambda facts, _: _note(facts, facts.notes.build_id),
            Wording(
                "has",
                "build ID{s}",
                "Link with -Wl,--build-id, or -Wl,--build-id=0xHEX.",
                '{require: "*"}',
            ),
            kinds=LOADED_KINDS | {"debug"},
            single=True,
        ),
        Subject(
            "abi_tag",
            "The oldest kernel that the file was built for, as `linux-3.2.0`.",
            lambda facts, _: _note(facts, facts.notes.abi_tag),
            Wording(
                "has",
                "ABI tag{s}",
                "Link against a glibc built with that --enable-kernel.",
                "{exactly: linux-3.2.0}",
            ),
            single=True,
        ),
        Subject(
            "machine",
            "The processor: `x86_64`, `i686`, `aarch64`, `armv7l`, `ppc64`, `ppc64le`, `s390x`, `riscv64`, "
            "`loongarch64` and others; `cuda`, `amdgpu` or `bpf` for device code.",
            lambda facts, _: listing_of([facts.machine]),
            Wording(
                "is for",
                "machine{s}",
                "Build it with the target's compiler, or leave it out.",
                "{allow: x86_64}",
            ),
            kinds=ALL_KINDS,
            single=True,
        ),
        Subject(
            "kind",
            "`library`, `executable`, `static-executable` (PIE or not), `object`, `debug`, `device` or `core`.",
            lambda facts, _: listing_of([facts.kind]),
            Wording(
                "is of",
                "kind{s}",
                "Change how it is linked (-shared, -static), or leave it out.",
                "{deny: debug}",
            ),
            kinds=ALL_KINDS,
            single=True,
            values=tuple(sorted(ALL_KINDS)),
        ),
        Subject(
            "flags",
            "The bits of DT_FLAGS and DT_FLAGS_1: `DF_BIND_NOW`, `DF_1_PIE` and so on.",
            lambda facts, _: listing_of(facts.dynamic.flags),
            Wording(
                "has",
                "flag{s}",
                "The linker's -z options set these: -Wl,-z,now, -Wl,-z,nodelete.",
                "{require: DF_1_PIE}",
            ),
            values=tuple(FLAG_BITS),
        ),
        Subject(
            "segments",
            "Each program header with its permissions, as `LOAD:RX` or `GNU_STACK:RW`. Repeats count.",
            _segments,
            Wording(
                "has",
                "segment{s}",
                "Change the linker's -z options or its script.",
                '{deny: "LOAD:*WX"}',
            ),
            Domain.TAGGED,
        ),
        Subject(
            "sections",
            "Section names. Not known without section headers.",
            lambda facts, _: listing_of(
                (s.name for s in facts.headers.sections if s.name), _section_gap(facts)
            ),
            Wording(
                "has",
                "section{s}",
                "strip and objcopy --remove-section remove sections; -g adds those for debugging.",
                '{deny: ".debug_*"}',
            ),
            kinds=ALL_KINDS - {"core"},
        ),
        Subject(
            "section_permissions",
            "Each loaded section with the permissions of the segment that it lies in, as `.text:RX`.",
            lambda facts, _: listing_of(_section_permissions(facts), _section_gap(facts)),
            Wording(
                "has",
                "section mapping{s}",
                "Link with -Wl,-z,separate-code, or change the linker script.",
                '{deny: ".rodata:*", except: ".rodata:R"}',
            ),
            Domain.TAGGED,
        ),
        Subject(
            "strings",
            "Runs of four or more printable ASCII characters, anywhere in the file.",
            lambda facts, wanted: facts.strings(wanted),
            Wording(
                "holds",
                "string{s}",
                "Change the source; for a build path, compile with -ffile-prefix-map=DIR=.",
                '{deny: "*/home/*"}',
            ),
            kinds=ALL_KINDS,
            costly=True,
        ),
        Subject(
            "gpu",
            "The targets of the embedded device code: `sm_86`, `sm_90a`, `sm_100f`, `compute_86` (PTX), `lto_86`, "
            "`gfx942`, `gfx90a:xnack-`.",
            _gpu,
            Wording(
                "has",
                "device target{s}",
                "Set -gencode (CMake: CMAKE_CUDA_ARCHITECTURES) or --offload-arch (CMAKE_HIP_ARCHITECTURES).",
                "{exactly: [sm_80, sm_90, compute_90]}",
            ),
            Domain.DEVICE,
            CODE_KINDS | {"device"},
        ),
    )
}
