"""`binaudit snapshot`."""

from typing import Annotated

import typer

from binaudit.cli import options
from binaudit.cli.console import mention, save, show, stop_on
from binaudit.cli.reading import ReadingOptions, with_reading_options
from binaudit.report.escape import without_ci_commands


@with_reading_options
def snapshot(
    *,
    paths: options.Paths,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="Write it there.")
    ] = "-",
    reading: ReadingOptions,
) -> None:
    """Print a release's interface, which --against and diff take in its place.

    \b
    Examples:
      binaudit snapshot build/install -o abi.json
      binaudit check -p abi build/install --against abi.json
    """
    from binaudit.cli.outputs import protect_inputs
    from binaudit.commands.snapshot import take_snapshot

    protect_inputs(destinations=[output], inputs=paths)
    with reading.settings() as settings:
        taken = take_snapshot(paths, settings)
    mention(taken.notices)
    stop_on(taken.errors)
    text = without_ci_commands(taken.text)
    if output == "-":
        show(text)
    else:
        save(output, text)
