"""JUnit XML: one test case for each rule and file, passes included."""

from xml.etree import ElementTree

from binaudit.model.findings import Finding
from binaudit.model.results import Report, RuleResult
from binaudit.policy.models import INCOMPLETE
from binaudit.report.escape import printable, prose
from binaudit.report.wording import by_rule_and_file, error_sentence, sentence, state_of


def render_junit(report: Report) -> str:
    suite = ElementTree.Element("testsuite", name="binaudit")
    grouped = by_rule_and_file(report)
    for rule in report.rules:
        if rule.skipped:
            _outcome(_case(suite, rule.id, "(no file)"), "skipped", ["the rule applied to no file"])
        for path in dict.fromkeys([*rule.files, *rule.bundles, *grouped[rule.id]]):
            _fill(_case(suite, rule.id, path), rule, grouped[rule.id].get(path, []), report)
    unchecked: dict[str, list[str]] = {}
    for error in report.errors:
        unchecked.setdefault(error.file, []).append(printable(error_sentence(error)))
    for path, lines in unchecked.items():
        _outcome(_case(suite, INCOMPLETE, path), "error", lines)
    root = ElementTree.Element("testsuites", name="binaudit")
    root.append(suite)
    for key, query in (
        ("tests", "testcase"),
        ("failures", "*/failure"),
        ("errors", "*/error"),
        ("skipped", "*/skipped"),
    ):
        for element in (root, suite):
            element.set(key, str(len(suite.findall(query))))
    ElementTree.indent(root)
    body: bytes = ElementTree.tostring(root, "us-ascii")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body.decode()}\n'


def _case(suite: ElementTree.Element, rule: str, path: str) -> ElementTree.Element:
    # Jenkins splits the class name at its last dot, so the path goes in the test's name.
    return ElementTree.SubElement(
        suite, "testcase", classname=printable(rule), name=printable(path), time="0"
    )


def _outcome(case: ElementTree.Element, tag: str, lines: list[str]) -> None:
    # Jenkins shows the attribute, and GitLab the text.
    ElementTree.SubElement(case, tag, message=lines[0]).text = "\n".join(lines)


def _fill(
    case: ElementTree.Element, rule: RuleResult, findings: list[Finding], report: Report
) -> None:
    if not findings:
        return
    findings = sorted(findings, key=lambda finding: not report.blocks(finding))
    lines = [
        printable(f"{f.severity if f.status == 'fail' else f.status}: {sentence(f)}")
        for f in findings
    ]
    origin = findings[0].policy
    lines += [f"rule: {printable(origin.file)}:{origin.line}", f"why: {prose(rule.description)}"]
    lines += dict.fromkeys(f"help: {prose(finding.help)}" for finding in findings)
    if tag := {"FAIL": "failure", "UNKNOWN": "error"}.get(state_of(findings, report)):
        _outcome(case, tag, lines)
    else:
        ElementTree.SubElement(case, "system-out").text = "\n".join(lines)
