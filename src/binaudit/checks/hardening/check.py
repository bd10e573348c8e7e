"""Exploit mitigations."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import Check, FileCheck, Glossary, Outcome, Violation
from binaudit.checks.framework.options import OneOrMore, parsed_by
from binaudit.checks.hardening.features import FEATURES
from binaudit.checks.hardening.linked import full_relro
from binaudit.elf.facts import Facts
from binaudit.errors import suggest
from binaudit.model.summary import CODE_KINDS


def _feature(name: str) -> str:
    if name not in FEATURES:
        raise ValueError(f"unknown feature '{name}'; {suggest(name, FEATURES)}")
    return name


_FeatureName = Annotated[str, parsed_by(_feature), WithJsonSchema({"enum": list(FEATURES)})]


class Hardening(FileCheck):
    """Fails each missing feature, with the evidence and the flag that brings it. A feature that
    makes no sense for a file is not applicable, and one that the file leaves no trace of is
    unknown.
    """

    key = "hardening"
    kinds = CODE_KINDS
    fix = (
        "Add the flags that are named to CFLAGS, CXXFLAGS and LDFLAGS "
        "(CMake: add_compile_options and add_link_options)."
    )
    example = "{require: [pie, nx, relro, bind_now]}"
    glossary = Glossary(
        title="Features, and the flags that bring them",
        terms={name: feature.flag for name, feature in FEATURES.items()},
    )

    require: OneOrMore[_FeatureName] = Field(
        ("pie", "nx", "relro", "bind_now", "no_textrel", "no_wx"),
        min_length=1,
        description="The hardening features that each file must have.",
    )

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        answers = {name: FEATURES[name].answer(facts) for name in self.require}
        if all(answer.state == "n/a" for answer in answers.values()):
            return None
        if {"relro", "bind_now"} <= {name for name in answers if answers[name].state == "pass"}:
            answers["relro"] = full_relro(facts)
        violations = []
        for name, answer in answers.items():
            if answer.state != "fail" and answer.state != "unknown":
                continue
            lacks = "lacks" if answer.state == "fail" else "may lack"
            violation = Violation(
                subject=name,
                operator="require",
                problem=f"{lacks} {{n}} hardening feature{{s}}",
                evidence=(*answer.evidence, f"fix: {FEATURES[name].flag}"),
                status=answer.state,
            )
            violations.append(violation)
        return violations
