"""Options that several commands share."""

from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from binaudit.errors import UsageError, suggest


def _built_in_names() -> list[str]:
    from binaudit.policy.sources import built_ins  # only shell completion waits for it

    return list(built_ins())


def completer(choices: Callable[[], Sequence[str]]) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        return [choice for choice in choices() if choice.startswith(incomplete)]

    return complete


Paths = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Files, directories and archives.")
]
Policies = Annotated[
    list[str] | None,
    typer.Option(
        "-p",
        "--policy",
        metavar="X",
        help="A policy file or a built-in; repeatable.",
        autocompletion=completer(_built_in_names),
    ),
]
Variables = Annotated[
    list[str] | None,
    typer.Option("--var", metavar="NAME=VALUE", help="Set a variable; repeat it to give a list."),
]
Companions = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="PATH[:DIR]",
        help="A companion that supplies libraries and symbols, and is not judged.",
    ),
]
Verbose = Annotated[bool, typer.Option("-v", "--verbose", help="Show everything, unfolded.")]


def format_option(choices: Sequence[str]) -> typer.models.OptionInfo:
    def known(name: str) -> str:
        if name not in choices:
            raise typer.BadParameter(f"there is no format '{name}'; {suggest(name, choices)}")
        return name

    option: typer.models.OptionInfo = typer.Option(
        "-f",
        "--format",
        metavar="F",
        help=", ".join(choices) + ".",
        callback=known,
        autocompletion=completer(lambda: choices),
    )
    return option


def parse_variables(settings: list[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not name or not equals:
            raise UsageError(f"--var {setting}: write --var NAME=VALUE")
        values.setdefault(name, []).append(value)
    return values
