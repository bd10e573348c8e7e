"""One difference between two builds."""

from dataclasses import dataclass
from typing import Literal

from binaudit.checks.framework.file_list import Risk as Risk
from binaudit.model.location import Location

Verb = Literal["added", "removed", "changed"]

RISKS: tuple[Risk, ...] = ("high", "medium", "low")


@dataclass(frozen=True, kw_only=True)
class Change:
    location: Location
    check: str  # the one with which a policy would catch this
    change: Verb
    subject: str
    risk: Risk
    detail: str = ""
    shows_subject: bool = True  # false if the subject only repeats the location or the check
    news: str = ""  # its heading, if it is a change in what the whole bundle needs

    @property
    def file(self) -> str:
        return str(self.location)

    def reaches(self, risk: Risk) -> bool:
        return RISKS.index(self.risk) <= RISKS.index(risk)
