"""`binaudit init`."""

from binaudit.cli import options
from binaudit.cli.console import mention, show, stop_on
from binaudit.cli.reading import ReadingOptions, with_reading_options


@with_reading_options
def init(
    *,
    paths: options.Paths,
    reading: ReadingOptions,
) -> None:
    """Print a policy that this known-good build passes.

    It pins dependencies, search paths, version ceilings, device targets and hardening. What the
    default policy finds in the build becomes waivers marked REVIEW.

    \b
    Example:
      binaudit init dist/*.whl > binaudit.yaml
    """
    from binaudit.commands.init import first_policy
    from binaudit.commands.inspection import inspect_inputs
    from binaudit.engine.debug_inputs import unused_notices

    with reading.settings() as settings:
        found = inspect_inputs(paths, settings)
        text = "" if found.errors else first_policy(paths, found, settings)
    mention(unused_notices(found.unused_debug))
    stop_on(found.errors)
    show(text)
