"""What a bundle needs, in the words that every format uses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from binaudit.gpu.drivers import Cuda, describe
from binaudit.loader.distributions import NAMES
from binaudit.model.needs import Needs
from binaudit.model.units import some
from binaudit.report.escape import printable
from binaudit.report.terminal import Colour, Style, wrapped

_LIBRARIES_SHOWN = 8
_TITLES = {"rhel": "RHEL", "amazonlinux": "Amazon Linux", "opensuse": "openSUSE"}
_DOUBTS = {"cpu": "the processor", "gpus": "the cards", "files": "all of this"}


def needs_json(all_needs: Sequence[Needs]) -> list[dict[str, Any]]:
    bundles = []
    for needs in all_needs:
        keys = asdict(needs)
        del keys["location"], keys["runtime"], keys["versions"]
        bundles.append({"path": needs.path, "needs": keys})
    return bundles


def needs_text(needs: Needs, style: Style) -> Iterator[str]:
    path = style.paint(printable(needs.path), Colour.BOLD)
    yield f"{path} ({needs.machine}) needs {platform_of(needs)}"
    for label, text in details_of(needs, style):
        yield from wrapped(text, indent=f"  {label:<12} ")


def platform_of(needs: Needs) -> str:
    """`x86-64-v2, glibc 2.28, libstdc++ with GLIBCXX_3.4.22`."""
    cpu = needs.cpu or (needs.cpu_at_least and "an unknown processor")
    if needs.cpu and not needs.cpu_file:
        cpu = f"{needs.cpu} (nothing newer was found)"
    libc = f"glibc {needs.glibc}" if needs.glibc else needs.libc or "no C library of the system"
    libstdcxx = needs.glibcxx and f"libstdc++ with GLIBCXX_{needs.glibcxx}"
    return ", ".join(part for part in (cpu, libc, libstdcxx) if part)


def details_of(needs: Needs, style: Style) -> Iterator[tuple[str, str]]:
    """Each with its label."""
    if needs.cpu_file:
        yield "processor", f"{needs.cpu_at_least} for {needs.cpu_file}"
    if needs.systems is not None:
        yield "systems", systems_text(needs.systems) or "none that binaudit knows"
    if needs.libraries:
        yield "users supply", some(needs.libraries, style.limit(_LIBRARIES_SHOWN))
    if needs.gpus:
        yield "cards", ", ".join(needs.gpus)
    if needs.gpus_in_part:
        yield "only in part", ", ".join(needs.gpus_in_part)
    if needs.drivers:
        yield "driver", _drivers(needs)
    for key, why in needs.unknown.items():
        yield "unknown", f"{_DOUBTS[key]}, since {why}"


def systems_text(names: Sequence[str]) -> str:
    """`RHEL 9+` stands for that release and every later one."""
    families = defaultdict(list)
    for name in NAMES:
        families[name.rpartition("-")[0]].append(name)
    parts = []
    for family, known in families.items():
        title = _TITLES.get(family, family.capitalize())
        fitting = [name for name in known if name in names]
        releases = [name.rpartition("-")[2] for name in fitting]
        if fitting and fitting == known[-len(fitting) :]:
            parts.append(f"{title} {releases[0]}+")
        elif fitting:
            parts.append(f"{title} {'/'.join(releases)}")
    return ", ".join(parts)


def _drivers(needs: Needs) -> str:
    """The oldest, and the newest that any card needs."""
    versions = sorted(Cuda.parse(one) for one in needs.drivers.values() if one)
    parts = [describe(versions[0])] if versions else []
    if len(set(versions)) > 1:
        parts.append(f"some cards need up to {describe(versions[-1])}")
    if unknown := [gpu for gpu, driver in needs.drivers.items() if not driver]:
        parts.append(f"unknown for {', '.join(unknown)}")
    return "; ".join(parts)
