"""Whether a file has one hardening feature, and how that is known."""

from dataclasses import dataclass
from typing import Literal

from binaudit.model.items import Evidence

State = Literal["pass", "fail", "n/a", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Answer:
    state: State
    evidence: Evidence


def present(*evidence: str) -> Answer:
    return Answer(state="pass", evidence=evidence)


def missing(*evidence: str) -> Answer:
    return Answer(state="fail", evidence=evidence)


def not_applicable(*evidence: str) -> Answer:
    return Answer(state="n/a", evidence=evidence)


def unknown(*evidence: str) -> Answer:
    return Answer(state="unknown", evidence=evidence)
