"""`binaudit validate`."""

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
    variables = options.parse_variables(var)
    names = [*(policies or []), *(policy or [])]
    # With no name, the nearest policy is loaded.
    selections = [[name] for name in names] or [[]]
    results = [_validate_one(selection, variables) for selection in selections]
    if not all(results):
        raise typer.Exit(USAGE)


def _validate_one(names: list[str], variables: dict[str, list[str]]) -> bool:
    """Says whether the policy is valid, to the user and to the caller."""
    from binaudit.policy.load import load

    try:
        loaded = load(names, variables, need_values=False)
    except UsageError as error:
        complain(error)
        return False
    show(f"{printable(loaded.names[0])}: valid, {plural(loaded.rule_count, 'rule')}\n")
    return True
