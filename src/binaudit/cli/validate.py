"""`binaudit validate`."""

from typing import Annotated

import typer

from binaudit.cli import options
from binaudit.cli.console import USAGE, complain, show, warn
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
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 2 on a pattern that can hardly match.")
    ] = False,
) -> None:
    """Check policies without a build.

    Each is checked on its own. A variable that has no default need not be given.

    \b
    Examples:
      binaudit validate
      binaudit validate --strict gates/*.yaml
    """
    variables = options.parse_variables(var)
    names = [*(policies or []), *(policy or [])]
    # With no name, the nearest policy is loaded.
    selections = [[name] for name in names] or [[]]
    results = [_validate_one(selection, variables, strict=strict) for selection in selections]
    if not all(results):
        raise typer.Exit(USAGE)


def _validate_one(names: list[str], variables: dict[str, list[str]], *, strict: bool) -> bool:
    """Says whether the policy is valid, to the user and to the caller."""
    from binaudit.policy.load import load

    try:
        loaded = load(names, variables, need_values=False)
    except UsageError as error:
        complain(error)
        return False
    for warning in loaded.warnings:
        warn(warning)
    if strict and loaded.warnings:
        return False
    counts = plural(loaded.rule_count, "rule")
    if loaded.warnings:
        counts += ", " + plural(len(loaded.warnings), "warning")
    show(f"{printable(loaded.names[0])}: valid, {counts}\n")
    return True
