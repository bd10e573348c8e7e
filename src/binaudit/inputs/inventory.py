"""Turns the paths that the user gave into bundles."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from binaudit.errors import InputError, cause
from binaudit.inputs.archives import (
    COMPRESSED_ELF,
    WHEEL_FILE,
    ArchiveReader,
    open_compressed,
    wheel_file_tags,
)
from binaudit.inputs.links import dangling_notice
from binaudit.inputs.model import IGNORED, Binary, Bundle, Entry, Form, Limits
from binaudit.inputs.sniff import ARCHIVES, HEAD, Format, is_tar, misnamed, sniff
from binaudit.inputs.sources import Source, Spool, Stamp, stamp_of
from binaudit.io import magic
from binaudit.io.file_slice import CHUNK
from binaudit.model.diagnostics import Diagnostic, remark
from binaudit.model.items import Item
from binaudit.model.location import Location
from binaudit.names.libraries import named_like_library
from binaudit.patterns import NO_PATTERNS, PatternSet

_NO_ELF_IN_ARCHIVE = "there is no ELF file in this archive; passed over"
PARTIAL_HINT = "if these inputs are only part of a build, pass --partial"


@dataclass(frozen=True)
class _File:
    """A regular file on disk, reached by one of its names."""

    entry: Entry
    format: Format
    source: Source
    identity: tuple[int, int]
    named: bool = True


@dataclass
class Inventory:
    spool: Spool
    limits: Limits = field(default_factory=Limits)
    partial: bool = False
    allow_missing: bool = False
    neighbours: bool = True
    ignore: PatternSet = NO_PATTERNS
    bundles: list[Bundle] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)
    notices: list[Diagnostic] = field(default_factory=list)
    found_any: bool = False
    _stamps: dict[str, Stamp] = field(default_factory=dict)

    def take(self, paths: Sequence[str]) -> list[Bundle]:
        directories: dict[str, str] = {}
        files: list[_File] = []
        for path in dict.fromkeys(map(_tidy, paths)):
            if os.path.isdir(path):
                directories.setdefault(os.path.realpath(path), path)
                self.found_any = True
            elif file := self._named_file(path):
                files.append(file)
        for path in directories.values():
            self._take_directory(path)
        taken = {
            os.path.abspath(name.path)
            for b in self.bundles
            for name in b.entries
            if files and b.form != "archive"
        }
        taken |= {os.path.abspath(bundle.name) for bundle in self.bundles}
        files = [file for file in files if os.path.abspath(file.entry.path) not in taken]
        self._take_loose([file for file in files if file.format in (Format.BINARY, Format.AR)])
        self._take_archives(
            [file for file in files if file.format not in (Format.BINARY, Format.AR)]
        )
        return self.bundles

    def changed_files(self) -> list[str]:
        """The files on disk that are no longer what the inventory saw."""
        changed = []
        for path, stamp in self._stamps.items():
            try:
                if stamp_of(os.stat(path)) == stamp:
                    continue
            except OSError:
                pass
            changed.append(path)
        return changed

    def _named_file(self, path: str) -> _File | None:
        if self.allow_missing and _is_absent(path):
            self.notices.append(remark(path, "does not exist; nothing to check there"))
            return None
        self.found_any = True
        if self.ignore.matches(
            Item(
                os.path.basename(path),
                location=Location(path),
                near_path=os.path.relpath(path or "."),
            )
        ) and os.path.exists(path):
            self.notices.append(remark(path, IGNORED))
            return None
        try:
            file = self._examine(
                _entry(path, os.path.basename(path)), self.notices, must_exist=True
            )
        except FileNotFoundError:
            what = (
                "a link that leads to no file"
                if os.path.islink(path)
                else "no such file or directory"
            )
            unmatched = (
                "; the pattern matched nothing" if any(mark in path for mark in "*?[") else ""
            )
            self.errors.append(remark(path, what + unmatched))
            return None
        except (InputError, OSError) as error:
            self.errors.append(remark(path, cause(error)))
            return None
        if file and file.format is Format.LINKER_SCRIPT:
            self.notices.append(remark(path, "a GNU ld script, not a library; skipped"))
        elif file and file.format is not Format.OTHER:
            return file
        elif not self.partial:
            self.errors.append(remark(path, f"neither an ELF file nor an archive; {PARTIAL_HINT}"))
        return None

    def _examine(
        self, entry: Entry, notices: list[Diagnostic], *, must_exist: bool = False
    ) -> _File | None:
        """None unless the entry is, or leads to, a regular file."""
        try:
            status = os.stat(entry.path)
        except OSError as error:
            if must_exist or entry.type != "link" or isinstance(error, PermissionError):
                raise
            notices += dangling_notice(entry)
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        source = Source(entry.path, 0, status.st_size)
        with source.open() as window:
            head = window.peek(0, HEAD)
            format = sniff(head, entry.name)
            if format is Format.COMPRESSED:
                start = open_compressed(window.pieces(HEAD * 16), head, entry.name)[0]
                format = format if is_tar(start) else Format.OTHER
                if start.startswith(magic.ELF):
                    notices.append(remark(entry.path, COMPRESSED_ELF))
        if format is Format.BINARY or format in ARCHIVES:
            self._stamps[entry.path] = stamp_of(status)
        return _File(entry, format, source, (status.st_dev, status.st_ino))

    def _examine_in(self, bundle: Bundle, entry: Entry) -> _File | None:
        if not bundle.admit(entry, self.ignore):
            return None
        try:
            file = self._examine(entry, bundle.notices)
            if file and WHEEL_FILE.fullmatch(entry.old_location):
                with file.source.open() as window:
                    bundle.wheel_tags.setdefault("", set()).update(
                        wheel_file_tags(window.peek(0, CHUNK))
                    )
                bundle.package = "wheel"
        except (InputError, OSError) as error:
            bundle.errors.append(remark(entry.path, cause(error)))
            return None
        if file and file.format is Format.OTHER and (notice := misnamed(entry.name)):
            bundle.notices.append(remark(entry.path, notice))
        return file

    def _take_directory(self, path: str) -> None:
        bundle = _bundle(path, "directory")
        files = [file for entry in _walk(path, bundle) if (file := self._examine_in(bundle, entry))]
        if sum(bool(WHEEL_FILE.fullmatch(entry.old_location)) for entry in bundle.entries) > 1:
            bundle.wheel_tags.clear()  # site-packages: no tag is that of all the files
        inside = os.path.realpath(path).rstrip("/") + "/"
        for link in (
            entry.path
            for entry in bundle.entries
            if entry.type == "link" and os.path.isdir(entry.path)
        ):
            if not f"{os.path.realpath(link)}/".startswith(inside):
                bundle.notices.append(
                    remark(link, "a link to a directory elsewhere; name it to have it checked")
                )
        before = len(self.bundles)
        if any(file.format in (Format.BINARY, Format.AR) for file in files):
            self._fill(bundle, files)
            self._keep(bundle)
        else:
            self.errors += bundle.errors
            self.notices += bundle.notices
            errors = len(self.errors) - len(bundle.errors)
            self._take_archives([file for file in files if file.format in ARCHIVES])
            if len(self.bundles) == before and len(self.errors) == errors and not self.partial:
                self.errors.append(
                    remark(path, f"there is no ELF file in this directory; {PARTIAL_HINT}")
                )

    def _take_loose(self, files: list[_File]) -> None:
        if not files:
            return
        directories = {
            os.path.dirname(os.path.abspath(f.entry.path)): os.path.dirname(f.entry.path)
            for f in files
        }
        root = os.path.commonpath(list(directories))
        all_absolute = all(os.path.isabs(file.entry.path) for file in files)
        bundle = _bundle(root if all_absolute else os.path.relpath(root), "files")
        named = {os.path.abspath(file.entry.path): file for file in files}
        for path, file in named.items():
            file.entry.old_location = os.path.relpath(path, root)
            bundle.entries.append(file.entry)
        files = list(named.values())
        for directory, shown in directories.items() if self.neighbours else ():
            prefix = "" if directory == root else os.path.relpath(directory, root) + "/"
            notices = len(bundle.notices)
            for entry in _list(shown, prefix, bundle):
                if f"{directory.rstrip('/')}/{entry.name}" not in named and (
                    other := self._neighbour(bundle, entry)
                ):
                    files.append(other)
            del bundle.notices[notices:]
        self._fill(bundle, files)
        self._keep(bundle)

    def _neighbour(self, bundle: Bundle, entry: Entry) -> _File | None:
        errors = len(bundle.errors)
        file = self._examine_in(bundle, entry)
        if not named_like_library(
            entry.name
        ):  # nobody asked about an rpm or a private note beside the inputs
            del bundle.errors[errors:]
        if file is None or file.format is not Format.BINARY:
            self._stamps.pop(entry.path, None)
            return None
        return _File(entry, file.format, file.source, file.identity, named=False)

    def _take_archives(self, files: list[_File]) -> None:
        for file, *others in _by_identity(files):
            path = file.entry.path
            bundle = _bundle(path, "archive")
            bundle.stored_size = file.source.size
            ArchiveReader(bundle, path, self.spool, self.limits, self.ignore).read(
                file.source, file.format, ""
            )
            for other in others:
                bundle.add_wheel_name("", other.entry.path)
            self._keep(bundle)
            if not bundle.binaries and not bundle.errors:
                self.notices.append(remark(path, _NO_ELF_IN_ARCHIVE))

    def _fill(self, bundle: Bundle, files: list[_File]) -> None:
        groups = _by_identity(files)
        for names in (
            names for names in groups if all(name.entry.type == "link" for name in names)
        ):
            names[0].entry.stored_size = names[
                0
            ].source.size  # what it leads to lies outside, and would be copied
        bundle.stored_size = sum(entry.stored_size for entry in bundle.entries)
        for names in groups:
            file = names[0]
            if file.format is Format.BINARY:
                binary = Binary(
                    file.source, file.entry.path, [name.entry for name in names], judged=file.named
                )
                bundle.binaries.append(binary)
                for name in names:
                    name.entry.binary = binary
            elif file.format in ARCHIVES:
                reader = ArchiveReader(
                    bundle, file.entry.path, self.spool, self.limits, self.ignore
                )
                known = len(bundle.binaries), len(bundle.errors)
                reader.read(file.source, file.format, file.entry.old_location + "!/")
                if bundle.form == "files" and known == (len(bundle.binaries), len(bundle.errors)):
                    self.notices.append(remark(file.entry.path, _NO_ELF_IN_ARCHIVE))

    def _require_elf_in_linux_wheels(self, bundle: Bundle) -> None:
        for root, tags in (
            bundle.wheel_tags.items() if not self.partial and not bundle.errors else ()
        ):
            hollow = not any(
                binary.names[0].old_location.startswith(root) for binary in bundle.binaries
            )
            if hollow and any("linux" in tag for tag in tags):
                path = next(
                    (entry.path for entry in bundle.entries if f"{entry.old_location}!/" == root),
                    bundle.name,
                )
                self.errors.append(
                    remark(
                        path, f"its tag says Linux, but there is no ELF file in it; {PARTIAL_HINT}"
                    )
                )

    def _keep(self, bundle: Bundle) -> None:
        self._require_elf_in_linux_wheels(bundle)
        bundle.binaries.sort(key=lambda binary: binary.path)
        if any(binary.judged for binary in bundle.binaries) or bundle.errors:
            self.bundles.append(bundle)
        elif bundle.form == "directory" and not self.partial:
            self.errors.append(
                remark(bundle.name, f"there is no ELF file in this directory; {PARTIAL_HINT}")
            )


def _by_identity(files: list[_File]) -> list[list[_File]]:
    """The names of each file; first the one to report, which is a real name among the inputs if there is one."""
    groups: dict[tuple[int, int], list[_File]] = {}
    for file in sorted(
        files, key=lambda file: (not file.named, file.entry.type == "link", file.entry.path)
    ):
        groups.setdefault(file.identity, []).append(file)
    return list(groups.values())


def _is_absent(path: str) -> bool:
    """A path that may not be looked at is not known to be missing."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _tidy(path: str) -> str:
    """Without `./` and doubled slashes. `..` stays, since it may follow a link."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    return "/" * path.startswith("/") + "/".join(parts) or ("." if path else "")


def _bundle(name: str, form: Form) -> Bundle:
    absolute = os.path.abspath(name)
    relative = os.path.relpath(absolute)
    base = os.path.basename(absolute)
    near = base if relative.startswith("..") else relative
    return Bundle(name, form, base, near)


def _entry(path: str, location: str) -> Entry:
    status = os.lstat(path)
    mode = status.st_mode
    if stat.S_ISREG(mode):
        return Entry(location, path, "file", status.st_size)
    if stat.S_ISLNK(mode):
        return Entry(location, path, "link", link_target=os.readlink(path))
    return Entry(location, path, "directory" if stat.S_ISDIR(mode) else "special")


def _list(directory: str, prefix: str, bundle: Bundle) -> Iterator[Entry]:
    start = "" if directory in ("", ".") else directory.rstrip("/") + "/"
    try:
        for name in sorted(os.listdir(directory or ".")):
            yield _entry(start + name, prefix + name)
    except OSError as error:
        bundle.errors.append(remark(directory or ".", f"cannot list the directory: {cause(error)}"))
        bundle.whole = False


def _walk(root: str, bundle: Bundle) -> Iterator[Entry]:
    pending = [(root, "")]
    while pending:
        for entry in _list(*pending.pop(), bundle):
            yield entry
            if entry.type == "directory":
                pending.append((entry.path, entry.old_location + "/"))
