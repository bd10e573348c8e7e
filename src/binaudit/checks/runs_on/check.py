"""The options of `runs_on`, and what it says of a file and of a bundle."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Self

from pydantic import Field, model_validator

from binaudit.checks.framework.check import (
    BundleCheck,
    BundleView,
    Check,
    FileCheck,
    Notice,
    Outcome,
    Violation,
)
from binaudit.checks.framework.options import ExcusingKernels, Flag
from binaudit.checks.framework.processor import too_new
from binaudit.checks.runs_on.card import Card
from binaudit.checks.runs_on.driver import check_driver, own_gpus
from binaudit.checks.runs_on.kernels import Kernels
from binaudit.checks.runs_on.systems import Runtime, beyond_systems, runtime_of
from binaudit.checks.runs_on.twins import Verdict, judge_twins, without_target
from binaudit.checks.runs_on.values import Gpus, Levels, OldestDriver, Share, Systems
from binaudit.code.cpu.need import cpu_need
from binaudit.elf.facts import Facts
from binaudit.gpu.compatibility import flag_for, runs, vendor
from binaudit.gpu.device import device_code, device_data
from binaudit.gpu.drivers import Driver
from binaudit.inputs.model import Binary
from binaudit.model.cpu import CpuNeed
from binaudit.model.items import Evidence
from binaudit.model.summary import CODE_KINDS, LOADED_KINDS
from binaudit.model.units import listed, plural
from binaudit.names.cpu_levels import Level, has_levels
from binaudit.names.system_levels import levels_of_all
from binaudit.patterns import PatternSet

_KEYS_FOR_GPUS = {"min_share": "min_share", "native": "native", "excepted": "except"}


@dataclass(frozen=True, kw_only=True)
class _Held:
    """What one file adds to the verdict on its bundle."""

    vendors: frozenset[str] = frozenset()  # of its registered code
    data_targets: frozenset[str] = frozenset()
    targets: tuple[str, ...] = ()  # of a device file
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)  # on a device file, by GPU


@dataclass(frozen=True, kw_only=True)
class _Collected:
    held: _Held
    cpu: CpuNeed | None
    runtime: Runtime | None


class RunsOn(FileCheck, BundleCheck):
    """Fails a file that will not run on the systems, processors, GPUs or driver that are named.

    A system fails a file that needs another C library, or a newer glibc, libstdc++ or libgcc,
    unless the bundle ships that. A processor fails a file whose machine code needs a higher level,
    unless a test guards that code. A GPU fails a file with too few fat binaries for it, counting
    PTX, families and generic targets.

    A GPU is judged against the files that hold its vendor's code. If no selected file does, the
    bundle fails, or is unknown if code that is kept as data could run on the GPU. So does a file
    that `files` names in full. Device files whose paths differ only in the target count as one.
    """

    key = "runs_on"
    kinds = CODE_KINDS | {"device"}
    fix = "Add the flag that is named (CMake: CMAKE_CUDA_ARCHITECTURES or CMAKE_HIP_ARCHITECTURES)."
    example = "{systems: [rhel-8, ubuntu-22.04], cpu: x86-64-v2, gpus: [sm_80, gfx942]}"

    systems: Systems = Field(
        (),
        min_length=1,
        description="The distributions that must work, as `rhel-8`, `ubuntu-22.04` or "
        "`alpine-3.20`.",
    )
    cpu: Levels = Field(
        (),
        description="The oldest processors that must work: `x86-64-v1` to `-v4`, and `armv8-a`, "
        "`armv8.1-a` or `armv8.2-a`, each with or without `+sve`.",
    )
    packaged: Flag = Field(
        False,
        description="Hold a package to `x86-64-v2` and `armv8-a`, unless it, its base system or "
        "`cpu` names a higher level.",
    )
    gpus: Gpus = Field(
        (),
        min_length=1,
        description="The GPUs that must work, as `sm_90`, `gfx942`, CMake's `80;90` or "
        "PyTorch's `8.0 9.0+PTX`.",
    )
    min_share: Share = Field(
        1.0, description="The share of a file's fat binaries that must run on each GPU, up to 1."
    )
    driver: OldestDriver = Field(
        None,
        description="The oldest NVIDIA driver that must work: a CUDA version (12.2) or a branch "
        "(535).",
    )
    native: Flag = Field(False, description="Require machine code for each GPU, not only PTX.")
    excepted: ExcusingKernels = Field(
        PatternSet(),
        alias="except",
        description="Kernels that need not run. A fat binary that has only these is ignored.",
    )

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        for name, key in _KEYS_FOR_GPUS.items():
            if name in self.model_fields_set and not self.gpus:
                raise ValueError(f"'{key}' is about GPUs; name them too, as in gpus: sm_90")
        if not (self.systems or self.cpu or self.packaged or self.gpus or self.driver):
            raise ValueError(
                "name what it must run on, as in {systems: rhel-8}, {cpu: x86-64-v2} "
                "or {gpus: sm_90}"
            )
        return self

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        outcome = None
        if self.gpus:
            outcome = self._check_gpus(facts)
        elif self.driver:
            outcome = self._check_driver_alone(facts, self.driver)
        return [] if outcome is None and self._is_judged_in_bundle(facts) else outcome

    def _is_judged_in_bundle(self, facts: Facts) -> bool:
        """Systems and processors are, since the verdict depends on what is shipped beside it."""
        if facts.kind not in LOADED_KINDS:
            return False
        if self.systems or (self.packaged and has_levels(facts.machine)):
            return True
        return any(level.machine == facts.machine for level in self.cpu)

    def _check_driver_alone(self, facts: Facts, driver: Driver) -> Outcome:
        gpus = own_gpus(facts)
        said: list[Violation | Notice] = [*check_driver(facts, gpus, driver), *_uncounted(facts)]
        if device_code(facts).gap:
            said.append(self._unreadable(device_code(facts).gap))
        return said if said or gpus else None

    def _check_gpus(self, facts: Facts) -> Outcome:
        said: list[Violation | Notice] = []
        if device_code(facts).gap:
            said.append(self._unreadable(device_code(facts).gap))
        kernels = Kernels(self.excepted)
        cards = [Card(gpu, facts, kernels, min_share=self.min_share) for gpu in self.gpus]
        violations = [violation for card in cards for violation in self._check_card(card)]
        if facts.kind != "device":  # which is judged in its bundle, with its twins
            said += violations
        if kernels.set_aside:
            count = plural(kernels.set_aside, "fat binary", "fat binaries")
            said.append(Notice(message=f"'except' sets aside {count}"))
        said += _uncounted(facts)
        if said or any(card.has_code_of_its_vendor for card in cards):
            return said
        return None

    def _check_card(self, card: Card) -> Iterator[Violation]:
        yield from card.check_code()
        if self.native:
            yield from card.check_native()
        if self.driver:
            yield from card.check_driver(self.driver)

    def _verdicts(self, facts: Facts) -> Iterator[tuple[str, Verdict]]:
        kernels = Kernels(self.excepted)
        for gpu in self.gpus:
            card = Card(gpu, facts, kernels, min_share=self.min_share)
            if card.has_code_of_its_vendor:
                violations = tuple(self._check_card(card))
                yield gpu, Verdict(violations=violations, needs_ptx=card.needs_ptx)

    def _unreadable(self, gap: Evidence) -> Violation:
        return Violation(
            subject=self.key,
            subject_is_label=True,
            operator="gpus",
            problem="has device code that cannot be read",
            evidence=gap,
            status="unknown",
        )

    def collect(self, facts: Facts, names: Sequence[str]) -> _Collected:
        asks_for_cpu = self.cpu or self.packaged
        return _Collected(
            held=self._held(facts),
            cpu=cpu_need(facts) if asks_for_cpu else None,
            runtime=runtime_of(facts) if self.systems else None,
        )

    def _held(self, facts: Facts) -> _Held:
        if facts.kind not in self.kinds or not self.gpus:
            return _Held()
        held = _Held()
        if facts.kind == "device":
            targets = tuple(device_code(facts).totals())
            held = _Held(targets=targets, verdicts=dict(self._verdicts(facts)))
        if device_code(facts).gap:
            # Unreadable code may be anyone's, and is reported as unknown already.
            return replace(held, vendors=frozenset({"NVIDIA", "AMD"}))
        return replace(
            held,
            vendors=frozenset(map(vendor, device_code(facts).totals())),
            data_targets=frozenset(device_data(facts).totals()),
        )

    def check_bundle(self, view: BundleView) -> Outcome:
        own = (binary for binary in view.bundle.binaries if binary in view.collected)
        needs = {binary: need for binary in own if (need := view.collected[binary].cpu)}
        runtimes = {binary: one.runtime for binary, one in view.collected.items() if one.runtime}
        outcomes: list[Outcome] = [
            beyond_systems(view, runtimes, self.systems),
            too_new(view, needs, self._levels(), packaged=self.packaged),
            self._check_gpus_in_bundle(view),
        ]
        if all(outcome is None for outcome in outcomes):
            return None
        return [violation for outcome in outcomes for violation in outcome or ()]

    def _levels(self) -> Sequence[Level]:
        if not self.packaged:
            return self.cpu
        return [*self.cpu, *levels_of_all([system.name for system in self.systems])]

    def _check_gpus_in_bundle(self, view: BundleView) -> list[Violation] | None:
        if not view.selected or not self.gpus:
            return None
        held: dict[Binary, _Held] = {one: view.collected[one].held for one in view.selected}
        vendors = {name for one in held.values() for name in one.vendors}
        data_targets = {target for one in held.values() for target in one.data_targets}
        paths = {
            binary: without_target(binary.inner.layers[-1], one.targets)
            for binary, one in held.items()
            if one.verdicts
        }
        emptied = [
            binary
            for binary in view.named
            if view.summaries[binary].kind in self.kinds
            and held[binary].vendors.isdisjoint(map(vendor, self.gpus))
        ]
        found = []
        for gpu in self.gpus:
            if vendor(gpu) not in vendors and not view.partial:
                found.append(_no_code_for(gpu, data_targets, holder="no selected file holds"))
                continue
            for binary in emptied:
                holder = "'files' names it, and it holds no"
                violation = _no_code_for(gpu, held[binary].data_targets, holder=holder)
                found.append(replace(violation, location=binary.location))
            verdicts = {one: held[one].verdicts[gpu] for one in paths if gpu in held[one].verdicts}
            found += judge_twins(verdicts, paths, partial=view.partial)
        return None if view.partial and not found else found


def _uncounted(facts: Facts) -> Iterator[Notice]:
    data = device_data(facts)
    if data.units:
        yield Notice(
            message=f"runs_on does not count {plural(len(data.units), 'piece')} of device code "
            f"kept as data ({listed(list(data.totals()))}), which 'gpu' does",
            once=True,
        )


def _no_code_for(gpu: str, data_targets: Set[str], *, holder: str) -> Violation:
    as_data = sorted(target for target in data_targets if vendor(target) == vendor(gpu))
    held = f"{holder} {vendor(gpu)} code"
    if as_data:
        held = f"all {vendor(gpu)} code is kept as data ({listed(as_data)})"
    if any(runs(target, gpu) is not False for target in as_data):
        return Violation(
            subject=gpu,
            operator="gpus",
            problem="has only device code kept as data for {n} required GPU{s}",
            evidence=(held, "only the program knows which of it is loaded; test it with 'gpu'"),
            status="unknown",
        )
    return Violation(
        subject=gpu,
        operator="gpus",
        problem="has no device code for {n} required GPU{s}",
        evidence=(held, f"add {flag_for(gpu)}"),
    )
