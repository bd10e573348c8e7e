"""Whether a GPU can run a file's device code."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import (
    BundleCheck,
    BundleView,
    Check,
    FileCheck,
    Outcome,
    Violation,
)
from binaudit.checks.framework.options import SCALAR, OneOrMore, parsed_by
from binaudit.elf.gpu.compatibility import any_runs, vendor
from binaudit.model.items import Evidence
from binaudit.model.summary import CODE_KINDS
from binaudit.model.units import plural, some

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts
    from binaudit.elf.gpu.device import DeviceCode

_GPU = re.compile(r"sm_[1-9][0-9]{1,2}|gfx[0-9]{1,2}[0-9a-f]{2}(:(xnack|sramecc)[+-])*")


def _gpu(text: str) -> str:
    if not _GPU.fullmatch(text):
        raise ValueError(
            f"'{text}' names no GPU; "
            "write the card's own target, as in sm_90, gfx942 or gfx90a:xnack-"
        )
    return text


def _share(text: str) -> float:
    if not re.fullmatch(r"[01]?\.?[0-9]{1,9}", text) or not 0 < float(text) <= 1:
        raise ValueError(f"'{text}' is not a share; write a number above 0 and up to 1, as in 0.95")
    return float(text)


def _count_answers(code: "DeviceCode", gpu: str) -> Counter[bool | None]:
    """How many fat binaries run on `gpu`, do not, or may. Only those of its vendor count."""
    # A large library has thousands of fat binaries, but few different sets of targets.
    target_sets = Counter(frozenset(targets) for targets in code.fat_binaries)
    answers: Counter[bool | None] = Counter()
    for targets, count in target_sets.items():
        if vendor(gpu) in map(vendor, targets):
            answers[any_runs(targets, gpu)] += count
    return answers


def _flag_for(gpu: str) -> str:
    if vendor(gpu) == "NVIDIA":
        return f"-gencode arch=compute_{gpu.removeprefix('sm_')},code={gpu}"
    return f"--offload-arch={gpu}"


class RunsOn(FileCheck, BundleCheck):
    """Fails a GPU that too few of a file's fat binaries can run on, counting PTX, families and
    generic targets.

    A GPU is judged against the files that hold its vendor's code. If no selected file does, the
    bundle fails.
    """

    key = "runs_on"
    kinds = CODE_KINDS | {"device"}
    fix = "Add the flag that is named (CMake: CMAKE_CUDA_ARCHITECTURES or CMAKE_HIP_ARCHITECTURES)."
    example = "{gpus: [sm_80, sm_90, gfx942]}"

    gpus: OneOrMore[Annotated[str, parsed_by(_gpu), WithJsonSchema({"type": "string"})]] = Field(
        min_length=1, description="The cards that must work."
    )
    min_share: Annotated[float, parsed_by(_share), WithJsonSchema(SCALAR)] = Field(
        1.0, description="The share of a file's fat binaries that must run on each."
    )

    def check_file(self, facts: "Facts", siblings: Sequence[Check]) -> Outcome:
        code = facts.device_code
        violations = []
        if code.gap:
            violations.append(self._unreadable(code.gap))
        applies = bool(code.gap)
        for gpu in dict.fromkeys(self.gpus):
            answers = _count_answers(code, gpu)
            if answers:
                applies = True
                violations.extend(self._check_share(code, gpu, answers))
        return violations if applies else None

    def _unreadable(self, gap: Evidence) -> Violation:
        return Violation(
            subject=self.key,
            subject_is_label=True,
            operator="gpus",
            problem="has device code that cannot be read",
            evidence=gap,
            status="unknown",
        )

    def _check_share(
        self, code: "DeviceCode", gpu: str, answers: Counter[bool | None]
    ) -> Iterator[Violation]:
        total = answers.total()
        running = answers[True]
        if running / total >= self.min_share:
            return
        fat_binaries = plural(total, "fat binary", "fat binaries")
        targets = [target for target in code.totals() if vendor(target) == vendor(gpu)]
        failure = Violation(
            subject=gpu,
            operator="gpus",
            problem="cannot run on {n} required GPU{s}",
            evidence=(
                f"no code for it in {total - running} of {fat_binaries}",
                f"add {_flag_for(gpu)}",
                f"the file has {some(targets, 12)}",
            ),
        )
        running_at_best = running + answers[None]
        if running_at_best / total < self.min_share:
            yield failure
        else:
            yield replace(failure, problem="may not run on {n} required GPU{s}", status="unknown")

    def collect(self, facts: "Facts", names: Sequence[str]) -> set[str]:
        """The vendors whose code the file holds."""
        if facts.kind not in self.kinds:
            return set()
        if facts.device_code.gap:
            # Unreadable code may be anyone's, and is reported as unknown already.
            return {"NVIDIA", "AMD"}
        return {vendor(target) for target in facts.device_code.totals()}

    def check_bundle(self, view: BundleView) -> Outcome:
        if view.partial or not view.selected:
            return None
        vendors: set[str] = set()
        for binary in view.selected:
            vendors.update(view.collected[binary])
        return [_no_code_for(gpu) for gpu in dict.fromkeys(self.gpus) if vendor(gpu) not in vendors]


def _no_code_for(gpu: str) -> Violation:
    return Violation(
        subject=gpu,
        operator="gpus",
        problem="has no device code for {n} required GPU{s}",
        evidence=(f"no selected file holds {vendor(gpu)} code", f"add {_flag_for(gpu)}"),
    )
