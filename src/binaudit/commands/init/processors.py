"""The level of processor that a build needs today, on each of its machines."""

from binaudit.commands.init.writing import Learnt, option, rule
from binaudit.commands.inspection import Inspection
from binaudit.engine.needs import levels_of

_WHY = "A newer instruction drops the processors that lack it"


def learn_processors(inspection: Inspection) -> Learnt:
    levels = levels_of(inspection.needs).values()
    if not levels:
        return Learnt()
    lines = option("runs_on", "cpu", map(str, levels))
    if any(file.cpu and not file.needs for file in inspection.facts.values()):
        lines.insert(0, "    allow_for: other-systems")
    return Learnt(rules=[rule("keep-processors", _WHY, lines)])
