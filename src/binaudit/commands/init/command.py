"""The steps of `init`: learn the rules, run them, and waive what still fails."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from binaudit.commands.init.exports import refuse_to_overwrite
from binaudit.commands.init.learning import learn_rules
from binaudit.commands.init.learnt import ExportList
from binaudit.commands.init.left_open import left_open
from binaudit.commands.init.targets import learn_targets
from binaudit.commands.init.waivers import learn_waivers
from binaudit.commands.init.writing import (
    write_exports,
    write_left_open,
    write_rules,
    write_waivers,
)
from binaudit.commands.inspection import Inspection
from binaudit.engine.audit import run_audit
from binaudit.engine.request import Request, Settings
from binaudit.errors import InputError
from binaudit.policy.load import load_files
from binaudit.policy.nodes import PolicyFile

_FILE_NAME = "binaudit.yaml"


@dataclass(frozen=True, kw_only=True)
class FirstPolicy:
    text: str
    export_lists: Sequence[ExportList]  # the files that it names, yet to be written


def first_policy(
    paths: Sequence[str], inspection: Inspection, settings: Settings, *, exports_in: str | None
) -> FirstPolicy:
    rules = learn_rules(inspection, exports_in=exports_in)
    lists = rules.exports.lists if rules.exports else ()
    refuse_to_overwrite(lists)
    draft = write_rules(rules, targets=learn_targets(paths, inspection))

    # Running the draft shows what the `default` policy, which it extends, finds in this build.
    policy = load_files([PolicyFile(_FILE_NAME, Path(_FILE_NAME), text=draft)], {})
    report, _ = run_audit(policy, Request(paths=paths, settings=settings))
    if report.errors:
        raise InputError("\n".join(f"{error.file}: {error.message}" for error in report.errors))

    waivers = write_waivers(learn_waivers(report.findings, inspection))
    text = draft + write_exports(lists) + waivers + write_left_open(left_open(rules))
    return FirstPolicy(text=text, export_lists=lists)
