"""Exploit mitigations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import Check, FileCheck
from binaudit.checks.framework.legacy import Outcome, Violation
from binaudit.checks.framework.options import OneOrMore, parsed_by
from binaudit.checks.hardening.features import FEATURES
from binaudit.errors import suggest
from binaudit.model.summary import CODE_KINDS

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts


def _feature(name: str) -> str:
    if name not in FEATURES:
        raise ValueError(f"unknown feature '{name}'; {suggest(name, FEATURES)}")
    return name


class Hardening(FileCheck):
    """Fails each missing feature, with the evidence and the flag that brings it. A feature that makes no sense
    for a file is not applicable, and one that the file leaves no trace of is unknown.
    """

    key = "hardening"
    kinds = CODE_KINDS
    fix = "Add the flags that are named to CFLAGS, CXXFLAGS and LDFLAGS."
    example = "{require: [pie, nx, relro, bind_now]}"

    require: OneOrMore[
        Annotated[str, parsed_by(_feature), WithJsonSchema({"enum": list(FEATURES)})]
    ] = Field(
        ("pie", "nx", "relro", "bind_now", "no_textrel", "no_wx"),
        min_length=1,
        description="The features.",
    )

    def check_file(self, facts: "Facts", siblings: Sequence[Check]) -> Outcome:
        answers = {name: FEATURES[name].answer(facts) for name in self.require}
        if all(answer.state == "n/a" for answer in answers.values()):
            return None
        return [
            Violation(
                name,
                "require",
                "lacks {n} hardening feature{s}"
                if state == "fail"
                else "may lack {n} hardening feature{s}",
                f"{evidence}; fix: {FEATURES[name].flag}",
                state,
            )
            for name, (state, evidence) in answers.items()
            if state == "fail" or state == "unknown"
        ]
