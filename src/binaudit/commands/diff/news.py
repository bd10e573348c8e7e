"""What users will notice: the changes in what a whole bundle needs of their machines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from binaudit.commands.dependencies import dependencies, loader_options
from binaudit.commands.diff.change import Change
from binaudit.commands.diff.files import compare_versions, processor_change
from binaudit.commands.inspection import Inspection
from binaudit.gpu.drivers import Cuda, describe
from binaudit.gpu.support import COMMON_CARDS
from binaudit.inputs.model import Bundle
from binaudit.model.needs import Needs
from binaudit.names.cpu_levels import LEVELS
from binaudit.releases.artifacts import unversioned_library
from binaudit.releases.pairing import Pair


def news_of(old: Needs, new: Needs) -> Iterator[Change]:
    """In the order in which it is told."""
    lost = partial(Change, location=new.location, check="runs_on", change="removed", risk="high")
    for system in old.systems or ():
        if new.systems is not None and system not in new.systems:
            yield lost(news="systems lost", subject=system)
    for change in _newer_versions(old, new.versions):
        yield replace(change, location=new.location, news="newer runtime needed")
    if old.cpu_at_least and new.cpu_at_least:
        before, after = LEVELS[old.cpu_at_least], LEVELS[new.cpu_at_least]
        if not before.covers(after):
            change = processor_change(new.location, before=before, after=after)
            yield replace(change, news="newer processor needed")
    # A rare card has no row where there is no code just for it, though it may still run there.
    for gpu, cards in COMMON_CARDS.items():
        if gpu in new.gpus or "gpus" in new.unknown:
            continue
        if gpu not in new.gpus_in_part and gpu in (*old.gpus, *old.gpus_in_part):
            yield lost(news="cards lost", subject=gpu, detail=cards)
        elif gpu in old.gpus:
            yield lost(news="cards lost in part", change="changed", subject=gpu, detail=cards)
    if detail := _newer_driver(old, new):
        change = lost(news="newer driver needed", change="changed", subject="driver", detail=detail)
        yield replace(change, shows_subject=False)
    for library in sorted(set(new.libraries) - set(old.libraries)):
        yield lost(news="libraries newly needed", check="needed", change="added", subject=library)


def newly_out_of_reach(bundles: Pair[Bundle], old: Inspection, new: Inspection) -> Iterator[Change]:
    change = partial(Change, location=bundles.new.location, check="resolves", change="changed")
    now = _out_of_reach(bundles.new, new)
    before = set(map(unversioned_library, _out_of_reach(bundles.old, old) if now else ()))
    for library in sorted(now):
        if unversioned_library(library) not in before:
            yield change(news="libraries out of reach", subject=library, risk="high")


def _out_of_reach(bundle: Bundle, build: Inspection) -> set[str]:
    """The libraries that it ships, and that the loader does not find there for some file."""
    shares = {binary: build.facts[binary].needs for binary in bundle.binaries}
    summaries = {binary: share.summary for binary, share in shares.items() if share}
    shipped = {entry.name for binary in summaries for entry in binary.names}
    shipped.update(summary.soname for summary in summaries.values() if summary.soname)
    needs = dependencies(bundle, (), summaries, loader_options(())).values()
    return {one.name for own in needs for one in own if not one.location} & shipped


def was_needed_anyway(change: Change, builds: Pair[Needs]) -> bool:
    """Whether a file only asks for a part of the runtime that its bundle could already count on."""
    old, name = builds.old, change.subject
    if change.check == "versions":
        return not _newer_versions(old, [name])
    if change.check != "needed" or name not in builds.new.runtime:
        return False
    comes_with_libc = old.libc is not None and not name.startswith(("libstdc++", "libgcc"))
    return name in old.runtime or (comes_with_libc and old.libc == builds.new.libc)


def _newer_versions(old: Needs, versions: Sequence[str]) -> list[Change]:
    changes = compare_versions(old.location, old=old.versions, new=versions)
    return [change for change in changes if change.risk == "high"]


def _newer_driver(old: Needs, new: Needs) -> str | None:
    """Of the cards that need a newer one, the one that took the oldest."""
    both = [(old.drivers.get(gpu), driver) for gpu, driver in new.drivers.items()]
    known = [(Cuda.parse(before), Cuda.parse(after)) for before, after in both if before and after]
    risen = [(before, after) for before, after in known if after > before]
    return " -> ".join(map(describe, min(risen))) if risen else None
