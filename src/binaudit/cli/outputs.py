"""Where the reports of `check` go."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from binaudit.cli.console import complain, show, write_file
from binaudit.errors import InputError, UsageError, cause
from binaudit.model.diagnostics import remark
from binaudit.model.results import Report
from binaudit.report.formats import renderer
from binaudit.report.terminal import Style


class Output(NamedTuple):
    format: str
    path: str | None  # None for standard output


def parse_outputs(format: str, output: str | None, reports: Sequence[str]) -> list[Output]:
    """The main one comes last, so that it can tell of another that could not be written."""
    outputs = []
    for report in reports:
        name, _, path = report.partition(":")
        if not path:
            raise UsageError(
                f"--report {report}: write --report FORMAT:FILE, as in sarif:binaudit.sarif"
            )
        renderer(name)
        outputs.append(Output(name, None if path == "-" else path))
    if output == "":
        raise UsageError("--output: the file name is empty")
    return [*outputs, Output(format, None if output == "-" else output)]


def protect_inputs(destinations: Sequence[str], inputs: Iterable[str]) -> None:
    """Refuses a destination that is an input, or could be one: a binary or archive found in a directory."""
    from binaudit.inputs.sniff import HEAD, Format, sniff

    regular = [path for path in destinations if os.path.isfile(path) or not os.path.exists(path)]
    if len({os.path.realpath(path) for path in regular}) < len(regular):
        raise UsageError("two reports would be written to one file; give each its own")
    existing = [path for path in regular if os.path.exists(path)]
    sources = [source for source in inputs if os.path.exists(source)] if existing else []
    for path in existing:
        try:
            with open(path, "rb") as stream:
                is_binary = sniff(stream.read(HEAD), path) is not Format.OTHER
        except InputError:
            is_binary = True
        except OSError:
            is_binary = False
        if is_binary or any(os.path.samefile(path, source) for source in sources):
            raise UsageError(
                f"refusing to write over {path}, which is an input, a binary or an archive"
            )


def with_error(report: Report, path: str, message: str) -> Report:
    complain(f"{path}: {message}")
    return replace(report, errors=(*report.errors, remark(path, message)))


def deliver(report: Report, outputs: Sequence[Output], style: Style) -> Report:
    """Returns the report with an error for each output that could not be written."""
    from binaudit.report.text import render_text
    from binaudit.report.wording import verdict_line

    for format, path in outputs:
        own_style = style if path is None else replace(style, colour=False)
        text = render_text(report, own_style) if format == "text" else renderer(format)(report)
        if format == "sarif" and '"omittedResults": 0' not in text:
            complain(
                "the SARIF report was cut to stay within GitHub's limits; the JSON report has every finding"
            )
        try:
            show(text) if path is None else write_file(path, text)
        except (OSError, InputError) as error:
            report = with_error(
                report, path or "standard output", f"the report was not written: {cause(error)}"
            )
    if outputs[-1].path is not None and style.verbosity >= 0:
        complain(verdict_line(report))
    return report
