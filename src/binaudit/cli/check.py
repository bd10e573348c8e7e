"""`binaudit check`."""

from typing import Annotated, Literal

import typer

from binaudit.cli import options
from binaudit.cli.console import style_for
from binaudit.cli.reading import ReadingOptions, with_reading_options
from binaudit.report.formats import FORMATS


@with_reading_options
def check(
    *,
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
    fail_on: Annotated[
        Literal["error", "warning", "note"], typer.Option(help="The lowest severity that fails.")
    ] = "error",
    partial: Annotated[
        bool, typer.Option("--partial", help="The inputs are only part of a build.")
    ] = False,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="A path that does not exist is no error.")
    ] = False,
    companions: options.Companions = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD", help="The last release, or its snapshot; repeatable."),
    ] = None,
    copy_from: Annotated[
        list[str] | None,
        typer.Option(
            "--from", metavar="DIR", help="Where -f sh may copy libraries from; repeatable."
        ),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="Accept the findings recorded there.")
    ] = None,
    write_baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="Record today's findings and exit 0.")
    ] = None,
    quiet: Annotated[
        bool, typer.Option("-q", "--quiet", help="Show only what blocks, and the verdict.")
    ] = False,
    verbose: options.Verbose = False,
    reading: ReadingOptions,
) -> None:
    """Judge files, directories and archives against a policy.

    Without -p, the policy is the nearest binaudit.yaml up to the repository's root, else the
    built-in 'default'.

    \b
    Examples:
      binaudit check build/lib/*.so
      binaudit check -p default -p cuda dist/
      binaudit check -p binaudit.yaml --var arch=sm_90 --report sarif:binaudit.sarif
      binaudit check -p abi build/ --against last-release.tar.gz
      binaudit check build/ --write-baseline binaudit-baseline.json

    Exit codes: 0 passed, 1 a finding fails, 2 bad usage or policy, 3 something could not be
    checked.
    """
    from binaudit.cli.outputs import (
        deliver,
        excuse_foreign_build,
        parse_outputs,
        protect_inputs,
        record_baseline,
    )
    from binaudit.policy.load import load

    outputs = parse_outputs(format=format, output=output, reports=report or [])
    loaded = load(policy or [], options.parse_variables(var), compares=bool(against))

    inputs = [*(paths or []), *(companions or []), *(reading.debug or []), *map(str, loaded.files)]
    inputs += against or []
    report_files = [one.path for one in outputs if one.path is not None]
    new_baseline = [write_baseline] if write_baseline else []
    protect_inputs(destinations=report_files + new_baseline, inputs=inputs)
    if baseline:  # a new baseline may replace it, but a report may not
        protect_inputs(destinations=report_files, inputs=[baseline])

    # A mistake in the options or the policy is reported without the wait for LIEF.
    from binaudit.engine.audit import run_audit
    from binaudit.engine.request import Request
    from binaudit.suppress.baseline import read_baseline

    with reading.settings(quiet=quiet) as settings:
        request = Request(
            paths=paths or [],
            companions=companions or [],
            against=against or [],
            copy_from=copy_from or [],
            fail_on=fail_on,
            partial=partial,
            allow_missing=allow_missing,
            baseline=None if baseline is None else read_baseline(baseline),
            accept_all=write_baseline is not None,
            settings=settings,
        )
        result, stamps = run_audit(loaded, request)
    if any(one.format == "html" for one in outputs):
        from binaudit.commands.graph import with_graph  # it brings the loader and the GPU tables

        result = with_graph(result, loaded, request, stamps)
    if allow_missing:
        result = excuse_foreign_build(result)
    if write_baseline is not None:
        result = record_baseline(result, write_baseline)
    result = deliver(result, outputs, style_for(verbose=verbose, quiet=quiet))
    raise typer.Exit(result.exit_code)
