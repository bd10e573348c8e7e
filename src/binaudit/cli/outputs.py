"""Where the reports and the baseline of `check` go."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from binaudit.cli.console import complain, show, write_file
from binaudit.errors import InputError, UsageError, cause
from binaudit.inputs.identify import may_be_an_input
from binaudit.model.diagnostics import Code, Diagnostic, notices_among
from binaudit.model.location import Location
from binaudit.model.results import Report
from binaudit.model.units import plural
from binaudit.report.formats import Renderer, renderer
from binaudit.report.summary import verdict_line
from binaudit.report.terminal import Style
from binaudit.suppress.baseline import baseline_text


@dataclass(frozen=True, kw_only=True)
class Output:
    format: str
    render: Renderer
    path: str | None  # None for standard output


def parse_outputs(*, format: str, output: str | None, reports: Sequence[str]) -> list[Output]:
    """The main one comes last, so that it can tell of another that could not be written."""
    outputs = [_parse_report_option(report) for report in reports]
    if output == "":
        raise UsageError("--output: the file name is empty")
    return [*outputs, _output(format, output)]


def _parse_report_option(value: str) -> Output:
    format, _, path = value.partition(":")
    if not path:
        raise UsageError(
            f"--report {value}: write --report FORMAT:FILE, as in sarif:binaudit.sarif"
        )
    return _output(format, path)


def _output(format: str, path: str | None) -> Output:
    return Output(format=format, render=renderer(format), path=None if path == "-" else path)


def protect_inputs(*, destinations: Sequence[str], inputs: Iterable[str]) -> None:
    """Refuses a destination that is an input, or could be one as a binary or an archive."""
    files = [path for path in destinations if os.path.isfile(path) or not os.path.exists(path)]
    if len({os.path.realpath(path) for path in files}) < len(files):
        raise UsageError("two reports would be written to one file; give each its own")
    existing = [path for path in files if os.path.exists(path)]
    if not existing:
        return
    sources = [source for source in inputs if os.path.exists(source)]
    for path in existing:
        is_input = any(os.path.samefile(path, source) for source in sources)
        if is_input or may_be_an_input(path):
            raise UsageError(
                f"refusing to write over {path}, which is an input, a binary or an archive"
            )


def _not_written(report: Report, path: str, problem: str) -> Report:
    """Tells the user at once, and returns the report with this error added."""
    complain(f"{path}: {problem}")
    error = Diagnostic(code=Code.NOT_WRITTEN, location=Location(path), problem=problem)
    return replace(report, errors=(*report.errors, error))


def deliver(report: Report, outputs: Sequence[Output], style: Style) -> Report:
    """Returns the report with an error for each output that could not be written."""
    for output in outputs:
        try:
            _deliver_one(report, output, style)
        except (OSError, InputError) as error:
            problem = f"the report was not written: {cause(error)}"
            report = _not_written(report, output.path or "standard output", problem)
    main_output = outputs[-1]
    if main_output.path is not None and not style.quiet:
        complain(verdict_line(report))
    return report


def _deliver_one(report: Report, output: Output, style: Style) -> None:
    if output.path is not None:
        style = replace(style, colour=False)
    rendering = output.render(report, style)
    if rendering.warning:
        complain(rendering.warning)
    if output.path is None:
        show(rendering.text)
    else:
        write_file(output.path, rendering.text)


def record_baseline(report: Report, path: str) -> Report:
    """Returns the report, with one more error if the baseline could not be written."""
    if not report.complete or not report.files:
        problem = "the baseline was not written, since the run did not check everything"
        return _not_written(report, path, problem)
    try:
        write_file(path, baseline_text(report.findings))
    except OSError as error:
        return _not_written(report, path, f"the baseline was not written: {cause(error)}")
    count = sum(finding.status == "baselined" for finding in report.findings)
    recorded = plural(count, "finding")
    complain(f"recorded {recorded} in {path}; pass --baseline {path} to accept them")
    return report


def excuse_foreign_build(report: Report) -> Report:
    """For `--allow-missing`. What macOS or Windows builds is not ELF, so it counts as no build."""
    if sys.platform == "linux":
        return report
    errors = []
    notices = list(report.notices)
    for error in report.errors:
        if error.code in (Code.NO_ELF_FILE, Code.NOT_NATIVE):
            notices.append(replace(error, code=Code.NOT_BUILT, hint=""))
        else:
            errors.append(error)
    return replace(report, errors=tuple(errors), notices=notices_among(notices))
