"""Which debug file belongs to a file. One of another build would give wrong names."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from isal.isal_zlib import crc32

from binaudit.elf.compressed import expanded_pieces, plain_name
from binaudit.elf.guard.headers import read_headers
from binaudit.elf.stripping import is_thinned
from binaudit.elf.tables.headers import Headers, Section
from binaudit.elf.tables.notes import Notes
from binaudit.elf.tables.records import round_up
from binaudit.elf.tables.symbols import static_table
from binaudit.errors import InputError, cause
from binaudit.io.file_slice import FileSlice

# With the code, these stay where the linker put them. patchelf moves the dynamic tables and notes.
_DATA_SECTIONS = (".rodata", ".data", ".data.rel.ro", ".bss", ".eh_frame")
_LONGEST_LINK = 8192
_CRC_SIZE = 4
_ANY_ID = "*"


@dataclass(frozen=True, kw_only=True)
class Build:
    """What a file has in common with its debug file."""

    machine: str
    build_id: str | None
    sections: frozenset[tuple[str, int, int]]  # the name, address and size of each
    code_segments: frozenset[tuple[int, int]]
    link_crc: int | None  # of the debug file that `.gnu_debuglink` names
    shared_as: str | None  # by which others name it, if dwz made it to be shared

    def wanted_keys(self) -> set[Hashable]:
        """Its debug file offers one of them. Without two build IDs, the CRC must be compared too.

        A build ID can be a constant, or a copy, so each key holds the layout as well.
        """
        layout = self.sections or self.code_segments
        ids: list[str | None] = [self.build_id] if self.build_id else []
        if self.link_crc is not None:
            ids.append(None if self.build_id else _ANY_ID)
        return {(self.machine, id, layout) for id in ids if layout}

    def offered_keys(self) -> set[Hashable]:
        ids = (self.build_id or None, _ANY_ID)
        layouts = (self.sections, self.code_segments)
        return {(self.machine, id, layout) for id in ids for layout in layouts}


@dataclass(frozen=True, kw_only=True, eq=False)
class DebugFile:
    """A detached debug file, or an unstripped twin."""

    name: str
    build: Build
    open: Callable[[], AbstractContextManager[FileSlice]]

    def headers(self, cleanup: ExitStack) -> Headers:
        try:
            return read_headers(cleanup.enter_context(self.open()))
        except (InputError, OSError) as error:
            raise InputError(f"its debug file {self.name} cannot be read: {cause(error)}") from None


class DebugFiles:
    """Those of a run, filed so that a look-up finds the few that may be a file's."""

    def __init__(self, files: Iterable[DebugFile] = ()) -> None:
        self._by_key: dict[Hashable, list[DebugFile]] = defaultdict(list)
        self.shared: dict[str | None, DebugFile] = {}  # by `shared_as`
        for file in files:
            self.add(file)

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def add(self, file: DebugFile) -> None:
        self.shared.setdefault(file.build.shared_as, file)
        for key in file.build.offered_keys():
            self._by_key[key].append(file)

    def likely_for(self, build: Build) -> list[DebugFile]:
        return [file for key in build.wanted_keys() for file in self._by_key.get(key, ())]


@dataclass(frozen=True, kw_only=True)
class Match:
    file: DebugFile
    headers: Headers


def build_of(headers: Headers, notes: Notes) -> Build:
    fixed = filter(_stays_in_place, headers.sections)
    code = (load for load in headers.loads if "X" in load.permissions)
    return Build(
        machine=headers.machine,
        build_id=notes.build_id,
        sections=frozenset((section.name, section.address, section.size) for section in fixed),
        code_segments=frozenset((load.address, load.memory_size) for load in code),
        link_crc=_link_crc(headers),
        shared_as=_sup_checksum(headers, is_shared=True) or notes.build_id,
    )


def has_dwarf(headers: Headers) -> bool:
    """A file that dwz made to be shared may hold only strings."""
    names = (plain_name(section) for section in headers.sections if section.in_file)
    return any(name in (".debug_info", ".debug_str") for name in names)


def matches_among(files: DebugFiles, own: Headers, notes: Notes, cleanup: ExitStack) -> list[Match]:
    """All that are of this build, the most useful first. None, if they contradict each other."""
    build = build_of(own, notes)
    matches = []
    for file in files.likely_for(build):
        headers = file.headers(cleanup)
        has_both_ids = build.build_id and file.build.build_id
        if not has_both_ids and _crc(headers) != build.link_crc:
            continue
        if headers.is_debug or _code_digest(headers, own) == _code_digest(own):
            matches.append(Match(file=file, headers=headers))
    if len(matches) > 1 and not _agree_on_names(matches):
        matches = [match for match in matches if _crc(match.headers) == build.link_crc]
    return sorted(matches, key=lambda match: (not has_dwarf(match.headers), match.file.name))


def shared_file_of(headers: Headers, files: DebugFiles) -> DebugFile | None:
    """The one into which dwz moved what several debug files have in common."""
    _, _, build_id = _link(headers, ".gnu_debugaltlink").partition(b"\0")
    wanted = build_id.hex() or _sup_checksum(headers, is_shared=False)
    return files.shared.get(wanted) if wanted else None


def _sup_checksum(headers: Headers, *, is_shared: bool) -> str:
    """With its length. `.debug_sup` has a version, a flag and a file name before it."""
    link = _link(headers, ".debug_sup")
    _, _, checksum = link[3:].partition(b"\0")
    return checksum.hex() if link[2:3] == bytes([is_shared]) and len(checksum) > 1 else ""


def _stays_in_place(section: Section) -> bool:
    if not section.allocated or not section.size:
        return False
    return section.executable or section.name in _DATA_SECTIONS


def _link(headers: Headers, name: str) -> bytes:
    """objcopy compresses `.debug_sup` with the rest of the DWARF."""
    section = next((one for one in headers.sections if plain_name(one) == name), None)
    return next(expanded_pieces(headers, section), b"")[:_LONGEST_LINK] if section else b""


def _link_crc(headers: Headers) -> int | None:
    link = _link(headers, ".gnu_debuglink")
    start = round_up(link.find(b"\0") + 1, _CRC_SIZE)
    crc = link[start : start + _CRC_SIZE]
    if not start or len(crc) < _CRC_SIZE:
        return None
    return int.from_bytes(crc, "little" if headers.order == "<" else "big")


def _crc(headers: Headers) -> int:
    crc = 0
    for piece in headers.window.pieces():
        crc = crc32(piece, crc)
    return crc


def _code_digest(headers: Headers, described_by: Headers | None = None) -> bytes:
    digest = hashlib.sha256()
    for section in (described_by or headers).sections:
        if section.executable and section.allocated and section.in_file and section.size:
            code = headers.at(section.address, section.name).part(0, section.size, section.name)
            for piece in code.pieces():
                digest.update(piece)
    return digest.digest()


def _agree_on_names(matches: Sequence[Match]) -> bool:
    """Builds that differ only in a name have the same layout."""
    seen = set()
    for match in matches:
        table = static_table(match.headers)
        if not is_thinned(table):
            functions = table.defined_of_type("func")
            seen.add(frozenset((symbol.name, symbol.value) for symbol in functions))
    return len(seen) <= 1
