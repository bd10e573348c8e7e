"""Which files of a bundle may be in one process together."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from binaudit.checks.framework.check import BundleView, Violation
from binaudit.inputs.model import Binary
from binaudit.loader.image import ImageSystem
from binaudit.loader.layout import Layout
from binaudit.loader.machine import Machine
from binaudit.loader.process import Process, library_names
from binaudit.loader.roots import load_all

# As in `libbitsandbytes_cuda128.so`, `cuda_v12/`, `cu13/` and `rocm6.4/`.
_CUDA_VERSION = re.compile(r"(?<![a-z])(?:cuda|cu|rocm)[-_]?v?(\d+(?:[._]\d+)?)", re.IGNORECASE)


class _Flavour(NamedTuple):
    place: str  # the path up to the name that holds the version, with the version left out
    version: str  # its digits


def in_any_process(
    view: BundleView, judge: Callable[[Sequence[Binary]], Iterable[Violation]]
) -> list[Violation]:
    """What `judge` finds among the files of each process; the first for each subject."""
    found: dict[str, Violation] = {}
    for group in _neighbourhoods(view):
        for violation in judge(group):
            found.setdefault(violation.subject, violation)
    return list(found.values())


def _neighbourhoods(view: BundleView) -> list[list[Binary]]:
    """The selected files of each process.

    A program has one of its own. The libraries that nothing needs share one, as Python's extension
    modules do, except for those that are built once for each version of CUDA or ROCm.
    """
    groups: list[set[Binary]] = []
    libraries: dict[Binary, set[Binary]] = defaultdict(set)
    for root, loaded in _loaded_by_root(view):
        if view.summaries[root].kind == "executable":
            groups.append(loaded)
        else:
            libraries[root] |= loaded
    for binary in view.selected:
        if view.summaries[binary].kind == "static-executable":
            groups.append({binary})

    versions = _alternatives(list(libraries))
    for chosen in sorted(set(versions.values())) or [""]:
        group: set[Binary] = set()
        for root, loaded in libraries.items():
            if chosen.startswith(versions.get(root, "")):  # `cu12` goes with `cuda128`
                group |= loaded
        groups.append(group)

    order = {binary: number for number, binary in enumerate(view.selected)}
    return [sorted(group & order.keys(), key=order.__getitem__) for group in groups]


def _loaded_by_root(view: BundleView) -> Iterator[tuple[Binary, set[Binary]]]:
    layout = Layout(view.bundle, view.companions, view.summaries, None)
    machine = Machine()
    if view.bundle.package.image and layout.is_installed_at_root:
        machine = Machine(has_runtime=False, image=ImageSystem(layout, view.bundle.package.image))
    shipped: dict[str, list[Binary]] = defaultdict(list)
    for binary in view.bundle.binaries:
        if binary in view.summaries:
            for name in library_names(binary, view.summaries[binary]):
                shipped[name].append(binary)
    for process in load_all(layout, machine, []):
        yield process.root.binary, _with_unreached(process, shipped, view)


def _with_unreached(
    process: Process, shipped: dict[str, list[Binary]], view: BundleView
) -> set[Binary]:
    """A needed library that no search path reaches may yet be found, by LD_LIBRARY_PATH."""
    found = {loaded.binary for loaded in process.loaded}
    names = [edge.name for one in process.loaded for edge in one.edges if edge.target is None]
    for name in names:  # grows as it goes
        copies = shipped.get(name, [])
        if len(copies) == 1 and copies[0] not in found:
            found.add(copies[0])
            names += view.summaries[copies[0]].needed
    return found


def _alternatives(roots: list[Binary]) -> dict[Binary, str]:
    """The CUDA version of each library that has a twin for another one."""
    by_place: dict[str, dict[Binary, str]] = defaultdict(dict)
    for root in roots:
        for flavour in _flavours(str(root.inner)):
            by_place[flavour.place][root] = flavour.version
    alternatives: dict[Binary, str] = {}
    for versions in by_place.values():
        if len(set(versions.values())) > 1:
            alternatives |= versions
    return alternatives


def _flavours(path: str) -> Iterator[_Flavour]:
    for match in _CUDA_VERSION.finditer(path):
        rest_of_name = path[match.end() :].partition("/")[0]
        yield _Flavour(
            place=f"{path[: match.start(1)]}*{rest_of_name}", version=re.sub(r"\D", "", match[1])
        )
