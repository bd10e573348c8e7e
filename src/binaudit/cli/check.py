from enum import StrEnum
from typing import Annotated

import typer

from binaudit.cli import options
from binaudit.cli.console import complain, style_for, write_file
from binaudit.cli.outputs import deliver, parse_outputs, protect_inputs, with_error
from binaudit.errors import cause
from binaudit.model.results import Report
from binaudit.model.units import plural
from binaudit.report.formats import FORMATS, ILLUSTRATED


class Level(StrEnum):
    error = "error"
    warning = "warning"
    note = "note"


def check(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Files, directories and archives. Default: the policy's targets.",
        ),
    ] = None,
    policy: options.Policies = None,
    var: options.Variables = None,
    format: Annotated[str, options.format_option(list(FORMATS))] = "text",
    output: Annotated[
        str | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write that format to FILE."),
    ] = None,
    report: Annotated[
        list[str] | None,
        typer.Option(metavar="F:FILE", help="Also write format F to FILE; repeatable."),
    ] = None,
    fail_on: Annotated[Level, typer.Option(help="The lowest severity that fails.")] = Level.error,
    partial: Annotated[
        bool, typer.Option("--partial", help="The inputs are only part of a build.")
    ] = False,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="A path that does not exist is no error.")
    ] = False,
    companions: options.Companions = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="Accept the findings recorded there.")
    ] = None,
    write_baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="Record today's findings and exit 0.")
    ] = None,
    jobs: options.Jobs = None,
    quiet: Annotated[
        bool, typer.Option("-q", "--quiet", help="Show only what blocks, and the verdict.")
    ] = False,
    verbose: options.Verbose = False,
    timeout: options.Timeout = None,
    max_depth: options.MaxDepth = None,
    max_members: options.MaxMembers = None,
    max_expanded: options.MaxExpanded = None,
) -> None:
    """Judge files, directories and archives against a policy.

    Without -p, the policy is the nearest binaudit.yaml up to the repository's root, else the built-in 'default'.

    \b
    Examples:
      binaudit check build/lib/*.so
      binaudit check -p wheel -p cuda dist/
      binaudit check -p binaudit.yaml --var arch=sm_90 --report sarif:binaudit.sarif
      binaudit check build/ --write-baseline binaudit-baseline.json

    Exit codes: 0 passed, 1 a finding fails, 2 bad usage or policy, 3 something could not be checked.
    """
    from binaudit.policy.load import load

    outputs = parse_outputs(format, output, report or [])
    loaded = load(policy or [], options.parse_variables(var))
    inputs = [*(paths or []), *(companions or []), *map(str, loaded.files)]
    files = [out.path for out in outputs if out.path is not None]
    protect_inputs([*files, *([write_baseline] if write_baseline else [])], inputs)
    protect_inputs(files, [baseline] if baseline else [])

    from binaudit.engine.audit import Request, run_audit  # only now is LIEF worth its import
    from binaudit.engine.baseline import read_baseline

    with options.run_settings(
        jobs, timeout, max_depth, max_members, max_expanded, quiet=quiet
    ) as settings:
        request = Request(
            paths or [],
            companions or [],
            fail_on.value,
            partial,
            allow_missing,
            baseline=None if baseline is None else read_baseline(baseline),
            accept_all=write_baseline is not None,
            illustrated=any(out.format in ILLUSTRATED for out in outputs),
            settings=settings,
        )
        result = run_audit(loaded, request)
    if write_baseline is not None:
        result = _record(result, write_baseline)
    raise typer.Exit(deliver(result, outputs, style_for(verbose, quiet)).exit_code)


def _record(report: Report, path: str) -> Report:
    from binaudit.engine.baseline import baseline_text

    if not report.complete or not report.files:
        return with_error(
            report, path, "the baseline was not written, since the run did not check everything"
        )
    try:
        write_file(path, baseline_text(report.findings))
    except OSError as error:
        return with_error(report, path, f"the baseline was not written: {cause(error)}")
    count = sum(finding.status == "baselined" for finding in report.findings)
    complain(
        f"recorded {plural(count, 'finding')} in {path}; pass --baseline {path} to accept them"
    )
    return report
