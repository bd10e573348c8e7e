"""The functions behind `import binaudit`."""

import os
from collections.abc import Iterable, Mapping

from binaudit.commands.graph import with_graph
from binaudit.commands.inspection import FileFacts as FileFacts
from binaudit.commands.inspection import Inspection, inspect_inputs
from binaudit.engine.audit import run_audit
from binaudit.engine.request import Request, Settings
from binaudit.errors import BinauditError as BinauditError
from binaudit.errors import InputError as InputError
from binaudit.errors import PolicyError as PolicyError
from binaudit.errors import UsageError as UsageError
from binaudit.errors import require_working_directory, suggest
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import SEVERITY_RANK, Severity
from binaudit.model.findings import Finding as Finding
from binaudit.model.findings import Origin as Origin
from binaudit.model.graph import CardSupport as CardSupport
from binaudit.model.graph import DeviceTarget as DeviceTarget
from binaudit.model.needs import Needs as Needs
from binaudit.model.results import JudgedFile as JudgedFile
from binaudit.model.results import Report as Report
from binaudit.model.results import RuleResult as RuleResult
from binaudit.policy.load import load
from binaudit.policy.loaded import Policy as Policy
from binaudit.report.formats import renderer
from binaudit.report.terminal import PLAIN
from binaudit.suppress.baseline import read_baseline

Remark = Diagnostic  # its public name

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


def _texts(paths: Paths) -> list[str]:
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    return [os.fspath(path) for path in paths]


def load_policy(*sources: StrPath, vars: Mapping[str, str | Iterable[str]] | None = None) -> Policy:
    """Policy files or built-in names; with none, the nearest binaudit.yaml or `default`.

    Raises UsageError.
    """
    require_working_directory()
    names = [_policy_name(source) for source in sources]
    variables = {name: _texts(values) for name, values in (vars or {}).items()}
    return load(names, variables)


def _policy_name(source: object) -> str:
    if isinstance(source, str):
        return source
    if isinstance(source, os.PathLike):
        return os.path.join(".", source)  # a path object is a file, even if named like a built-in
    raise UsageError(
        'give each policy as an argument of its own, as in load_policy("default", "cuda")'
    )


def _loaded(policy: Policy | StrPath | None) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if policy is None:
        return load_policy()
    return load_policy(policy)


def audit(
    paths: Paths | None = None,
    policy: Policy | StrPath | None = None,
    *,
    companions: Paths = (),
    against: Paths = (),
    copy_from: Paths = (),
    debug: Paths = (),
    baseline: StrPath | None = None,
    fail_on: Severity = "error",
    partial: bool = False,
    allow_missing: bool = False,
    jobs: int | None = None,
) -> Report:
    """What `binaudit check` does. With `paths=None`, the policy's targets are checked.

    An input that cannot be read is no exception: it is in `errors`, and the verdict is not `pass`.
    """
    if fail_on not in SEVERITY_RANK:
        raise UsageError(f"fail_on cannot be {fail_on!r}; {suggest(fail_on, SEVERITY_RANK)}")
    if jobs is not None and jobs < 1:
        raise UsageError("jobs must be 1 or more")
    names = [] if paths is None else _texts(paths)
    # A glob that matched nothing must not fall back to the targets.
    if paths is not None and not names:
        raise UsageError("nothing to check: the list of paths is empty")
    require_working_directory()
    loaded = load([], {}, compares=bool(_texts(against))) if policy is None else _loaded(policy)
    request = Request(
        paths=names,
        companions=_texts(companions),
        against=_texts(against),
        copy_from=_texts(copy_from),
        fail_on=fail_on,
        partial=partial,
        allow_missing=allow_missing,
        baseline=None if baseline is None else read_baseline(os.fspath(baseline)),
        settings=Settings(jobs=jobs, debug=_texts(debug)),
    )
    report, stamps = run_audit(loaded, request)
    return with_graph(report, loaded, request, stamps)


def inspect(paths: Paths, *, debug: Paths = ()) -> list[FileFacts]:
    """What `binaudit inspect` shows. Raises InputError if any input cannot be read."""
    return _inspection(paths, debug).files


def needs(paths: Paths) -> list[Needs]:
    """What `binaudit inspect` begins with. Raises InputError if any input cannot be read."""
    return _inspection(paths, debug=()).needs


def _inspection(paths: Paths, debug: Paths) -> Inspection:
    names = _texts(paths)
    if not names:
        raise UsageError("nothing to inspect: the list of paths is empty")
    require_working_directory()
    found = inspect_inputs(names, Settings(debug=_texts(debug)))
    if found.errors:
        raise InputError("\n".join(f"{error.file}: {error.message}" for error in found.errors))
    return found


def render(report: Report, format: str = "text") -> str:
    """A report in one of the formats of `binaudit check`."""
    return renderer(format)(report, PLAIN).text
