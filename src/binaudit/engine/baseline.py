"""Baselines: the findings that a team has accepted for now, in a file that reviews well."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from binaudit.errors import UsageError, cause
from binaudit.model.findings import Finding

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Recorded:
    """One finding of a baseline."""

    value: int | None  # the size or count that it had
    rule: str
    file: str
    subject: str

    def covers(self, finding: Finding, lower_is_worse: bool) -> bool:
        """A size or count that has become worse is a new finding."""
        if finding.value is None:
            return True
        if self.value is None:
            return False
        return finding.value >= self.value if lower_is_worse else finding.value <= self.value


@dataclass(frozen=True, kw_only=True)
class Baseline:
    path: str
    entries: dict[str, Recorded]  # by fingerprint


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
    return Baseline(
        path=path, entries={entry["fingerprint"]: _recorded(entry) for entry in entries}
    )


def _recorded(entry: dict[str, Any]) -> Recorded:
    return Recorded(
        value=entry.get("value"),
        rule=str(entry.get("rule", "")),
        file=str(entry.get("file", "")),
        subject=str(entry.get("subject", "")),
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
