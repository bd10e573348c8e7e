"""For bundle checks that judge the same file more than once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from binaudit.checks.framework.check import Violation
from binaudit.inputs.model import Binary


class ViolationsPerFile:
    """Keeps one violation for each file and subject: the first failure, else the first unknown."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Binary, str], Violation] = {}

    def add(self, binary: Binary, violations: Iterable[Violation]) -> None:
        for violation in violations:
            key = (binary, violation.subject)
            earlier = self._kept.get(key)
            if earlier is None or (earlier.status == "unknown" and violation.status == "fail"):
                self._kept[key] = replace(violation, location=binary.location)

    def without(self, other: "ViolationsPerFile") -> list[Violation]:
        return [violation for key, violation in self._kept.items() if key not in other._kept]

    def __iter__(self) -> Iterator[Violation]:
        return iter(self._kept.values())
