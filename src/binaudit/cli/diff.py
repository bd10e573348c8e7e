"""`binaudit diff`."""

from typing import Annotated, Literal

import typer

from binaudit.cli import options
from binaudit.cli.console import mention, show, stop_on, style_for
from binaudit.cli.reading import ReadingOptions, with_reading_options


@with_reading_options
def diff(
    *,
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A file, directory, archive or snapshot.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its successor.")],
    format: Annotated[str, options.format_option(["text", "json", "markdown"])] = "text",
    fail_on: Annotated[
        Literal["high", "medium", "low"] | None,
        typer.Option(metavar="RISK", help="Exit 1 at this risk or above: high, medium or low."),
    ] = None,
    verbose: options.Verbose = False,
    reading: ReadingOptions,
) -> None:
    """Show what changed between two builds, beginning with what users will notice.

    \b
    Examples:
      binaudit diff app-1.0.tar.gz app-1.1.tar.gz
      binaudit diff old.whl new.whl --fail-on high
      binaudit diff old/ new/ -f markdown >> "$GITHUB_STEP_SUMMARY"
    """
    from binaudit.commands.diff import compare
    from binaudit.commands.diff.snapshots import inspect_both
    from binaudit.engine.debug_inputs import unused_notices
    from binaudit.report.changes import changes_json, changes_markdown, changes_text

    with reading.settings() as settings:
        before, after = inspect_both(old, new, settings)
    mention(unused_notices(before.unused_debug & after.unused_debug))
    stop_on([*before.errors, *after.errors])  # an unreadable file would look like a removed one
    type_errors = [*before.type_errors, *after.type_errors]
    if fail_on:
        stop_on(type_errors)  # a gate must not pass what it could not read
    mention(type_errors)
    comparison = compare(before, after)
    stop_on(comparison.errors)
    listed = "low" if verbose else fail_on or "high"
    if format == "json":
        show(changes_json(comparison))
    elif format == "markdown":
        show(changes_markdown(comparison, listed))
    else:
        show(changes_text(comparison, old, new, listed, style_for(verbose=verbose)))
    if fail_on and any(change.reaches(fail_on) for change in comparison.changes):
        raise typer.Exit(1)
    if fail_on:
        stop_on(comparison.doubts)
