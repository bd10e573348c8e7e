from typing import Annotated

import typer

from binaudit.cli import options
from binaudit.cli.console import show, stop_on, style_for
from binaudit.errors import UsageError


def tree(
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
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    max_depth: options.MaxDepth = None,
    max_members: options.MaxMembers = None,
    max_expanded: options.MaxExpanded = None,
) -> None:
    """Show what each file loads, from where, and why.

    Nothing is run, and this machine's libraries play no part. With -p, the options of that policy's first
    'resolves' check apply.

    \b
    Examples:
      binaudit tree dist/app.tar.gz
      binaudit tree plugin.whl --with core.whl
      binaudit tree stage/ --prefix /opt/app --library-path lib
    """
    from binaudit.commands.inspection import survey_trees
    from binaudit.engine.dependencies import loader_options
    from binaudit.policy.load import load
    from binaudit.report.facts import trees_text

    if prefix is not None and not prefix.startswith("/"):
        raise UsageError(f"--prefix {prefix}: give an absolute path")
    rules = load(policy or ["default"], options.parse_variables(var)).rules
    given = {"library_path": tuple(library_path or ()), "prefix": prefix}
    loader = loader_options(rules).model_copy(
        update={key: value for key, value in given.items() if value}
    )
    with options.run_settings(jobs, timeout, max_depth, max_members, max_expanded) as settings:
        trees, errors = survey_trees(paths, companions or [], loader, settings)
    show(trees_text(trees, style_for()))
    stop_on(errors)
