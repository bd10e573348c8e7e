"""SARIF 2.1.0, within what GitHub code scanning accepts.

Only active findings become results, since GitHub shows a suppressed one as an open alert. A
result's location is its line of source, or else the start of the file on disk: GitHub requires a
line, even in a binary.
"""

import re
import zlib
from hashlib import sha256
from itertools import islice
from typing import Any
from urllib.parse import quote

from binaudit.model.findings import Origin, Severity
from binaudit.model.results import Report, RuleResult
from binaudit.names.encoding import encode
from binaudit.policy.models import INCOMPLETE
from binaudit.report.ci import Alert, Anchor, alerts, anchor, repository_path
from binaudit.report.escape import json_text, printable, prose
from binaudit.report.formats import Rendering
from binaudit.report.summary import worst_first
from binaudit.report.terminal import IN_FULL, Style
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
    total = len(report.errors) + len(worst_first(report))
    kept = list(islice(alerts(report, IN_FULL), MOST_RESULTS))
    while True:
        run = _run(report, kept, total)
        text = json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})
        if _fits(text):
            return Rendering(text=text, warning=_CUT_WARNING if len(kept) < total else "")
        kept = kept[: len(kept) // 2]


def _fits(text: str) -> bool:
    return len(text) <= LARGEST_GZIPPED or len(zlib.compress(text.encode())) <= LARGEST_GZIPPED


def _run(report: Report, kept: list[Alert], total: int) -> Json:
    rules = [_rule(rule) for rule in report.rules]
    if report.errors:
        rules.append(_rule(_INCOMPLETE_RULE))
    invocation = {
        "executionSuccessful": True,
        "exitCode": report.exit_code,
        "toolExecutionNotifications": _notifications(report, kept, total),
    }
    return {
        "tool": {"driver": {"name": "binaudit", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "properties": {
            "verdict": report.verdict,
            "complete": report.complete,
            "omittedResults": total - len(kept),
        },
        "results": list(map(_result, kept)),
    }


def _notifications(report: Report, kept: list[Alert], total: int) -> list[Json]:
    # The level `error` would mark the whole run as broken, and GitHub would drop its results.
    notifications = [_notification("warning", alert.text) for alert in kept if not alert.finding]
    for notice in report.notices[:_MOST_NOTICES]:
        notifications.append(_notification("note", f"{notice.file}: {notice.message}"))
    if len(kept) < total:
        text = (
            f"Cut to the {len(kept)} most severe of {total} results, "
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


def _result(alert: Alert) -> Json:
    finding, fingerprint = alert.finding, alert.fingerprint
    result: Json = {
        "ruleId": _rule_id(alert.rule),
        "level": alert.severity,
        "message": _message(alert.text),
        "locations": [{"physicalLocation": _physical_location(alert.at)}],
        # GitHub reads only the first key; the specification asks for a versioned one.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint, "binaudit/v1": fingerprint},
    }
    if finding is None:
        return result
    if not finding.policy.built_in:
        result["relatedLocations"] = [_policy_line(finding.policy)]
        # GitHub shows a related location only if the message links to its id.
        result["message"]["text"] += _SEE_THE_RULE
    if alert.at.line:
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
