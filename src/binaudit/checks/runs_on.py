"""Whether a GPU can run a file's device code."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import BundleCheck, BundleView, Check, FileCheck
from binaudit.checks.framework.legacy import Outcome, Violation
from binaudit.checks.framework.options import SCALAR, OneOrMore, parsed_by
from binaudit.model.summary import CODE_KINDS
from binaudit.model.units import plural, some

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts

_NVIDIA_TARGET = re.compile(r"(sm|compute|lto)_(\d+)([af]?)")
# Jetson parts neither take nor give the cubins of other minor versions. 101 was renamed 110.
_JETSON = (53, 62, 72, 87, 101, 110)
_RENAMED = {101: 110}
_GENERIC = {
    "gfx9-generic": "900 902 904 906 909 90c",
    "gfx9-4-generic": "942 950",
    "gfx10-1-generic": "1010 1011 1012 1013",
    "gfx10-3-generic": "1030 1031 1032 1033 1034 1035 1036",
    "gfx11-generic": "1100 1101 1102 1103 1150 1151 1152 1153",
    "gfx12-generic": "1200 1201",
}


def _gpu(text: str) -> str:
    if not re.fullmatch(
        r"sm_[1-9][0-9]{1,2}|gfx[0-9]{1,2}[0-9a-f]{2}(:(xnack|sramecc)[+-])*", text
    ):
        raise ValueError(
            f"'{text}' names no GPU; write the card's own target, as in sm_90, gfx942 or gfx90a:xnack-"
        )
    return text


def _share(text: str) -> float:
    if not re.fullmatch(r"[01]?\.?[0-9]{1,9}", text) or not 0 < float(text) <= 1:
        raise ValueError(f"'{text}' is not a share; write a number above 0 and up to 1, as in 0.95")
    return float(text)


def vendor(name: str) -> str:
    return "NVIDIA" if _NVIDIA_TARGET.fullmatch(name) else "AMD"


def runs(target: str, gpu: str) -> bool | None:
    """Whether code for `target` runs on `gpu`; None if binaudit does not know the target."""
    if vendor(target) != vendor(gpu):
        return False
    if match := _NVIDIA_TARGET.fullmatch(target):
        return _runs_on_nvidia(match[1], int(match[2]), match[3], int(gpu.removeprefix("sm_")))
    processor, *features = target.split(":")
    own_processor, *own_features = gpu.split(":")
    if any(a[:-1] == b[:-1] and a != b for a in features for b in own_features):
        return False
    if processor in _GENERIC:
        return own_processor.removeprefix("gfx") in _GENERIC[processor].split()
    return processor == own_processor if re.fullmatch(r"gfx[0-9a-f]+", processor) else None


def _runs_on_nvidia(form: str, built: int, suffix: str, card: int) -> bool:
    if form == "lto":
        return False
    if _RENAMED.get(built, built) == _RENAMED.get(card, card):
        return True
    if form == "compute" and not suffix:
        return card >= built
    same_family = built // 10 == card // 10 and card >= built
    return suffix != "a" and same_family and built not in _JETSON and card not in _JETSON


def _any_runs(targets: Iterable[str], gpu: str) -> bool | None:
    answers = {runs(target, gpu) for target in targets}
    return True if True in answers else None if None in answers else False


def _flag_for(gpu: str) -> str:
    number = gpu.removeprefix("sm_")
    return (
        f"-gencode arch=compute_{number},code={gpu}"
        if vendor(gpu) == "NVIDIA"
        else f"--offload-arch={gpu}"
    )


class RunsOn(FileCheck, BundleCheck):
    """Fails a GPU that too few of a file's fat binaries can run on, counting PTX, families and generic targets.

    A GPU is judged against the files that hold its vendor's code. If no selected file does, the bundle fails.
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
        found = (
            [
                Violation(
                    self.key, "gpus", "has device code that cannot be read", code.gap, "unknown"
                )
            ]
            if code.gap
            else []
        )
        applied = bool(found)
        for gpu in dict.fromkeys(self.gpus):
            own = Counter(frozenset(f) for f in code.fat_binaries if vendor(gpu) in map(vendor, f))
            answers: Counter[bool | None] = Counter()
            for targets, count in own.items():
                answers[_any_runs(targets, gpu)] += count
            total = own.total()
            applied = applied or total > 0
            if total and answers[True] / total < self.min_share:
                has = some(
                    [target for target in code.totals() if vendor(target) == vendor(gpu)], 12
                )
                lacking = (
                    f"{total - answers[True]} of {plural(total, 'fat binary', 'fat binaries')}"
                )
                detail = f"no code for it in {lacking}; add {_flag_for(gpu)}; the file has {has}"
                if (answers[True] + answers[None]) / total < self.min_share:
                    found.append(
                        Violation(gpu, "gpus", "cannot run on {n} required GPU{s}", detail)
                    )
                else:
                    found.append(
                        Violation(
                            gpu, "gpus", "may not run on {n} required GPU{s}", detail, "unknown"
                        )
                    )
        return found if applied else None

    def collect(self, facts: "Facts", names: Sequence[str]) -> set[str]:
        if facts.kind not in self.kinds:
            return set()
        # Unreadable code may be anyone's, and is reported as unknown already.
        return (
            {"NVIDIA", "AMD"}
            if facts.device_code.gap
            else set(map(vendor, facts.device_code.totals()))
        )

    def check_bundle(self, view: BundleView) -> Outcome:
        if view.partial or not view.selected:
            return None
        present = {name for binary in view.selected for name in view.collected[binary]}
        problem = "has no device code for {n} required GPU{s}"
        return [
            Violation(
                gpu,
                "gpus",
                problem,
                f"no selected file holds {vendor(gpu)} code; add {_flag_for(gpu)}",
            )
            for gpu in dict.fromkeys(self.gpus)
            if vendor(gpu) not in present
        ]
