from binaudit.cli import options
from binaudit.cli.console import show, stop_on


def init(
    paths: options.Paths,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    max_depth: options.MaxDepth = None,
    max_members: options.MaxMembers = None,
    max_expanded: options.MaxExpanded = None,
) -> None:
    """Print a policy that this known-good build passes.

    It pins dependencies, search paths, version ceilings, device targets and hardening. What the default policy
    finds in the build becomes waivers marked REVIEW.

    \b
    Example:
      binaudit init dist/*.whl > binaudit.yaml
    """
    from binaudit.commands.init import first_policy
    from binaudit.commands.inspection import survey

    with options.run_settings(jobs, timeout, max_depth, max_members, max_expanded) as settings:
        found = survey(paths, settings)
        text = "" if found.errors else first_policy(paths, found, settings)
    stop_on(found.errors)
    show(text)
