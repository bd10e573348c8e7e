"""`binaudit explain`."""

from typing import Annotated

import typer

from binaudit.cli.console import show
from binaudit.cli.options import completer


def _topics() -> list[str]:
    from binaudit.report.explain import topics

    return topics()


def explain(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME]",
            help="A check or a built-in policy.",
            autocompletion=completer(_topics),
        ),
    ] = None,
) -> None:
    """List or describe checks and built-in policies.

    \b
    Examples:
      binaudit explain
      binaudit explain resolves
      binaudit explain wheel
    """
    from binaudit.report.explain import explain

    show(explain(name))
