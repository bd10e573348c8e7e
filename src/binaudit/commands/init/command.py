"""The steps of `init`: learn the rules, run them, and accept what still fails."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from binaudit.commands.init.ceilings import learn_ceilings, learn_processors
from binaudit.commands.init.exports import learn_exports
from binaudit.commands.init.identity import learn_machines, learn_sonames
from binaudit.commands.init.learning import learn_dependencies, learn_devices, learn_hardening
from binaudit.commands.init.selectors import Files
from binaudit.commands.init.shipped import learn_shipped_files
from binaudit.commands.init.targets import learn_targets
from binaudit.commands.init.variables import effective, propose, raised_levels, written
from binaudit.commands.init.waivers import learn_waivers
from binaudit.commands.init.writing import Learnt
from binaudit.commands.inspection import Inspection
from binaudit.engine.audit import run_audit
from binaudit.engine.request import Request, Settings
from binaudit.errors import InputError
from binaudit.model.findings import Finding
from binaudit.model.location import InnerPath
from binaudit.policy.load import load_files
from binaudit.policy.loaded import Policy
from binaudit.policy.nodes import PolicyFile

_FILE_NAME = "binaudit.yaml"
_HEADING = (
    "# Learnt by `binaudit init` from a known-good build. "
    "Review it, commit it as binaudit.yaml, then tighten it:\n"
    "# `binaudit explain` lists the checks, and the built-in policies that `extends` can add.\n"
    "version: 1\n"
    "extends: [default]"
)
_IGNORE_CMAKE_FILES = 'ignore: ["CMakeFiles/**"]  # probes of the compiler, and object files'


@dataclass(frozen=True, kw_only=True)
class FirstPolicy:
    text: str
    export_lists: Mapping[str, str]  # the text of the files that it names, yet to be written


def first_policy(
    paths: Sequence[str], inspection: Inspection, settings: Settings, *, exports_in: str | None
) -> FirstPolicy:
    head = [_HEADING]
    own = {one: facts for one, facts in inspection.facts.items() if not _is_cmakes(one.inner)}
    if 0 < len(own) < len(inspection.facts):
        inspection = replace(inspection, facts=own)
        head.append(_IGNORE_CMAKE_FILES)
    head.append(learn_targets(paths, inspection))

    files = Files(inspection.bundles, inspection.facts)
    subjects = [
        learn_dependencies(inspection),
        learn_ceilings(inspection),
        learn_processors(inspection),
        learn_devices(inspection),
        learn_hardening(inspection),
        learn_machines(inspection, files),
        learn_sonames(inspection, files),
        learn_shipped_files(inspection),
    ]
    exports = Learnt(left_open=["Exports: `binaudit init --exports DIR` lists them."])
    lists: dict[str, str] = {}
    if exports_in:
        exports, lists = learn_exports(inspection, files, exports_in)
    rules = [rule for learnt in subjects for rule in learnt.rules]
    draft = "\n".join([*head, "rules:", *rules]).rstrip() + "\n"
    variables, findings = _try_out(draft, inspection, Request(paths=paths, settings=settings))

    left_open = [item for learnt in (*subjects, exports) for item in learnt.left_open]
    left_open.append("Types and the sizes of data: see `binaudit explain compatible`.")
    text = "\n".join([draft, *exports.rules]) + variables + learn_waivers(findings, inspection)
    text += "\n# Left open:\n" + "".join(f"# - {item}\n" for item in left_open)
    return FirstPolicy(text=text, export_lists=lists)


def _is_cmakes(path: InnerPath) -> bool:
    return "CMakeFiles" in path.layers[-1].split("/")


def _try_out(draft: str, inspection: Inspection, request: Request) -> tuple[str, Sequence[Finding]]:
    """The variables that answer what `default` finds in this build, and what it finds with them."""
    policy = _load(draft)
    first = _findings(policy, request)
    proposed = propose(first, inspection)
    levels = raised_levels(first, inspection)
    while proposed or levels:
        variables = written(proposed, levels, policy.variables)
        findings = _findings(_load(draft + variables), request)
        kept = effective(proposed, before=first, after=findings)
        if kept == proposed:
            return variables, findings
        proposed = kept
    return "", first


def _load(text: str) -> Policy:
    return load_files([PolicyFile(_FILE_NAME, Path(_FILE_NAME), text=text)], {})


def _findings(policy: Policy, request: Request) -> Sequence[Finding]:
    report, _ = run_audit(policy, replace(request, explains=False))
    if report.errors:
        raise InputError("\n".join(f"{error.file}: {error.message}" for error in report.errors))
    return report.findings
