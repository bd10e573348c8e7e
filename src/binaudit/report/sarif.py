"""SARIF 2.1.0, within what GitHub code scanning accepts.

Only active findings become results, since GitHub shows a suppressed one as an open alert. A
result's location is its line of source, or else the start of the file on disk: GitHub requires a
line, even in a binary.
"""

import re
import zlib
from hashlib import sha256
from itertools import starmap
from typing import Any
from urllib.parse import quote

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding, Origin, Severity
from binaudit.model.results import Report, RuleResult
from binaudit.names.encoding import encode
from binaudit.policy.models import INCOMPLETE
from binaudit.report.ci import (
    Anchor,
    anchor,
    error_sentence,
    repository_path,
    shown_severity,
    with_fingerprints,
)
from binaudit.report.escape import json_text, printable, prose
from binaudit.report.formats import Cut, Rendering
from binaudit.report.summary import worst_first
from binaudit.report.terminal import Style
from binaudit.version import __version__

Json = dict[str, Any]

MOST_RESULTS = 25_000
LARGEST_GZIPPED = 9_500_000  # GitHub takes 10 MB; the rest is a margin for its own compressor
_MOST_NOTICES = 100
_LONGEST_DESCRIPTION = 1024
_LONGEST_HELP = 4096
_LONGEST_RULE_ID = 255
_SEE_THE_RULE = ". See [the rule](1)."
_SEE_THE_BINARY = ". See [the binary](2)."
# GitLab drops a result whose message is longer.
_LONGEST_MESSAGE = 2048 - len(_SEE_THE_RULE + _SEE_THE_BINARY)
_START_OF_FILE = {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 2}
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_CUT_WARNING = (
    "the SARIF report was cut to stay within GitHub's limits; the JSON report has every finding"
)
_INCOMPLETE_RULE = RuleResult(
    id=INCOMPLETE,
    description="An input could not be checked",
    help="binaudit never passes what it did not check. Mend or replace the input that is named.",
    severity="error",
)


def render(report: Report, style: Style) -> Rendering:
    findings = worst_first(report)
    total = len(report.errors) + len(findings)
    kept = min(total, MOST_RESULTS)
    while True:
        cut = Cut(kept=kept, total=total, warning=_CUT_WARNING) if kept < total else None
        errors = report.errors[:kept]
        run = _run(report, errors=errors, findings=findings[: kept - len(errors)], cut=cut)
        text = json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})
        if _fits(text):
            return Rendering(text=text, cut=cut)
        kept //= 2


def _fits(text: str) -> bool:
    return len(text) <= LARGEST_GZIPPED or len(zlib.compress(text.encode())) <= LARGEST_GZIPPED


def _run(
    report: Report, *, errors: tuple[Diagnostic, ...], findings: list[Finding], cut: Cut | None
) -> Json:
    """With only these errors and findings of the report."""
    rules = [_rule(rule) for rule in report.rules]
    if errors:
        rules.append(_rule(_INCOMPLETE_RULE))
    invocation = {
        "executionSuccessful": True,
        "exitCode": report.exit_code,
        "toolExecutionNotifications": _notifications(errors, report.notices, cut),
    }
    return {
        "tool": {"driver": {"name": "binaudit", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "properties": {
            "verdict": report.verdict,
            "complete": report.complete,
            "omittedResults": cut.total - cut.kept if cut else 0,
        },
        "results": [
            *starmap(_error_result, with_fingerprints(errors)),
            *map(_finding_result, findings),
        ],
    }


def _notifications(
    errors: tuple[Diagnostic, ...], notices: tuple[Diagnostic, ...], cut: Cut | None
) -> list[Json]:
    # The level `error` would mark the whole run as broken, and GitHub would drop its results.
    notifications = [_notification("warning", error_sentence(error)) for error in errors]
    for notice in notices[:_MOST_NOTICES]:
        notifications.append(_notification("note", f"{notice.file}: {notice.message}"))
    if cut:
        text = (
            f"Cut to the {cut.kept} most severe of {cut.total} results, "
            "to stay within GitHub's limits. JSON has all."
        )
        notifications.append(_notification("warning", text))
    return notifications


def _notification(level: Severity, text: str) -> Json:
    return {"level": level, "message": _message(text)}


def _rule(rule: RuleResult) -> Json:
    about = {"text": _plain_text(prose(rule.description) or rule.id, _LONGEST_DESCRIPTION)}
    return {
        "id": _rule_id(rule.id),
        "name": _rule_id(rule.id),
        "shortDescription": about,
        "fullDescription": about,
        "help": {"text": _plain_text(prose(rule.help) or rule.id, _LONGEST_HELP)},
        "defaultConfiguration": {"level": rule.severity},
    }


def _rule_id(rule: str) -> str:
    if len(rule) <= _LONGEST_RULE_ID:
        return rule
    digest = sha256(encode(rule)).hexdigest()[:16]  # keeps two long ids apart
    return rule[: _LONGEST_RULE_ID - len(digest)] + digest


def _error_result(error: Diagnostic, fingerprint: str) -> Json:
    return _result(
        rule=INCOMPLETE,
        level="error",
        text=error_sentence(error),
        at=anchor(error.location),
        fingerprint=fingerprint,
    )


def _finding_result(finding: Finding) -> Json:
    at = anchor(finding.location, finding.source)
    result = _result(
        rule=finding.rule,
        level=shown_severity(finding),
        text=f"{finding.file} {finding.message}",
        at=at,
        fingerprint=finding.fingerprint,
    )
    if not finding.policy.built_in:
        result["relatedLocations"] = [_policy_line(finding.policy)]
        # GitHub shows a related location only if the message links to its id.
        result["message"]["text"] += _SEE_THE_RULE
    if at.line:
        place = _physical_location(anchor(finding.location))
        binary = {"id": 2, "physicalLocation": place, "message": _message(finding.file)}
        result.setdefault("relatedLocations", []).append(binary)
        result["message"]["text"] = result["message"]["text"].removesuffix(".") + _SEE_THE_BINARY
    result["properties"] = {
        "check": finding.check,
        "status": finding.status,
        "file": finding.file,
        "subject": finding.subject,
    }
    return result


def _result(*, rule: str, level: Severity, text: str, at: Anchor, fingerprint: str) -> Json:
    return {
        "ruleId": _rule_id(rule),
        "level": level,
        "message": _message(text),
        "locations": [{"physicalLocation": _physical_location(at)}],
        # GitHub reads only the first key; the specification asks for a versioned one.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint, "binaudit/v1": fingerprint},
    }


def _policy_line(origin: Origin) -> Json:
    place = _physical_location(Anchor(repository_path(origin.file), origin.line))
    return {"id": 1, "physicalLocation": place, "message": _message(origin.text)}


def _physical_location(at: Anchor) -> Json:
    uri = quote(encode(at.path), safe="/")
    region = {"startLine": at.line} if at.line else _START_OF_FILE
    return {"artifactLocation": {"uri": uri}, "region": region}


def _message(text: str) -> Json:
    return {"text": _plain_text(printable(text), _LONGEST_MESSAGE)}


def _plain_text(text: str, limit: int) -> str:
    if len(text) <= limit:
        escaped = _escape_markup(text)
        if len(escaped) <= limit:
            return escaped
    # Escaping at most doubles the length.
    return _escape_markup(text[: limit // 2 - len("...")] + "...")


def _escape_markup(text: str) -> str:
    """Braces are placeholders, and `[a](b)` is a link, even in plain text."""
    text = text.replace("{", "{{").replace("}", "}}")
    if "](" in text:
        return re.sub(r"[\[\]\\]", r"\\\g<0>", text)
    return text
