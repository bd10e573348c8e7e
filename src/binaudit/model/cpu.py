"""What a file asks of the processor."""

from dataclasses import dataclass

from binaudit.model.items import Evidence
from binaudit.names.cpu_levels import Level


@dataclass(frozen=True, kw_only=True)
class CpuNeed:
    level: Level
    evidence: Evidence = ()  # empty for the machine's first level
    sites: tuple[int, ...] = ()  # the address of the instruction that the evidence names
    gap: Evidence = ()  # why it may need more
