"""The one answer to "which processor does this file need?"."""

from dataclasses import replace

from binaudit.elf.facts import Facts, per_file
from binaudit.elf.go.build_info import read_build_info
from binaudit.elf.go.memory import Memory
from binaudit.model.cpu import CpuNeed
from binaudit.model.summary import LOADED_KINDS
from binaudit.names.cpu_levels import Level, has_levels, highest

_GO_RANKS = {"GOAMD64=v2": 1, "GOAMD64=v3": 2, "GOAMD64=v4": 3, "GOARM64=v8.1": 1}


@per_file
def cpu_need(facts: Facts) -> CpuNeed | None:
    """None for a file that is not loaded, or is for a machine that has no levels."""
    if facts.kind not in LOADED_KINDS or not has_levels(facts.machine):
        return None
    needs = [_by_note(facts)]
    if facts.toolchain.is_go:
        needs.append(_by_go_settings(facts))
    if not facts.toolchain.is_pure_go:
        from binaudit.code.cpu.evidence import by_machine_code  # it brings capstone

        needs += by_machine_code(facts)
    best = max(needs, key=lambda need: (need.level.sve, need.level.rank))
    gap = next((need.gap for need in needs if need.gap), ())
    return replace(best, level=highest(need.level for need in needs), gap=gap)


def _by_note(facts: Facts) -> CpuNeed:
    """glibc's loader refuses such a file on an older processor."""
    level = Level(facts.machine, facts.isa_level - 1)
    if level.rank:
        return CpuNeed(level=level, evidence=(f"it is marked as needing {level}",))
    may_be_lost = facts.machine == "x86_64" and not facts.notes.properties
    return CpuNeed(level=level, gap=facts.notes.gap if may_be_lost else ())


def _by_go_settings(facts: Facts) -> CpuNeed:
    """Go's runtime refuses to start below them."""
    info = read_build_info(Memory(facts.dynamic))
    for setting in info.settings:
        if rank := _go_rank(setting):
            evidence = (f"it was built with {setting}",)
            return CpuNeed(level=Level(facts.machine, rank), evidence=evidence)
    return CpuNeed(level=Level(facts.machine), gap=info.gap)


def _go_rank(setting: str) -> int:
    version = setting.partition(",")[0]
    if version == "GOARM64=v8.0":
        return int(",lse" in setting)
    return _GO_RANKS.get(version, 2 if version.startswith("GOARM64=") else 0)
