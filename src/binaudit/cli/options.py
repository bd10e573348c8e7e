"""Options that several commands share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from binaudit.cli.console import progress_bar
from binaudit.errors import UsageError, suggest
from binaudit.model.units import parse_size

if TYPE_CHECKING:
    from binaudit.engine.session import Settings


def _built_in_names() -> list[str]:
    from binaudit.policy.sources import built_in_names

    return built_in_names()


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
        metavar="PATH",
        help="A companion that supplies libraries and symbols, and is not judged.",
    ),
]
Verbose = Annotated[bool, typer.Option("-v", "--verbose", help="Show everything, unfolded.")]
Jobs = Annotated[
    int | None,
    typer.Option("-j", "--jobs", min=1, metavar="N", help="Workers. Default: one a processor."),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        min=0.001,
        max=1e9,
        metavar="SECONDS",
        help="The time for one file. Default: 60, and 1 more for each 4 MiB.",
    ),
]
MaxDepth = Annotated[
    int | None,
    typer.Option(min=1, max=64, metavar="N", help="How deep archives may nest. Default: 8."),
]
MaxMembers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Members in one archive. Default: 500000.")
]
MaxExpanded = Annotated[
    str | None, typer.Option(metavar="SIZE", help="Expanded size of one archive. Default: 32GiB.")
]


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


@contextmanager
def run_settings(
    jobs: int | None,
    timeout: float | None,
    max_depth: int | None,
    max_members: int | None,
    max_expanded: str | None,
    *,
    quiet: bool = False,
) -> Iterator["Settings"]:
    from binaudit.engine.session import Settings
    from binaudit.inputs.model import Limits

    try:
        size = Limits.expanded_size if max_expanded is None else parse_size(max_expanded)
    except ValueError as error:
        raise UsageError(f"--max-expanded: {error}") from None
    with progress_bar(not quiet) as progress:
        yield Settings(
            jobs,
            timeout,
            Limits(max_depth or Limits.depth, max_members or Limits.members, size),
            progress,
        )
