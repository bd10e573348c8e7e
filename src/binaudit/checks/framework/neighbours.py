"""Which files of a bundle may be in one process together."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from binaudit.checks.framework.check import BundleView, Violation
from binaudit.inputs.model import Binary
from binaudit.loader.image import ImageSystem
from binaudit.loader.layout import Layout
from binaudit.loader.machine import Machine
from binaudit.loader.process import Process
from binaudit.loader.roots import load_all

# As in `libbitsandbytes_cuda128.so`, `cuda_v12/`, `cu13/` and `rocm6.4/`.
_CUDA_VERSION = re.compile(r"(?<![a-z])(?:cuda|cu|rocm)[-_]?v?(\d+(?:[._]\d+)?)", re.IGNORECASE)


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
    for process in load_all(layout, machine, []):
        yield process.root.binary, _with_unreached(process, layout)


def _with_unreached(process: Process, layout: Layout) -> set[Binary]:
    """A needed library that no search path reaches may yet be found, by LD_LIBRARY_PATH."""
    found = {loaded.binary for loaded in process.loaded}
    names = [edge.name for edge in process.edges() if edge.target is None]
    for name in names:  # grows as it goes
        copies = [one for one in layout.own_libraries(name) if one in layout.summaries]
        if len(copies) == 1 and copies[0] not in found:
            found.add(copies[0])
            names += layout.summaries[copies[0]].needed
    return found


def _alternatives(roots: list[Binary]) -> dict[Binary, str]:
    """The CUDA version of each library that has a twin for another one."""
    by_place: dict[str, dict[Binary, str]] = defaultdict(dict)
    for root in roots:
        path = str(root.inner)
        for match in _CUDA_VERSION.finditer(path):
            # The path up to the name that holds the version, with the version left out.
            place = path[: match.start(1)] + "*" + path[match.end() :].partition("/")[0]
            by_place[place][root] = re.sub(r"\D", "", match[1])
    alternatives: dict[Binary, str] = {}
    for versions in by_place.values():
        if len(set(versions.values())) > 1:
            alternatives |= versions
    return alternatives
