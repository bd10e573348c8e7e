"""Baselines: the findings that a team has accepted for now, in a file that reviews well."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from binaudit.errors import UsageError, cause
from binaudit.model.findings import Finding

FORMAT = 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """One finding in a baseline. Only the fingerprint must be there."""

    fingerprint: str
    rule: str
    file: str
    subject: str
    value: int | None  # the size or count

    def allows(self, value: int | None, *, lower_is_worse: bool) -> bool:
        if value is None:
            return True
        if self.value is None:
            return False
        return value >= self.value if lower_is_worse else value <= self.value


@dataclass(frozen=True, kw_only=True)
class Baseline:
    path: str
    records: Sequence[Record]


def read_baseline(path: str) -> Baseline:
    document = _read_json(path)
    if not isinstance(document, dict) or "binaudit_baseline" not in document:
        raise UsageError(f"{path} is not a binaudit baseline; --write-baseline makes one")
    version = document["binaudit_baseline"]
    if not isinstance(version, int | float) or not math.isfinite(version):
        raise UsageError(f"the baseline {path} is damaged: its format, {version!r}, is no number")
    if version != FORMAT:
        raise UsageError(
            f"the baseline {path} has format {version!r}, and this binaudit reads {FORMAT}; "
            "upgrade it"
        )
    entries = document.get("findings")
    if not isinstance(entries, list) or not all(map(_is_entry, entries)):
        raise UsageError(
            f"the baseline {path} is damaged: "
            "each finding needs a fingerprint, and any value is a number"
        )
    # Of two lines for one finding, as a merge leaves them, the later counts.
    records = {(one.fingerprint, one.file): one for one in map(_record, entries)}
    return Baseline(path=path, records=list(records.values()))


def _record(entry: dict[str, Any]) -> Record:
    return Record(
        fingerprint=entry["fingerprint"],
        rule=str(entry.get("rule") or ""),
        file=str(entry.get("file") or ""),
        subject=str(entry.get("subject") or ""),
        value=entry.get("value"),
    )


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


def _is_entry(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    return isinstance(entry.get("fingerprint"), str) and isinstance(entry.get("value", 0), int)


def baseline_text(findings: Iterable[Finding]) -> str:
    """One finding a line, so that a change reviews well."""
    accepted = [finding for finding in findings if finding.status == "baselined"]
    accepted.sort(key=lambda one: (one.rule, one.file, one.subject, one.fingerprint))
    lines = ",\n".join(f"    {json.dumps(_entry(finding))}" for finding in accepted)
    body = f"\n{lines}\n  " if accepted else ""
    return f'{{\n  "binaudit_baseline": {FORMAT},\n  "findings": [{body}]\n}}\n'


def _entry(finding: Finding) -> dict[str, object]:
    entry: dict[str, object] = {
        "rule": finding.rule,
        "file": finding.file,
        "subject": finding.subject,
        "fingerprint": finding.fingerprint,
    }
    if finding.value is not None:
        entry["value"] = finding.value
    return entry
