"""A driver against a file, where no GPU is named."""

import re
from collections.abc import Iterator
from dataclasses import replace

from binaudit.checks.framework.check import Violation
from binaudit.checks.runs_on.card import Card
from binaudit.checks.runs_on.kernels import Kernels
from binaudit.elf.facts import Facts
from binaudit.gpu.coverage import runtime_needs
from binaudit.gpu.device import device_code
from binaudit.gpu.drivers import Driver
from binaudit.patterns import NO_PATTERNS

_RUNNABLE = re.compile(r"(?:sm|compute)_(\d+)[af]?")
_ANY_GPU = "sm_80"  # for a file with only the runtime, which asks the same on every card


def own_gpus(facts: Facts) -> list[str]:
    """The NVIDIA cards that a file was built for. Empty if it needs no driver."""
    targets = map(_RUNNABLE.fullmatch, device_code(facts).totals())
    gpus = list(dict.fromkeys(f"sm_{target[1]}" for target in targets if target))
    return gpus or ([_ANY_GPU] if runtime_needs(facts) else [])


def check_driver(facts: Facts, gpus: list[str], driver: Driver) -> Iterator[Violation]:
    """Only the worst verdict among the cards, since one newer driver would cure them all."""
    kernels = Kernels(NO_PATTERNS)
    cards = (Card(gpu, facts, kernels, min_share=1) for gpu in gpus)
    found = [violation for card in cards for violation in card.check_driver(driver)]
    if not found:
        return
    worst = max(found, key=lambda violation: violation.value or 0)
    verb = "needs" if worst.status == "fail" else "may need"
    yield replace(worst, subject="driver", subject_is_label=True, problem=f"{verb} a newer driver")
