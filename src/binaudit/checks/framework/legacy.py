"""The old form of a violation, until every check has left it."""

from typing import Any, NamedTuple

from binaudit.checks.framework import check
from binaudit.model.location import Location

Outcome = Any


class Violation(NamedTuple):
    subject: str
    operator: str
    problem: str
    detail: str = ""
    status: Any = "fail"
    help: str = ""
    value: int | None = None
    version: str = ""
    path: Location | None = None
    moot_if_failed: bool = False


def upgrade(v: Any, key: str) -> check.Violation | check.Notice:
    if not isinstance(v, Violation):
        return v  # type: ignore[no-any-return]
    if v.status == "notice":
        return check.Notice(message=v.detail)
    counted = v.subject == "count" and v.value is not None
    return check.Violation(
        subject=v.subject,
        operator=v.operator,
        problem=v.problem,
        evidence=tuple(v.detail.split("; ")) if v.detail else (),
        status=v.status,
        help=v.help,
        subject_is_label=bool(v.detail)
        and (counted or (v.subject == key and "{n}" not in v.problem)),
        value=v.value,
        lower_is_worse=v.operator == "min",
        version=v.version,
        location=v.path,
        moot_if_failed=v.moot_if_failed,
    )
