"""The steps of `init`: learn the rules, run them, and waive what still fails."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from binaudit.commands.init.exports import learn_exports
from binaudit.commands.init.identity import learn_machines, learn_sonames
from binaudit.commands.init.learning import learn_dependencies, learn_devices, learn_hardening
from binaudit.commands.init.selectors import Files
from binaudit.commands.init.targets import learn_targets
from binaudit.commands.init.waivers import learn_waivers
from binaudit.commands.init.writing import Learnt
from binaudit.commands.inspection import Inspection
from binaudit.engine.audit import run_audit
from binaudit.engine.request import Request, Settings
from binaudit.errors import InputError
from binaudit.policy.load import load_files
from binaudit.policy.nodes import PolicyFile

_FILE_NAME = "binaudit.yaml"
_HEADING = (
    "# Learnt by `binaudit init` from a known-good build. "
    "Review it, commit it as binaudit.yaml, then tighten it:\n"
    "# `binaudit explain` lists the checks, and the built-in policies that `extends` can add.\n"
    "version: 1\n"
    "extends: [default]"
)


@dataclass(frozen=True, kw_only=True)
class FirstPolicy:
    text: str
    export_lists: Mapping[str, str]  # the text of the files that it names, yet to be written


def first_policy(
    paths: Sequence[str], inspection: Inspection, settings: Settings, *, exports_in: str | None
) -> FirstPolicy:
    files = Files(inspection.bundles, inspection.facts)
    dependencies, hardening = learn_dependencies(inspection), learn_hardening(inspection)
    machines, sonames = learn_machines(inspection, files), learn_sonames(inspection, files)
    exports = Learnt(left_open=["Exports: `binaudit init --exports DIR` lists them."])
    lists: dict[str, str] = {}
    if exports_in:
        exports, lists = learn_exports(inspection, files, exports_in)
    blocks = [_HEADING, learn_targets(paths, inspection), "rules:"]
    for learnt in (dependencies, learn_devices(inspection), hardening, machines, sonames):
        blocks += learnt.rules
    draft = "\n".join(blocks).rstrip() + "\n"

    # Running the draft shows what the `default` policy, which it extends, finds in this build.
    policy = load_files([PolicyFile(_FILE_NAME, Path(_FILE_NAME), text=draft)], {})
    report, _ = run_audit(policy, Request(paths=paths, settings=settings))
    if report.errors:
        raise InputError("\n".join(f"{error.file}: {error.message}" for error in report.errors))

    left_open = [
        "Versions and hashes in the names of this build's own files, and which files it has."
    ]
    for learnt in (machines, sonames, exports, dependencies, hardening):
        left_open += learnt.left_open
    left_open.append("Types and the sizes of data: see `binaudit explain compatible`.")
    text = "\n".join([draft, *exports.rules]) + learn_waivers(report.findings, inspection)
    text += "\n# Left open:\n" + "".join(f"# - {item}\n" for item in left_open)
    return FirstPolicy(text=text, export_lists=lists)
