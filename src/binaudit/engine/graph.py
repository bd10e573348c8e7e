"""What commands/inspection.py still imports from here. It belongs in that file."""

from binaudit.elf.facts import Facts
from binaudit.gpu.device import all_device_code
from binaudit.model.graph import DeviceTarget


def device_targets(facts: Facts) -> tuple[DeviceTarget, ...]:
    if facts.kind in ("debug", "core"):
        return ()
    return tuple(
        DeviceTarget(name=name, fat_binaries=count, size=size)
        for name, (count, size) in all_device_code(facts).totals().items()
    )
