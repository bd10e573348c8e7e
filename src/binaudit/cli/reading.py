"""The options of every command that reads binaries: debug files, workers, time and limits."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from binaudit.cli.console import progress_bar
from binaudit.errors import UsageError
from binaudit.model.units import parse_size

if TYPE_CHECKING:
    from binaudit.engine.request import Settings


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    debug: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="A debug file or unstripped twin, or a directory or package of them; repeatable.",
        ),
    ] = None
    jobs: Annotated[
        int | None,
        typer.Option("-j", "--jobs", min=1, metavar="N", help="Workers. Default: one a processor."),
    ] = None
    timeout: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            max=1e9,
            metavar="SECONDS",
            help="Processor time for one file. Default: 60, and 1 more for each 4 MiB.",
        ),
    ] = None
    max_depth: Annotated[
        int | None,
        typer.Option(min=1, max=64, metavar="N", help="How deep archives may nest. Default: 8."),
    ] = None
    max_members: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Members in one archive. Default: 500000."),
    ] = None
    max_expanded: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Expanded size of one archive. Default: 32GiB."),
    ] = None

    @contextmanager
    def settings(self, *, quiet: bool = False) -> Iterator["Settings"]:
        """The progress bar lasts as long as the context."""
        # These bring LIEF, which `--help` must not wait for.
        from binaudit.engine.request import Settings
        from binaudit.inputs.model import Limits

        default = Limits()
        limits = Limits(
            depth=self.max_depth or default.depth,
            members=self.max_members or default.members,
            expanded_size=self._expanded_size(default.expanded_size),
        )
        with progress_bar(wanted=not quiet) as progress:
            yield Settings(
                jobs=self.jobs,
                timeout=self.timeout,
                debug=self.debug or [],
                limits=limits,
                progress=progress,
            )

    def _expanded_size(self, default: int) -> int:
        if self.max_expanded is None:
            return default
        try:
            return parse_size(self.max_expanded)
        except ValueError as error:
            raise UsageError(f"--max-expanded: {error}") from None


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options, gathered in its parameter `reading`.

    Typer makes one option of each parameter in a function's signature, and cannot share a group.
    """
    shared = inspect.signature(ReadingOptions).parameters
    own = dict(inspect.signature(command).parameters)
    del own["reading"]

    @functools.wraps(command)
    def gather(**arguments: Any) -> None:
        values = {name: arguments.pop(name) for name in shared}
        command(reading=ReadingOptions(**values), **arguments)

    signature = inspect.Signature([*own.values(), *shared.values()])
    gather.__signature__ = signature  # type: ignore[attr-defined]
    return gather
