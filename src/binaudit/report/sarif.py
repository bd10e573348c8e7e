"""SARIF 2.1.0, within what GitHub code scanning accepts.

Only active findings become results, since GitHub shows a suppressed one as an open alert. A result's
location is the file on disk, with no line: SARIF forbids lines in a binary.
"""

import re
import zlib
from typing import Any
from urllib.parse import quote

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding
from binaudit.model.results import Report
from binaudit.names.encoding import encode
from binaudit.policy.models import INCOMPLETE
from binaudit.report.escape import json_text, printable, prose, repository_path
from binaudit.report.wording import (
    INCOMPLETE_DESCRIPTION,
    INCOMPLETE_HELP,
    error_fingerprint,
    error_sentence,
    sentence,
    worst_first,
)
from binaudit.version import __version__

MOST_RESULTS = 25_000
LARGEST_GZIPPED = 9_500_000  # GitHub takes 10 MB; the rest is a margin for its own compressor
_LONGEST_DESCRIPTION = 1024
_LONGEST_MESSAGE = 4096
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def render_sarif(report: Report) -> str:
    findings = worst_first(report)
    total = len(report.errors) + len(findings)
    kept = min(total, MOST_RESULTS)
    while True:
        text = json_text(_log(report, findings, kept, total))
        if len(text) <= LARGEST_GZIPPED or len(zlib.compress(text.encode())) <= LARGEST_GZIPPED:
            return text
        kept //= 2


def _log(report: Report, findings: list[Finding], kept: int, total: int) -> dict[str, Any]:
    rules = [_rule(rule.id, rule.description, rule.help, rule.severity) for rule in report.rules]
    errors = report.errors[:kept]
    if errors:
        rules.append(_rule(INCOMPLETE, INCOMPLETE_DESCRIPTION, INCOMPLETE_HELP, "error"))
    results = [*map(_error_result, errors), *map(_result, findings[: kept - len(errors)])]
    # An `error` here would mark the whole run as broken, and GitHub would drop its results.
    notifications = [
        {"level": "warning", "message": _message(error_sentence(error))} for error in errors
    ]
    notifications += [
        {"level": "note", "message": _message(f"{n.file}: {n.message}")}
        for n in report.notices[:100]
    ]
    if kept < total:
        cut = f"Cut to the {kept} most severe of {total} results, to stay within GitHub's limits. JSON has all."
        notifications.append({"level": "warning", "message": _message(cut)})
    run = {
        "tool": {"driver": {"name": "binaudit", "version": __version__, "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": True,
                "exitCode": report.exit_code,
                "toolExecutionNotifications": notifications,
            }
        ],
        "properties": {
            "verdict": report.verdict,
            "complete": report.complete,
            "omittedResults": total - kept,
        },
        "results": results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _text(text: str, limit: int) -> str:
    """Braces are placeholders, and `[a](b)` is a link, even in plain text."""
    escaped = re.sub(r"[{}]", r"\g<0>\g<0>", text[:limit])
    if "](" in escaped:
        escaped = re.sub(r"[\[\]\\]", r"\\\g<0>", escaped)
    if len(text) <= limit and len(escaped) <= limit:
        return escaped
    return _text(text[: limit // 2 - 3] + "...", limit)


def _message(text: str) -> dict[str, str]:
    return {"text": _text(printable(text), _LONGEST_MESSAGE)}


def _rule(id: str, description: str, help: str, level: str) -> dict[str, Any]:
    about = {"text": _text(prose(description) or id, _LONGEST_DESCRIPTION)}
    return {
        "id": id,
        "shortDescription": about,
        "fullDescription": about,
        "help": {"text": _text(prose(help) or id, _LONGEST_MESSAGE)},
        "defaultConfiguration": {"level": level},
    }


def _location(path: str) -> dict[str, Any]:
    return {"artifactLocation": {"uri": quote(encode(repository_path(path)), safe="/")}}


def _common(rule: str, level: str, text: str, artifact: str, fingerprint: str) -> dict[str, Any]:
    return {
        "ruleId": rule,
        "level": level,
        "message": _message(text),
        "locations": [{"physicalLocation": _location(artifact)}],
        # GitHub reads only the first key; the specification asks for a versioned one.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint, "binaudit/v1": fingerprint},
    }


def _error_result(error: Diagnostic) -> dict[str, Any]:
    return _common(
        INCOMPLETE,
        "error",
        error_sentence(error),
        error.location.artifact,
        error_fingerprint(error),
    )


def _result(finding: Finding) -> dict[str, Any]:
    level = "warning" if finding.tolerated and finding.severity == "error" else finding.severity
    result = _common(
        finding.rule, level, sentence(finding), finding.location.artifact, finding.fingerprint
    )
    origin = finding.policy
    if not origin.built_in:  # GitHub shows a related location only if the message links to it
        place = _location(origin.file) | {"region": {"startLine": origin.line}}
        result["relatedLocations"] = [
            {"id": 1, "physicalLocation": place, "message": _message(origin.text)}
        ]
        result["message"]["text"] += ". See [the rule](1)."
    result["properties"] = {
        key: getattr(finding, key) for key in ("check", "status", "file", "subject")
    }
    return result
