"""`binaudit inspect`."""

from typing import Annotated

import typer

from binaudit.cli import options
from binaudit.cli.console import mention, show, stop_on, style_for
from binaudit.cli.reading import ReadingOptions, with_reading_options


@with_reading_options
def inspect(
    *,
    paths: options.Paths,
    format: Annotated[str, options.format_option(["text", "json"])] = "text",
    quiet: Annotated[
        bool, typer.Option("-q", "--quiet", help="Show only the table of hardening features.")
    ] = False,
    verbose: options.Verbose = False,
    reading: ReadingOptions,
) -> None:
    """Show what each bundle needs, and the facts that rules see.

    \b
    Examples:
      binaudit inspect build/lib/libengine.so
      binaudit inspect -q dist/app.tar.gz
      binaudit inspect -f json dist/*.whl
    """
    from binaudit.commands.inspection import inspect_inputs
    from binaudit.engine.debug_inputs import unused_notices
    from binaudit.report.facts import facts_json, facts_text

    with reading.settings() as settings:
        found = inspect_inputs(paths, settings)
    if format == "json":
        show(facts_json(found))
    else:
        show(facts_text(found, style_for(verbose=verbose, quiet=quiet)))
    mention(unused_notices(found.unused_debug))
    stop_on(found.errors)
