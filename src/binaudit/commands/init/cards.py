"""The `runs_on` rules that hold a build to the cards and drivers that run it today."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from binaudit.commands.init.selectors import file_pattern
from binaudit.commands.init.writing import option
from binaudit.commands.inspection import Inspection
from binaudit.model.graph import CardSupport
from binaudit.model.location import InnerPath

_OLDEST_DRIVER = "10.0"  # that `runs_on` can name
_SHARE_STEPS = 100_000  # fine enough to notice one fat binary in the largest libraries


class CardPin(NamedTuple):
    """The options of one `runs_on` check."""

    gpus: tuple[str, ...]
    min_share: float
    native: bool
    driver: str | None

    def lines(self) -> list[str]:
        lines = option("runs_on", "gpus", self.gpus)
        if self.min_share < 1:
            lines.append(f"      min_share: {self.min_share:.5f}".rstrip("0"))
        if self.native:
            lines.append("      native: true")
        if self.driver:
            lines.append(f'      driver: "{self.driver}"')
        return lines


def files_by_pin(inspection: Inspection) -> dict[CardPin, list[InnerPath]]:
    # Two bundles may hold unlike files that no pattern tells apart. Those keep the pins
    # that they share.
    pins_by_pattern: dict[str, list[list[CardPin]]] = defaultdict(list)
    for binary, facts in inspection.facts.items():
        pins_by_pattern[file_pattern(binary.inner)].append(_pins(facts.support))

    files: dict[CardPin, list[InnerPath]] = defaultdict(list)
    for binary in inspection.facts:
        first, *others = pins_by_pattern[file_pattern(binary.inner)]
        for pin in first:
            if all(pin in other for other in others):
                files[pin].append(binary.inner)
    return files


def _pins(support: Sequence[CardSupport]) -> list[CardPin]:
    """Cards that the file serves equally well share a pin."""
    gpus: dict[CardPin, list[str]] = defaultdict(list)
    for row in support:
        if row.runs in ("no", "unknown"):
            continue
        rounded_down = max(1, row.running * _SHARE_STEPS // row.fat_binaries) / _SHARE_STEPS
        driver = row.driver and max(row.driver, _OLDEST_DRIVER, key=float)
        terms = CardPin(gpus=(), min_share=rounded_down, native=not row.through_ptx, driver=driver)
        gpus[terms].append(row.target)
    return [terms._replace(gpus=tuple(its)) for terms, its in gpus.items()]
