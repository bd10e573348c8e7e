"""A file's kernels, as `except` and findings need them. Each unit is expanded only when asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from binaudit.errors import InputError
from binaudit.gpu.kernels import kernels_in, readable_entries
from binaudit.gpu.units import Unit
from binaudit.model.items import Evidence
from binaudit.names.mangling import short_kernel_name
from binaudit.patterns import PatternSet

_MOST_NAMES = 3
_MOST_UNITS_NAMED = 8
_CUB_PROBE = "::EmptyKernel"  # every unit that includes CUB has one


@dataclass(frozen=True, kw_only=True)
class _Reading:
    is_set_aside: bool = False
    names: Sequence[str] = ()  # of kernels that `except` does not match
    fault: str = ""  # why they cannot be read


class Kernels:
    def __init__(self, excepted: PatternSet) -> None:
        self._excepted = excepted
        self._readings: dict[int, _Reading] = {}  # by the id of the unit
        self._is_excepted = cache(excepted.matches_name)

    def kept(self, units: Sequence[Unit]) -> list[Unit]:
        """Those that `except` does not set aside."""
        if not self._excepted:
            return list(units)
        return [unit for unit in units if not self._reading(unit).is_set_aside]

    @property
    def set_aside(self) -> int:
        """How many units have been so far."""
        return sum(reading.is_set_aside for reading in self._readings.values())

    def named(self, units: Sequence[Unit]) -> Evidence:
        """A few of their kernels."""
        names: dict[str, None] = {}
        faults = []
        has_more = False
        for count, unit in enumerate(units):
            if len(names) > _MOST_NAMES or count == _MOST_UNITS_NAMED:
                has_more = True
                break
            reading = self._reading(unit)
            names.update(dict.fromkeys(map(short_kernel_name, reading.names)))
            if reading.fault:
                faults.append(f"the kernels of a fat binary cannot be read: {reading.fault}")
        if not names:
            return tuple(faults[:1]) or ("no kernel is in the first of them",)
        ordered = sorted(names, key=lambda name: name.endswith(_CUB_PROBE))
        shown = ", ".join(ordered[:_MOST_NAMES])
        if has_more or len(names) > _MOST_NAMES:
            return f"kernels such as {shown}", *faults[:1]
        return f"kernels: {shown}", *faults[:1]

    def _reading(self, unit: Unit) -> _Reading:
        if id(unit) not in self._readings:
            try:
                self._readings[id(unit)] = self._read(unit)
            except InputError as error:
                self._readings[id(unit)] = _Reading(fault=str(error))
        return self._readings[id(unit)]

    def _read(self, unit: Unit) -> _Reading:
        """Targets may differ in their kernels, so all are read before a unit is set aside."""
        has_kernels = False
        for entry in readable_entries(unit):
            names = kernels_in(entry)
            has_kernels = has_kernels or bool(names)
            if left := [name for name in names if not self._is_excepted(name)]:
                return _Reading(names=left)
        return _Reading(is_set_aside=has_kernels)
