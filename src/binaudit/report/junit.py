"""JUnit XML: one test case for each rule and file, passes included."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from binaudit.model.findings import Finding
from binaudit.model.results import Report, RuleResult
from binaudit.policy.models import INCOMPLETE
from binaudit.report.ci import error_sentence, rule_line, sentence
from binaudit.report.escape import printable, prose
from binaudit.report.formats import Rendering
from binaudit.report.summary import RuleState, by_location, by_rule, level_of, state_of
from binaudit.report.terminal import Style

_OUTCOME_TAGS = {RuleState.FAIL: "failure", RuleState.UNKNOWN: "error"}
# Each count that a suite states, and the elements that it counts.
_COUNTS = {
    "tests": "testcase",
    "failures": "*/failure",
    "errors": "*/error",
    "skipped": "*/skipped",
}


def render(report: Report, style: Style) -> Rendering:
    root = Element("testsuites", name="binaudit")
    suite = SubElement(root, "testsuite", name="binaudit")
    grouped = by_rule(report.findings)
    for rule in report.rules:
        suite.extend(list(_rule_cases(rule, grouped[rule.id], report, style)))
    suite.extend(list(_error_cases(report)))
    for attribute, query in _COUNTS.items():
        count = str(len(suite.findall(query)))
        root.set(attribute, count)
        suite.set(attribute, count)
    ElementTree.indent(root)
    body: bytes = ElementTree.tostring(root, "us-ascii")
    return Rendering(text=f'<?xml version="1.0" encoding="UTF-8"?>\n{body.decode()}\n')


def _rule_cases(
    rule: RuleResult, findings: list[Finding], report: Report, style: Style
) -> Iterator[Element]:
    if rule.skipped:
        case = _case(rule.id, "(no file)")
        _add_outcome(case, "skipped", ["the rule applied to no file"])
        yield case
    for location, found in by_location(rule, findings).items():
        case = _case(rule.id, str(location))
        state = state_of(found, report)
        if state in _OUTCOME_TAGS:
            _add_outcome(case, _OUTCOME_TAGS[state], _describe(rule, found, report, style))
        elif found:
            SubElement(case, "system-out").text = "\n".join(_describe(rule, found, report, style))
        yield case


def _error_cases(report: Report) -> Iterator[Element]:
    lines_by_file = defaultdict(list)
    for error in report.errors:
        lines_by_file[error.file].append(printable(error_sentence(error)))
    for file, lines in lines_by_file.items():
        case = _case(INCOMPLETE, file)
        _add_outcome(case, "error", lines)
        yield case


def _case(rule: str, path: str) -> Element:
    # Jenkins splits the class name at its last dot, so the path goes in the test's name.
    return Element("testcase", classname=printable(rule), name=printable(path), time="0")


def _add_outcome(case: Element, tag: str, lines: list[str]) -> None:
    # Jenkins shows the attribute, and GitLab the text.
    SubElement(case, tag, message=lines[0]).text = "\n".join(lines)


def _describe(rule: RuleResult, findings: list[Finding], report: Report, style: Style) -> list[str]:
    blocking_first = sorted(findings, key=report.blocks, reverse=True)
    lines = [printable(f"{level_of(one)}: {sentence(one, style)}") for one in blocking_first]
    lines.append(rule_line(blocking_first[0].policy))
    lines.append(f"why: {prose(rule.description)}")
    lines.extend(dict.fromkeys(f"help: {prose(finding.help)}" for finding in blocking_first))
    return lines
