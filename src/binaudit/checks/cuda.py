"""How a release was built with CUDA: for one major version, and not for the debugger."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from binaudit.checks.framework.check import (
    BundleCheck,
    BundleView,
    Check,
    FileCheck,
    Outcome,
    Violation,
)
from binaudit.checks.framework.neighbours import in_any_process
from binaudit.checks.framework.options import Flag
from binaudit.code.cuda_runtime import static_majors
from binaudit.elf.facts import Facts
from binaudit.gpu.cuda_libraries import toolkits_of
from binaudit.gpu.device import device_code, device_data
from binaudit.inputs.model import Binary
from binaudit.model.summary import CODE_KINDS, LOADED_KINDS
from binaudit.model.units import plural


class _Sign(NamedTuple):
    """Something that ties a file to CUDA's major versions."""

    majors: frozenset[int]  # empty if binaudit does not know which
    text: str


class Cuda(FileCheck, BundleCheck):
    """Fails a process that mixes major versions of CUDA, a static runtime included, and device code
    that was built with -G.
    """

    key = "cuda"
    collects_from_all = False
    kinds = CODE_KINDS | {"device"}
    fix = "Build every part with one CUDA toolkit, and without -G."
    example = "{one_major: true, no_debug: true}"

    one_major: Flag = Field(False, description="Fail a process that mixes major versions of CUDA.")
    no_debug: Flag = Field(False, description="Fail device code that was built with `nvcc -G`.")

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.one_major and not self.no_debug:
            raise ValueError("'cuda' has nothing to check; set 'one_major' or 'no_debug' to true")
        return self

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        if not self.no_debug:
            return [] if facts.kind in LOADED_KINDS else None  # `check_bundle` judges it
        code, data = device_code(facts), device_data(facts)
        if count := sum(unit.is_debug for unit in (*code.units, *data.units)):
            problem = "has device code that was built with -G"
            evidence = (f"in {plural(count, 'piece')} of it",)
            return [_about_debugging(problem, evidence, is_certain=True)]
        if gap := code.gap or data.gap:
            problem = "has device code that cannot be read"
            return [_about_debugging(problem, gap, is_certain=False)]
        return []

    def collect(self, facts: Facts, names: Sequence[str]) -> list[_Sign]:
        if not self.one_major or facts.kind not in LOADED_KINDS:
            return []
        signs = []
        for needed in facts.needed:
            if (majors := toolkits_of(needed)) is not None:
                signs.append(_Sign(majors, f"needs {needed}"))
        # NVIDIA's libraries hold the static runtime too, but their names say more.
        if facts.soname and (majors := toolkits_of(facts.soname)) is not None:
            signs.append(_Sign(majors, f"is {facts.soname}"))
        elif (majors := static_majors(facts)) is not None:
            signs.append(_Sign(majors, "holds the static runtime"))
        return signs

    def check_bundle(self, view: BundleView) -> Outcome:
        if not self.one_major or not view.selected:
            return None
        if not any(_conflicts(view, view.selected)):  # spares most bundles the loader
            return []
        return in_any_process(view, lambda group: _conflicts(view, group))


def _about_debugging(problem: str, evidence: tuple[str, ...], *, is_certain: bool) -> Violation:
    return Violation(
        subject="-G",
        subject_is_label=True,
        operator="no_debug",
        problem=problem,
        evidence=evidence,
        status="fail" if is_certain else "unknown",
    )


def _conflicts(view: BundleView, group: Sequence[Binary]) -> Iterator[Violation]:
    examples: dict[frozenset[int], str] = {}
    strange: dict[str, str] = {}
    for binary in group:
        for sign in view.collected[binary] or ():
            if sign.majors:
                examples.setdefault(sign.majors, f"{binary.inner} {sign.text}")
            else:
                strange.setdefault(sign.text, f"{binary.inner} {sign.text}")

    if examples and not frozenset.intersection(*examples):
        ordered = sorted(examples, key=sorted)
        yield Violation(
            subject="CUDA " + " and ".join(map(_either, ordered)),
            operator="one_major",
            problem="mixes major versions of CUDA in {n} way{s}",
            evidence=tuple(f"{examples[majors]} (CUDA {_either(majors)})" for majors in ordered),
        )
    elif strange and len(examples) + len(strange) > 1:
        yield Violation(
            subject="version",
            subject_is_label=True,
            operator="one_major",
            problem="uses a CUDA version that binaudit does not know",
            evidence=tuple(strange.values()),
            status="unknown",
        )


def _either(majors: frozenset[int]) -> str:
    return " or ".join(map(str, sorted(majors)))
