from typing import Annotated

import typer

from binaudit.cli import options
from binaudit.cli.console import USAGE, complain, show
from binaudit.errors import UsageError
from binaudit.model.units import plural
from binaudit.report.escape import printable


def validate(
    policies: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[POLICY]...", help="Files or built-ins. Default: the nearest policy."
        ),
    ] = None,
    policy: options.Policies = None,
    var: options.Variables = None,
) -> None:
    """Check policies without a build.

    Each is checked on its own. A variable that has no default need not be given.

    \b
    Examples:
      binaudit validate
      binaudit validate gates/*.yaml
    """
    from binaudit.policy.load import load

    variables, valid = options.parse_variables(var), True
    for names in [[name] for name in (*(policies or ()), *(policy or ()))] or [[]]:
        try:
            loaded = load(names, variables, need_values=False)
        except UsageError as error:
            complain(error)
            valid = False
        else:
            show(f"{printable(loaded.names[0])}: valid, {plural(loaded.rule_count, 'rule')}\n")
    raise typer.Exit(0 if valid else USAGE)
