"""Baselines: the findings that a team has accepted for now, in a file that reviews well."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from binaudit.errors import UsageError, cause
from binaudit.model.findings import Finding
from binaudit.model.identity import Identity
from binaudit.suppress import baseline_v1
from binaudit.suppress.records import Record, Sited

FORMAT = 2
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class _Line:
    rule: str
    check: str
    operator: str
    machine: str
    archive: str
    path: str
    subject: str
    detail: str = ""
    file: str
    seen_as: str | None = None  # the subject with its version or hash, if it had one
    repeat: int = 0  # tells apart two findings that would have the same line
    value: int | None = None

    @property
    def identity(self) -> Identity:
        return Identity._make(getattr(self, field) for field in Identity._fields)


@dataclass(frozen=True, kw_only=True)
class Baseline:
    path: str
    records_for: Callable[[Sequence[Sited]], Sequence[Record]]  # given today's failures


def read_baseline(path: str) -> Baseline:
    document = _read_json(path)
    if not isinstance(document, dict) or "binaudit_baseline" not in document:
        raise UsageError(f"{path} is not a binaudit baseline; --write-baseline makes one")
    version = _validated(int, document, "binaudit_baseline", path)
    if version == 1:
        old_lines = _validated(list[baseline_v1.Line], document, "findings", path)
        return Baseline(path=path, records_for=partial(baseline_v1.records, old_lines))
    if version != FORMAT:
        raise UsageError(
            f"the baseline {path} has format {version}, and this binaudit reads 1 and {FORMAT}; "
            "upgrade binaudit, or write the baseline again with --write-baseline"
        )
    lines = _validated(list[_Line], document, "findings", path)
    # Of two lines for one finding, as a merge leaves them, the later counts.
    latest = {(line.identity, line.file, line.seen_as, line.repeat): line for line in lines}
    return Baseline(path=path, records_for=lambda _: list(map(_record, latest.values())))


def _read_json(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())  # it detects UTF-16 and a byte order mark
    except OSError as error:
        raise UsageError(
            f"cannot read the baseline {path}: {cause(error)}; --write-baseline makes one"
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"the baseline {path} is not valid JSON ({error}); write it again with --write-baseline"
        ) from None


def _validated(kind: type[T], document: dict[str, Any], key: str, path: str) -> T:
    try:
        return TypeAdapter(kind).validate_python(document.get(key))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step!r}]" for step in first["loc"])
        raise UsageError(f"the baseline {path} is damaged: {key}{place}: {first['msg']}") from None


def _record(line: _Line) -> Record:
    return Record(
        identities=frozenset([line.identity]),
        rule=line.rule,
        file=line.file,
        subject=line.seen_as or line.subject,
        value=line.value,
    )


def baseline_text(findings: Iterable[Finding]) -> str:
    """One finding a line, so that a change reviews well."""
    accepted = [finding for finding in findings if finding.status == "baselined"]
    accepted.sort(key=lambda one: (one.rule, one.file, one.subject, one.identity))
    seen: Counter[tuple[Identity, str, str]] = Counter()
    lines = []
    for finding in accepted:
        key = finding.identity, finding.file, finding.subject
        lines.append(f"\n    {json.dumps(_line(finding, repeat=seen[key]))}")
        seen[key] += 1
    return f'{{\n  "binaudit_baseline": {FORMAT},\n  "findings": [{",".join(lines)}\n  ]\n}}\n'


def _line(finding: Finding, *, repeat: int) -> dict[str, object]:
    line = finding.identity._asdict() | {
        "detail": finding.identity.detail or None,
        "file": finding.file,
        "seen_as": None if finding.subject == finding.identity.subject else finding.subject,
        "repeat": repeat or None,
        "value": finding.value,
    }
    return {key: value for key, value in line.items() if value is not None}
