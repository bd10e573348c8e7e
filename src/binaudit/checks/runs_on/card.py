"""One GPU against one file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from binaudit.checks.framework.check import Violation
from binaudit.checks.runs_on.kernels import Kernels
from binaudit.elf.facts import Facts
from binaudit.gpu import drivers
from binaudit.gpu.compatibility import flag_for, vendor
from binaudit.gpu.coverage import DriverNeed, greatest, runtime_needs, unit_need, units_by_route
from binaudit.gpu.device import device_code
from binaudit.gpu.drivers import Driver
from binaudit.gpu.units import Unit
from binaudit.model.units import listed, plural

_DRIVER_HELP = "Rebuild as the finding says, or raise 'driver' and tell your users."


class Card:
    def __init__(self, gpu: str, facts: Facts, kernels: Kernels, *, min_share: float) -> None:
        self._gpu = gpu
        self._facts = facts
        self._kernels = kernels
        self._min_share = min_share
        routes = units_by_route(facts, gpu)
        self._native = routes["native"]
        self._through_ptx = routes["ptx"]
        self._missing = routes["missing"]
        self._undecided = routes["undecided"]
        self._units = [unit for units in routes.values() for unit in units]

    @property
    def has_code_of_its_vendor(self) -> bool:
        return bool(self._units)

    @property
    def needs_ptx(self) -> bool:
        return bool(self._through_ptx)

    def _too_many(self, lacking: Sequence[Unit]) -> bool:
        count = len(self._kernels.kept(lacking))
        if not count:
            return False
        if self._min_share == 1:  # so the units that run need not be expanded
            return True
        total = len(self._kernels.kept(self._units))
        return (total - count) / total < self._min_share

    def _of_all(self, units: Sequence[Unit]) -> str:
        return f"{len(units)} of {plural(len(self._units), 'fat binary', 'fat binaries')}"

    def check_code(self) -> Iterator[Violation]:
        if not self._too_many(self._missing + self._undecided):
            return
        lacking = self._kernels.kept(self._missing + self._undecided)
        totals = device_code(self._facts).totals()
        targets = [target for target in totals if vendor(target) == vendor(self._gpu)]
        failure = Violation(
            subject=self._gpu,
            operator="gpus",
            problem="cannot run on {n} required GPU{s}",
            evidence=(
                f"no code for it in {self._of_all(lacking)}",
                *self._kernels.named(lacking),
                f"add {flag_for(self._gpu)}",
                f"the file has {listed(targets)}",
            ),
            value=len(lacking),
        )
        if not self._too_many(self._missing):
            yield replace(failure, problem="may not run on {n} required GPU{s}", status="unknown")
        elif len(self._missing) == len(self._units):
            yield replace(failure, problem="has no code at all for {n} required GPU{s}", leads=True)
        else:
            yield failure

    def check_native(self) -> Iterator[Violation]:
        compiled_late = self._kernels.kept(self._through_ptx)
        if not compiled_late or not self._too_many(self._through_ptx + self._missing):
            return
        yield Violation(
            subject=self._gpu,
            operator="native",
            problem="runs only through PTX on {n} required GPU{s}",
            evidence=(
                f"no cubin for it in {self._of_all(compiled_late)}",
                *self._kernels.named(compiled_late),
                f"add {flag_for(self._gpu)}",
            ),
            # Both kinds count, so that it is no worse if a unit that had nothing gains PTX.
            value=len(compiled_late) + len(self._kernels.kept(self._missing)),
        )

    def check_driver(self, driver: Driver) -> Iterator[Violation]:
        """Only the surest verdict: a failure, or else an unknown."""
        if vendor(self._gpu) != "NVIDIA":
            return
        needs = [(unit, unit_need(unit, self._gpu)) for unit in self._native + self._through_ptx]
        for answer, unmet_answers in ((False, [False]), (None, [False, None])):
            too_new = [unit for unit, need in needs if _meets(driver, need) in unmet_answers]
            if not too_new or not self._too_many(too_new + self._missing):
                too_new = []
            too_new = self._kernels.kept(too_new)
            candidates = [unit_need(unit, self._gpu) for unit in too_new] + runtime_needs(
                self._facts
            )
            if unmet := [need for need in candidates if _meets(driver, need) is answer]:
                yield self._driver_violation(driver, unmet, too_new)
                return

    def _driver_violation(
        self, driver: Driver, unmet: list[DriverNeed], units: list[Unit]
    ) -> Violation:
        need = greatest(unmet)
        if need.cause == "runtime":
            cause: tuple[str, ...] = (f"it uses {need.reason}",)
        else:
            alike = [unit for unit in units if unit_need(unit, self._gpu) == need]
            way = "only through" if need.cause == "ptx" else "from"
            cause = (f"it runs {way} {need.reason} in {self._of_all(alike)}",)
            if need.cause == "ptx" and len(alike) < len(self._units):
                cause += self._kernels.named(alike)
        unknown = Violation(
            subject=self._gpu,
            operator="driver",
            problem="may need a newer driver on {n} required GPU{s}",
            evidence=(*cause, "binaudit does not know which driver that takes"),
            status="unknown",
        )
        if need.cuda is None:
            return unknown
        takes = f"that takes a driver for {drivers.describe(need.cuda)}"
        if _meets(driver, need) is None:
            return replace(
                unknown, evidence=(*cause, takes, f"binaudit does not know {driver.text}")
            )
        return Violation(
            subject=self._gpu,
            operator="driver",
            problem="needs a newer driver on {n} required GPU{s}",
            evidence=(
                *cause,
                f"{takes}, and the oldest is {driver.text}",
                self._cure(driver, unmet),
            ),
            help=_DRIVER_HELP,
            value=need.cuda.number,
        )

    def _cure(self, driver: Driver, unmet: list[DriverNeed]) -> str:
        if all(need.cause == "compression" for need in unmet):
            return "build it with --compress-mode=speed"
        if all(_cubin_would_do(driver, need) for need in unmet):
            return f"add {flag_for(self._gpu)}"
        newest = driver.at_least
        if newest is None:
            return "build it with an older CUDA toolkit"
        uses_ptx = any(need.cause == "ptx" for need in unmet)
        if uses_ptx or newest < drivers.FIRST_WITH_MINOR_COMPATIBILITY:
            return f"build it with CUDA {newest} or older"
        return f"build it with CUDA {newest.major} or older"


def _cubin_would_do(driver: Driver, need: DriverNeed) -> bool:
    """Whether a cubin from the toolkit that made this PTX would run."""
    if need.cause != "ptx" or need.cuda is None:
        return False
    return bool(driver.supports(drivers.for_toolkit(need.cuda)))


def _meets(driver: Driver, need: DriverNeed) -> bool | None:
    return driver.supports(need.cuda) if need.cuda else None
