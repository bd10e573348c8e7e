"""Asks the real loader and binaudit about the same scenarios."""

import os
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import binaudit
from tests.fixtures.workspace import MACHINE, run, write
from tests.loader.verdicts.building import Unbuildable, runtime_of
from tests.loader.verdicts.features import draw

POLICY = """
rules:
  - id: loads
    resolves:
      {{symbols: true, roots: "**/plugins/*", dlopen: "*opened*", start_at: programs, libc: {libc}}}
    loadable: {{}}
"""
PLATFORM_RULE = """\
  - id: platform
    platform: {{tag: {tag}}}
"""


@dataclass(frozen=True, kw_only=True)
class Result:
    setting: str
    seed: int
    labels: list
    loads: bool
    complaint: str  # the loader's
    verdict: str  # binaudit's: pass, fail or unknown
    reasons: list

    @property
    def is_wrong(self):
        return self.verdict == ("fail" if self.loads else "pass")

    def __str__(self):
        loader = "loads" if self.loads else f"refuses: {self.complaint}"
        head = f"{self.setting}, seed {self.seed}: {' '.join(self.labels)}"
        return "\n  ".join([head, f"loader {loader}", f"binaudit: {self.verdict}", *self.reasons])


def compare(libc, seeds, builder, directory):
    """A result for each setting and seed, unless the tools would not build the scenario."""
    homes = {}
    for seed in seeds:
        scenario, home = draw(libc, seed), Path(directory, f"{libc}{seed}").absolute()
        try:
            builder.build(scenario, home)
        except Unbuildable:
            continue
        homes[home] = scenario

    complaints = {home: _ask_loader(scenario, home, builder) for home, scenario in homes.items()}
    for setting, companions in _settings(libc).items():
        remarks = {}
        groups = defaultdict(list)
        for home, scenario in homes.items():
            groups[scenario.fits_tag, scenario.companion].append(home)
        for (fits_tag, beside), group in groups.items():
            own = [f"{group[0].parent / beside}:../{beside}"] if beside else []
            remarks |= _audit(group, _policy(libc, directory, fits_tag=fits_tag), companions + own)
        for home, scenario in homes.items():
            statuses = {status for status, _ in remarks[home]}
            yield Result(
                setting=setting,
                seed=scenario.seed,
                labels=scenario.labels,
                loads=complaints[home] is None,
                complaint=(complaints[home] or "").replace(f"{home}/", ""),
                verdict=next((word for word in ("fail", "unknown") if word in statuses), "pass"),
                reasons=[reason for _, reason in remarks[home]],
            )


def _settings(libc):
    """The companions of each audit. musl's imports name no library, so it is also tried as one."""
    if libc == "glibc":
        return {"glibc": []}
    return {"musl": [], "musl --with libc.so": [runtime_of(libc).file("libc.so")]}


def _ask_loader(scenario, home, builder):
    """Why it did not load, or None if it did."""
    root = home / (scenario.start or scenario.files[0].path)
    command = [root] if root.parent.name == "bin" else [builder.opener(scenario.libc), root]
    try:
        done = run(*command, check=False, env={"LD_BIND_NOW": "1"}, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return f"status {done.returncode} {done.stderr.strip()}" if done.returncode else None


def _policy(libc, directory, *, fits_tag):
    text = POLICY.format(libc=libc)
    if fits_tag:
        glibc = os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")
        tag = "musllinux_1_2" if libc == "musl" else f"manylinux_{glibc[0]}_{glibc[1]}"
        text += PLATFORM_RULE.format(tag=f"{tag}_{MACHINE}")
    return write(Path(directory, "policy.yaml").absolute(), text)


def _audit(homes, policy, companions):
    """The findings and errors of each directory, which is a bundle of its own."""
    report = binaudit.audit(homes, policy, companions=companions, jobs=1)
    remarks = {home: [] for home in homes}

    def add(file, status, text):
        path = Path(file).absolute()
        (home,) = remarks.keys() & {path, *path.parents}
        remarks[home].append((status, f"{status} {path.relative_to(home)} {text}"))

    for finding in report.findings:
        add(finding.file, finding.status, f"{finding.check} {finding.subject}: {finding.message}")
    for error in report.errors:
        assert "internal fault" not in error.message, error
        add(error.file, "unknown", error.message)
    return remarks
