"""Device files whose paths differ only in the target. A program loads the one for its card."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from binaudit.checks.framework.check import Violation
from binaudit.inputs.model import Binary
from binaudit.model.units import listed

_TARGET = re.compile(
    r"""(?<![a-z]) (?:sm|compute|cc|arch) [_-]? \d{2,3} (?:[af](?![a-z]))? (?!\d)
      | gfx (?:\d+(?:[_-]\d)?[_-]generic | \d{1,2}[0-9a-f]{2}) (?:[:_-](?:xnack|sramecc)[+-]?)*""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """On one file and one GPU of its vendor."""

    violations: tuple[Violation, ...]
    needs_ptx: bool

    @property
    def lacks_code(self) -> bool:
        return any(violation.operator == "gpus" for violation in self.violations)


def without_target(path: str, targets: Iterable[str]) -> str:
    """A bare number, as in `80/gemm.cubin`, is a target only if the file holds that one."""
    if _TARGET.search(path):
        return _TARGET.sub("*", path)
    for major, minor in re.findall(r"_(\d+)(\d)", " ".join(targets)):
        path = re.sub(rf"(?<![^\W_]){major}\.?{minor}[af]?(?![^\W_])", "*", path)
    return path


def judge_twins(
    verdicts: Mapping[Binary, Verdict], paths: Mapping[Binary, str], *, partial: bool
) -> Iterator[Violation]:
    """For one GPU. `paths` are without their targets."""
    units = defaultdict(list)
    for binary in verdicts:
        units[binary.inner.archive, paths[binary]].append(binary)
    for twins in units.values():
        fitting = [one for one in twins if not verdicts[one].lacks_code]
        first, *others = twins
        if not fitting and partial and paths[first] != first.inner.layers[-1]:
            continue  # the rest of the build may have the file for this card
        native = [one for one in fitting if not verdicts[one].needs_ptx]
        for binary in native or fitting or [first]:
            for violation in verdicts[binary].violations:
                evidence = violation.evidence
                if others and not fitting:
                    names = listed([str(one.inner) for one in others])
                    evidence += (f"nor does it run from {names}",)
                yield replace(violation, location=binary.location, evidence=evidence)
