"""The commands that cure findings, as a POSIX shell script."""

from pathlib import Path

from binaudit.model.findings import CLEAR_EXECSTACK
from binaudit.model.results import Report
from binaudit.names.shell import shell_line
from binaudit.report.escape import printable
from binaudit.report.formats import Rendering
from binaudit.report.summary import told_once
from binaudit.report.terminal import Style

_HEAD = """\
#!/bin/sh
# Written by binaudit. Read it, run it in the directory where binaudit ran, and check again.
set -eu
"""
_CLEAR_EXECSTACK = Path(__file__).parent / "templates/clear_execstack.sh"


def render(report: Report, style: Style) -> Rendering:
    lines = [_HEAD]
    commands = report.script.commands
    if any(command[:2] == CLEAR_EXECSTACK for command in commands):
        lines.append(_CLEAR_EXECSTACK.read_text())
    for command in commands:
        is_stack = command[:2] == CLEAR_EXECSTACK
        lines.append(shell_line(("clear_execstack", *command[2:]) if is_stack else command))
    comments = []
    for one in sorted(told_once(report), key=lambda finding: not finding.fix):
        if one.active:
            state = "Mends" if one.fix else "No command for"
            comments.append(f"{state} {one.file}: {one.message} [{one.rule}]")
    comments += [f"Not checked: {error.file}: {error.message}" for error in report.errors]
    comments += [f"Note: {remark}" for remark in report.script.remarks]
    lines += [f"# {printable(comment)}" for comment in comments]
    return Rendering(text="\n".join(lines) + "\n")
