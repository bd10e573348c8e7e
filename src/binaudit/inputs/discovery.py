"""Sorts the paths that the user gave into directories, loose files and archives."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from binaudit.errors import InputError
from binaudit.inputs.bundles import BundleMaker, Inventory
from binaudit.inputs.disk import DiskFile, Examined, entry_at, open_file
from binaudit.inputs.identify import Plain
from binaudit.inputs.model import Bundle, Limits
from binaudit.inputs.roots import Viewpoint, true_home
from binaudit.inputs.scope import IGNORED
from binaudit.inputs.sources import Spool
from binaudit.model.diagnostics import Code, Diagnostic, passed_over, unreadable
from binaudit.model.location import Location
from binaudit.patterns import NO_PATTERNS, PatternSet


@dataclass(frozen=True, kw_only=True)
class Search:
    """Where to look, and how."""

    paths: Sequence[str]
    ignore: PatternSet = NO_PATTERNS
    neighbours: bool = False  # whether to list what lies beside files that are named one by one
    viewpoint: Viewpoint = field(default_factory=Viewpoint)


def discover(search: Search, spool: Spool, limits: Limits) -> Inventory:
    maker = BundleMaker(
        spool=spool, limits=limits, ignore=search.ignore, viewpoint=search.viewpoint
    )
    found = Inventory()
    directories: dict[str, str] = {}
    files: list[DiskFile] = []
    for path in dict.fromkeys(map(tidy_path, search.paths)):
        if os.path.isdir(path):
            directories.setdefault(os.path.realpath(path), path)
            continue
        examined = _examine_named(path, search, spool)
        found.diagnostics += examined.diagnostics
        if examined.file:
            files.append(examined.file)
    for path in directories.values():
        found.add(maker.from_directory(path))
    loose = _not_yet_in(found.bundles, [file for file in files if file.is_build_output])
    if loose:
        found.add(maker.from_loose_files(loose, neighbours=search.neighbours))
    # An archive that is named is a bundle of its own, even if it also lies in a directory that is.
    bundled = {os.path.abspath(bundle.name) for bundle in found.bundles}
    archives = [file for file in files if not file.is_build_output]
    found.add(maker.from_archives(f for f in archives if os.path.abspath(f.path) not in bundled))
    return found


def _examine_named(path: str, search: Search, spool: Spool) -> Examined:
    location = Location(path)
    if _is_ignored(path, search):
        return _refused(Diagnostic(code=Code.IGNORED, location=location, problem=IGNORED))
    try:
        file = open_file(entry_at(path, os.path.basename(path)), spool)
    except FileNotFoundError:
        return _refused(unreadable(location, _why_missing(path)))
    except (InputError, OSError) as error:
        return _refused(unreadable(location, error))
    if file and file.kind is Plain.LINKER_SCRIPT:
        return _refused(passed_over(location, "a GNU ld script, not a library; skipped"))
    if file and file.kind is not Plain.OTHER:
        return Examined(file=file)
    problem = "neither an ELF file nor an archive"
    refusal = Diagnostic(code=Code.NOT_NATIVE, location=location, problem=problem)
    if file and file.notice:
        return _refused(refusal, passed_over(location, file.notice))
    return _refused(refusal)


def _refused(*diagnostics: Diagnostic) -> Examined:
    return Examined(diagnostics=diagnostics)


def _is_ignored(path: str, search: Search) -> bool:
    if not search.ignore or not os.path.exists(path):
        return False
    places = filter(None, (path, true_home(path)))
    return all(search.ignore.matches(search.viewpoint.named_alone(place)) for place in places)


def _why_missing(path: str) -> str:
    why = "a link that leads to no file" if os.path.islink(path) else "no such file or directory"
    if any(mark in path for mark in "*?["):
        return f"{why}; the pattern matched nothing"
    return why


def _not_yet_in(bundles: Iterable[Bundle], files: list[DiskFile]) -> list[DiskFile]:
    """A file that was named, and also lies in a directory that was named, is judged there."""
    if not files:
        return []
    taken: set[str] = set()
    for bundle in bundles:
        on_disk = (entry.location for entry in bundle.entries if not entry.location.members)
        taken.update(os.path.abspath(location.artifact) for location in on_disk)
    return [file for file in files if os.path.abspath(file.path) not in taken]


def tidy_path(path: str) -> str:
    """Without `./` and doubled slashes. `..` stays, since it may follow a link."""
    if not path:
        return path
    tidy = "/".join(part for part in path.split("/") if part not in ("", "."))
    if path.startswith("/"):
        return f"/{tidy}"
    return tidy or "."
