"""Baselines: the findings that a team has accepted for now, in a file that reviews well."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from binaudit.errors import UsageError, cause
from binaudit.model.findings import Finding

FORMAT = 1


@dataclass(frozen=True)
class Baseline:
    values: dict[str, int | None]  # by fingerprint

    def accepts(self, finding: Finding, lower_is_worse: bool) -> bool:
        if finding.status != "fail" or finding.fingerprint not in self.values:
            return False
        recorded = self.values[finding.fingerprint]
        if finding.value is None or recorded is None:
            return finding.value is None
        return finding.value >= recorded if lower_is_worse else finding.value <= recorded


def read_baseline(path: str) -> Baseline:
    try:
        document = json.loads(Path(path).read_bytes())  # it detects UTF-16 and a byte order mark
    except OSError as error:
        raise UsageError(
            f"cannot read the baseline {path}: {cause(error)}; --write-baseline makes one"
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"the baseline {path} is not valid JSON ({error}); write it again with --write-baseline"
        ) from None
    if not isinstance(document, dict) or "binaudit_baseline" not in document:
        raise UsageError(f"{path} is not a binaudit baseline; --write-baseline makes one")
    if (version := document["binaudit_baseline"]) != FORMAT:
        raise UsageError(
            f"the baseline {path} has format {version!r}, and this binaudit reads {FORMAT}; upgrade it"
        )
    entries = document.get("findings")
    if not isinstance(entries, list) or not all(map(_is_entry, entries)):
        raise UsageError(
            f"the baseline {path} is damaged: each finding needs a fingerprint, and any value is a number"
        )
    return Baseline({entry["fingerprint"]: entry.get("value") for entry in entries})


def _is_entry(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("fingerprint"), str)
        and isinstance(entry.get("value", 0), int)
    )


def baseline_text(findings: Iterable[Finding]) -> str:
    """One finding a line. Only the fingerprint and the value are read back; the rest is for reviewers."""
    rows = sorted(
        (f.rule, f.file, f.subject, f.fingerprint, f.value)
        for f in findings
        if f.status == "baselined"
    )
    lines = [
        json.dumps(
            {"rule": rule, "file": file, "subject": subject, "fingerprint": fingerprint}
            | ({} if value is None else {"value": value})
        )
        for rule, file, subject, fingerprint, value in rows
    ]
    body = "\n    " + ",\n    ".join(lines) + "\n  " if lines else ""
    return f'{{\n  "binaudit_baseline": {FORMAT},\n  "findings": [{body}]\n}}\n'
