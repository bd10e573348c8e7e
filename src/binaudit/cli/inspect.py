from typing import Annotated

import typer

from binaudit.cli import options
from binaudit.cli.console import show, stop_on, style_for


def inspect(
    paths: options.Paths,
    format: Annotated[str, options.format_option(["text", "json"])] = "text",
    quiet: Annotated[
        bool, typer.Option("-q", "--quiet", help="Show only the table of hardening features.")
    ] = False,
    verbose: options.Verbose = False,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    max_depth: options.MaxDepth = None,
    max_members: options.MaxMembers = None,
    max_expanded: options.MaxExpanded = None,
) -> None:
    """Show the facts that rules see.

    \b
    Examples:
      binaudit inspect build/lib/libengine.so
      binaudit inspect -q dist/app.tar.gz
      binaudit inspect -f json dist/*.whl
    """
    from binaudit.commands.inspection import survey
    from binaudit.report.facts import facts_json, facts_text

    with options.run_settings(jobs, timeout, max_depth, max_members, max_expanded) as settings:
        found = survey(paths, settings)
    show(facts_json(found) if format == "json" else facts_text(found, style_for(verbose, quiet)))
    stop_on(found.errors)
