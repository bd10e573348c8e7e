"""`binaudit tree`."""

from typing import Annotated

import typer

from binaudit.cli import options
from binaudit.cli.console import mention, show, stop_on, style_for
from binaudit.cli.reading import ReadingOptions, with_reading_options
from binaudit.errors import UsageError


@with_reading_options
def tree(
    *,
    paths: options.Paths,
    policy: options.Policies = None,
    var: options.Variables = None,
    companions: options.Companions = None,
    library_path: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="The launcher's library path, from the bundle's root."),
    ] = None,
    prefix: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where the bundle's root is installed.")
    ] = None,
    reading: ReadingOptions,
) -> None:
    """Show what each file loads, from where, and why.

    Nothing is run, and this machine's libraries play no part. With -p, the options of that
    policy's first 'resolves' check apply.

    \b
    Examples:
      binaudit tree dist/app.tar.gz
      binaudit tree plugin.whl --with core.whl
      binaudit tree stage/ --prefix /opt/app --library-path lib
    """
    from binaudit.commands.dependencies import loader_options
    from binaudit.commands.tree import load_trees
    from binaudit.policy.load import load
    from binaudit.report.trees import trees_text

    if prefix is not None and not prefix.startswith("/"):
        raise UsageError(f"--prefix {prefix}: give an absolute path")
    rules = load(policy or ["default"], options.parse_variables(var)).rules
    loader = loader_options(rules)
    if library_path:
        loader = loader.model_copy(update={"library_path": tuple(library_path)})
    if prefix:
        loader = loader.model_copy(update={"prefix": prefix})
    with reading.settings() as settings:
        trees, errors, notices = load_trees(paths, companions or [], loader, settings)
    show(trees_text(trees, style_for()))
    mention(notices)
    stop_on(errors)
