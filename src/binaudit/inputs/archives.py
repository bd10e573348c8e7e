"""Adds the members of an archive, and of the archives inside it, to a bundle."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from binaudit.errors import InputError, cause
from binaudit.inputs.ar import ar_members
from binaudit.inputs.links import resolve_member_links
from binaudit.inputs.members import Budget, LimitError, Member
from binaudit.inputs.model import Binary, Bundle, Entry, Limits
from binaudit.inputs.sniff import (
    ARCHIVES,
    HEAD,
    Format,
    codec_of,
    is_llvm_bitcode,
    is_tar,
    misnamed,
    named_like_tar,
    sniff,
)
from binaudit.inputs.sources import Source, Spool, unzip
from binaudit.io import magic
from binaudit.io.compression import first_bytes, inflate
from binaudit.io.file_slice import CHUNK, FileSlice
from binaudit.model.diagnostics import remark
from binaudit.names.encoding import decode
from binaudit.names.libraries import named_like_library
from binaudit.patterns import PatternSet

WHEEL_FILE = re.compile(r"[^/]+\.dist-info/WHEEL")
COMPRESSED_ELF = "a compressed ELF file, which is not read; decompress it to have it checked"


def wheel_file_tags(text: bytes) -> set[str]:
    lines = re.findall(r"(?mi)^Tag:[ \t]*\S+-([^\s-]+)\s*$", decode(text))
    return {tag for line in lines for tag in line.split(".")}


def open_compressed(
    pieces: Iterator[bytes], head: bytes, name: str
) -> tuple[bytes, Iterator[bytes]]:
    """The first expanded bytes, and all of them. Damage counts only where a tar archive was meant."""
    codec = codec_of(head)
    assert codec
    expanded = inflate(pieces, codec, HEAD * 64)
    try:
        start = first_bytes(expanded, HEAD)
    except InputError:
        if named_like_tar(name):
            raise
        return b"", iter(())
    return start, chain([start], expanded)


@dataclass(frozen=True)
class _Place:
    """An archive being read."""

    path: str  # as reported
    root: str  # the location that its members lie under
    depth: int


class ArchiveReader:
    def __init__(
        self, bundle: Bundle, artifact: str, spool: Spool, limits: Limits, ignore: PatternSet
    ) -> None:
        self._ignore = ignore
        self._bundle = bundle
        self._artifact = artifact
        self._spool = spool
        self._budget = Budget(limits)

    def read(self, source: Source, format: Format, root: str) -> None:
        """Faults are recorded in the bundle, and the members before a fault are kept."""
        try:
            self._read_stored(source, format, _Place(self._artifact, root, 1))
        except Exception as error:  # even a fault of ours costs one archive, not the run
            self._bundle.errors.append(remark(self._artifact, cause(error), self._artifact))
            self._bundle.whole = False

    def _read_stored(self, source: Source, format: Format, place: _Place) -> None:
        with source.open() as window:
            if format is Format.ZIP:
                self._read_zip(window, source, place)
            elif format is Format.DEB:
                self._bundle.package = self._bundle.package if place.root else "deb"
                members = ar_members(window, source, self._budget)
                self._read_payload([m for m in members if m.name.startswith("data.tar")], place)
            elif format is Format.AR:
                self._add_all(ar_members(window, source, self._budget), place, objects=True)
            elif format is Format.TAR:
                self._read_tar(window.pieces(), place)
            else:
                self._read_tar(
                    open_compressed(window.pieces(), window.peek(0, HEAD), place.path)[1], place
                )

    def _read_zip(self, window: FileSlice, source: Source, place: _Place) -> None:
        from binaudit.inputs.zip import zip_members  # most runs meet no archive

        members = zip_members(window, source, self._budget)
        payload = [m for m in members if re.fullmatch(r"pkg-[^/]+\.tar\.zst", m.name)]
        others = {
            m.name for m in members if not re.fullmatch(r"(pkg|info)-[^/]+\.tar\.zst", m.name)
        }
        if others == {"metadata.json"} and len(members) > 1:  # a conda package
            self._read_payload(payload, place)
        else:
            self._bundle.add_wheel_name(place.root, place.path)
            self._add_all(members, place)

    def _read_payload(self, payload: list[Member], place: _Place) -> None:
        if len(payload) != 1 or payload[0].source is None:
            raise InputError("cut short or corrupt: the package does not have one readable payload")
        with payload[0].source.open() as window:
            head = window.peek(0, HEAD)
            codec = codec_of(head) or ("lzma" if payload[0].name.endswith(".lzma") else None)
            self._read_tar(inflate(window.pieces(), codec) if codec else window.pieces(), place)

    def _read_tar(self, pieces: Iterator[bytes], place: _Place) -> None:
        from binaudit.inputs.tar import tar_members

        self._add_all(tar_members(pieces, self._budget), place)

    def _add_all(self, members: Iterable[Member], place: _Place, *, objects: bool = False) -> None:
        entries: dict[str, Entry] = {}
        try:
            for member in members:
                name = _tidy(member.name)
                if not name and member.type == "directory":
                    continue
                entry = Entry(
                    place.root + name, f"{place.path}!{name}", link_target=member.link_target
                )
                if not name or member.name.startswith("/") or ".." in name.split("/"):
                    self._fault(
                        place.path,
                        f"the member '{member.name}' would be unpacked outside the archive",
                    )
                if name in entries and member.type != "directory" and not objects:
                    self._note(entry.path, "more than one member has this name; each is judged")
                if member.type == "hard link":
                    self._add_hard_link(entry, entries.get(_tidy(member.link_target)))
                else:
                    entry.type = member.type
                entries[name] = entry
                if self._bundle.admit(entry, self._ignore) and member.type == "file":
                    self._add_file(member, entry, place, objects)
        finally:
            self._bundle.notices += resolve_member_links(entries)

    def _add_hard_link(self, entry: Entry, target: Entry | None) -> None:
        if target is None:
            self._fault(
                entry.path, f"a hard link to '{entry.link_target}', which is not in the archive"
            )
            return
        entry.type, entry.link_target, entry.binary = target.type, target.link_target, target.binary
        if target.binary:
            target.binary.names.append(entry)

    def _add_file(self, member: Member, entry: Entry, place: _Place, objects: bool) -> None:
        stored = member.source
        entry.stored_size = stored.stored_size if stored else member.size
        if stored and stored.zipped and not place.root:
            entry.zip_offset, entry.zip_compressed = stored.offset, stored.zipped.codec is not None
        try:
            self._add_content(member, entry, place, objects)
        except LimitError:
            raise
        except InputError as error:
            self._fault(entry.path, cause(error))
            self._bundle.whole = False

    def _add_content(self, member: Member, entry: Entry, place: _Place, objects: bool) -> None:
        rest = member.content()
        head = first_bytes(rest, HEAD)
        format = sniff(head[:HEAD], entry.name)
        pieces = chain([head], rest)
        if format is Format.BINARY:
            entry.binary = Binary(
                member.source or self._spool.keep(pieces), self._artifact, [entry]
            )
            self._bundle.binaries.append(entry.binary)
        elif format in ARCHIVES:
            self._add_nested(
                member,
                pieces,
                head,
                format,
                _Place(entry.path, entry.old_location + "!/", place.depth + 1),
            )
        elif objects and is_llvm_bitcode(head):
            raise InputError(
                "LLVM bitcode, which binaudit does not read; build it with -ffat-lto-objects"
            )
        elif WHEEL_FILE.fullmatch(entry.old_location.removeprefix(place.root)):
            self._bundle.wheel_tags.setdefault(place.root, set()).update(
                wheel_file_tags(first_bytes(pieces, CHUNK))
            )
            self._bundle.package = self._bundle.package if place.root else "wheel"
        else:
            library = named_like_library(entry.name)
            if format is Format.OTHER and (notice := misnamed(entry.name)):
                self._note(entry.path, notice)
            if member.source and member.source.zipped and (library or member.executable):
                for _ in rest:  # damage to the first bytes of a binary shows only in its checksum
                    pass

    def _add_nested(
        self, member: Member, pieces: Iterator[bytes], head: bytes, format: Format, place: _Place
    ) -> None:
        if format is Format.COMPRESSED:
            start, pieces = open_compressed(pieces, head, place.path)
            if not is_tar(start):
                if start.startswith(magic.ELF):
                    self._note(place.path, COMPRESSED_ELF)
                elif notice := misnamed(place.path):
                    self._note(place.path, notice)
                return
        if place.depth > self._budget.limits.depth:
            raise LimitError(
                f"archives nest more than {place.depth - 1} deep; --max-depth raises the limit"
            )
        if format in (Format.TAR, Format.COMPRESSED):
            self._read_tar(pieces, place)
        elif member.source and not member.source.zipped:
            self._read_stored(member.source, format, place)
        elif member.source and member.source.zipped:
            with replace(member.source, zipped=None).open() as stored:
                self._read_stored(
                    self._spool.keep(unzip(stored, member.source.zipped)), format, place
                )
        else:
            self._read_stored(self._spool.keep(pieces), format, place)

    def _fault(self, path: str, message: str) -> None:
        self._bundle.errors.append(remark(path, message, self._artifact))

    def _note(self, path: str, message: str) -> None:
        self._bundle.notices.append(remark(path, message))


def _tidy(name: str) -> str:
    return "/".join(part for part in name.split("/") if part not in ("", "."))
