"""`binaudit init`."""

from typing import Annotated

import typer

from binaudit.cli import options
from binaudit.cli.console import mention, save, show, stop_on
from binaudit.cli.reading import ReadingOptions, with_reading_options
from binaudit.errors import UsageError
from binaudit.report.escape import without_ci_commands


@with_reading_options
def init(
    *,
    paths: options.Paths,
    exports: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Write each library's exports there, and pin them."),
    ] = None,
    reading: ReadingOptions,
) -> None:
    """Print a policy that this known-good build passes.

    It pins the native files, their dependencies, search paths, version ceilings, GPU coverage,
    hardening, machines and SONAMEs, and says what it left open. What the default policy finds in
    the build becomes variables and waivers marked REVIEW. Save it in the working directory, where
    its paths start.

    \b
    Examples:
      binaudit init dist/*.whl > binaudit.yaml
      binaudit init dist/ --exports abi > binaudit.yaml
    """
    from binaudit.commands.init.command import first_policy
    from binaudit.commands.inspection import inspect_inputs
    from binaudit.engine.debug_inputs import unused_notices

    if exports is not None and not (exports and exports.isprintable()):
        raise UsageError(f"--exports: a policy cannot name the directory '{exports}'")
    with reading.settings() as settings:
        found = inspect_inputs(paths, settings)
        policy = None if found.errors else first_policy(paths, found, settings, exports_in=exports)
    mention(unused_notices(found.unused_debug))
    stop_on(found.errors)
    assert policy is not None
    for path, text in policy.export_lists.items():
        save(path, text)
    show(without_ci_commands(policy.text))
