"""Sorts the paths that the user gave into directories, loose files and archives."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from binaudit.errors import InputError
from binaudit.inputs.discovery.archives import IGNORED
from binaudit.inputs.discovery.batches import list_archives
from binaudit.inputs.discovery.bundles import BundleMaker, Directory
from binaudit.inputs.discovery.disk import DiskFile, entry_at, group_names, open_file
from binaudit.inputs.discovery.hollow import no_elf_file
from binaudit.inputs.discovery.roots import Search, true_home
from binaudit.inputs.formats.image import is_image_directory
from binaudit.inputs.identify import Plain
from binaudit.inputs.identify.impostors import impostor_errors
from binaudit.inputs.inventory import Inventory
from binaudit.inputs.model import Bundle, Limits
from binaudit.inputs.package import PLAIN
from binaudit.inputs.sources import Spool
from binaudit.model.diagnostics import Code, Diagnostic, passed_over, unreadable
from binaudit.model.location import InnerPath, Location
from binaudit.names.paths import without_empty_steps

__all__ = ["Search", "discover", "tidy_path"]


def discover(search: Search, limits: Limits, jobs: int) -> Iterator[Inventory]:
    """The inputs, part by part. The files of a part can be read until the next is taken."""
    with Spool() as spool:
        maker = BundleMaker(search=search, spool=spool, limits=limits)
        found, paths, files = _sort_paths(search, spool)
        directories = {path: maker.from_directory(path) for path in paths}
        archives = [file for file in files if not file.is_build_output]
        for directory in directories.values():
            found.add(directory.inventory)
            archives += directory.archives
        loose = _not_yet_in(found.bundles, [file for file in files if file.is_build_output])
        if loose:
            found.add(maker.from_loose_files(loose))
        yield found
    fruitful: set[str] = set()  # the archives that gave a bundle or an error
    for batch in list_archives(group_names(archives), maker, jobs):
        found = Inventory()
        for names, inventory in batch:
            found.add(inventory)
            if inventory.bundles or inventory.has_errors:
                fruitful.update(name.path for name in names)
        yield found
    yield Inventory(diagnostics=list(_barren_directories(directories, fruitful)))


def _sort_paths(search: Search, spool: Spool) -> tuple[Inventory, list[str], list[DiskFile]]:
    """What is wrong with the paths, the directories among them, and the files."""
    found = Inventory()
    directories: dict[str, str] = {}
    files = []
    for path in dict.fromkeys(map(tidy_path, search.paths)):
        if os.path.isdir(path) and not is_image_directory(path):
            directories.setdefault(os.path.realpath(path), path)
        elif file := _open_named(path, search, spool, found):
            files.append(file)
    return found, list(directories.values()), files


def _barren_directories(
    directories: Mapping[str, Directory], fruitful: set[str]
) -> Iterator[Diagnostic]:
    for path, directory in directories.items():
        if directory.inventory.bundles or directory.inventory.has_errors:
            continue
        if directory.inventory.headers:
            continue
        if not any(archive.path in fruitful for archive in directory.archives):
            yield no_elf_file(Location(path), "there is no ELF file in this directory")


def _open_named(path: str, search: Search, spool: Spool, found: Inventory) -> DiskFile | None:
    """None unless it is a binary or an archive. Why it is not is added to `found`."""
    location = Location(path)
    if _is_ignored(path, search):
        found.diagnostics.append(Diagnostic(code=Code.IGNORED, location=location, problem=IGNORED))
        return None
    try:
        file = open_file(entry_at(path, os.path.basename(os.path.abspath(path))), spool)
    except (InputError, OSError) as error:
        why = _why_missing(path) if isinstance(error, FileNotFoundError) else error
        found.diagnostics.append(unreadable(location, why))
        return None
    if file and file.kind is Plain.OTHER and (errors := _impostor_errors(file, search)):
        found.diagnostics += errors
    elif file is None or file.kind is Plain.OTHER:
        why = "neither an ELF file nor an archive"
        found.diagnostics.append(Diagnostic(code=Code.NOT_NATIVE, location=location, problem=why))
    elif file.kind is Plain.LINKER_SCRIPT:
        found.diagnostics.append(passed_over(location, "a GNU ld script, not a library; skipped"))
    else:
        return file
    found.passed_over.append(location)
    return None


def _impostor_errors(file: DiskFile, search: Search) -> list[Diagnostic]:
    """`--partial` excuses other files that are not native code, and not these."""
    if not search.viewpoint.partial:
        return []
    return impostor_errors([replace(file.entry, inner=InnerPath((file.path,)))], PLAIN)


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
    tidy = without_empty_steps(path)
    if path.startswith("/"):
        return f"/{tidy}"
    return tidy or "."
