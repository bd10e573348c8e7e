"""The list of commands, and the one place where a failure becomes a message and an exit code.

Each command imports what it runs inside its function, so that `--help` waits for neither pydantic
nor LIEF, and `validate` not for LIEF.
"""

from typing import Annotated

import typer

from binaudit.cli import check, diff, explain, init, inspect, schema, snapshot, tree, validate
from binaudit.cli.console import INCOMPLETE, USAGE, complain, show
from binaudit.errors import UsageError, cause, require_working_directory
from binaudit.version import __version__

app = typer.Typer(
    name="binaudit",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

for command in (
    check.check,
    inspect.inspect,
    tree.tree,
    init.init,
    diff.diff,
    snapshot.snapshot,
    validate.validate,
    explain.explain,
    schema.schema,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"binaudit {__version__}\n")
        raise typer.Exit


@app.callback()
def _binaudit(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """The policy gate for native builds. It never passes what it did not check.

    \b
    Examples:
      binaudit check build/lib/*.so          judge them by binaudit.yaml, or the default policy
      binaudit check dist/                   will these packages load where they promise to?
      binaudit init build/ > binaudit.yaml   learn a policy from a good build

    \b
    Exit codes:
      0 all was checked and nothing fails    2 bad usage or bad policy
      1 a finding fails                      3 something could not be checked
    """


def _status_of(exit: SystemExit) -> int:
    if isinstance(exit.code, int):
        return exit.code
    return INCOMPLETE if exit.code else 0


def run(arguments: list[str]) -> int:
    try:
        require_working_directory()
        app(arguments, prog_name="binaudit")
    except SystemExit as exit:
        return _status_of(exit)
    except UsageError as error:
        complain(error)
        return USAGE
    except Exception as error:
        complain(cause(error))
        return INCOMPLETE
    return 0
