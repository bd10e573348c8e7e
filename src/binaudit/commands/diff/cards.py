"""The changes in which cards and drivers run one binary."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from binaudit.commands.diff.change import Change, Risk
from binaudit.commands.inspection import FileFacts
from binaudit.model.graph import CardSupport
from binaudit.names.versions import parse_release

CHECK = "runs_on"


def compare_cards(old: FileFacts, new: FileFacts) -> Iterator[Change]:
    change = partial(Change, location=new.location, check=CHECK, change="changed")
    old_rows = {row.target: row for row in old.support}
    gpus_by_drivers: dict[tuple[Risk, str], list[str]] = defaultdict(list)
    for after in new.support:
        before = old_rows.get(after.target)
        if before is None:
            continue
        if _is_told_by_targets(before, after, old=old, new=new):
            continue
        if risk := _risk_of_coverage(before, after):
            detail = f"{before.runs_text} -> {after.runs_text}"
            yield change(subject=after.target, risk=risk, detail=detail)
        if risk := _risk_of_driver(before, after):
            detail = f"{before.driver_text} -> {after.driver_text}"
            gpus_by_drivers[risk, detail].append(after.target)

    for (risk, detail), gpus in gpus_by_drivers.items():
        yield change(subject="driver", risk=risk, detail=f"for {', '.join(gpus)}: {detail}")

    # Cards that are not in the table, such as next year's, depend on the PTX too.
    if old.ptx_version and new.ptx_version and old.ptx_version != new.ptx_version:
        yield change(
            subject="PTX {}.{}".format(*new.ptx_version),
            risk="high" if new.ptx_version > old.ptx_version else "low",
            detail="was {}.{}".format(*old.ptx_version),
        )


def _is_told_by_targets(
    before: CardSupport, after: CardSupport, *, old: FileFacts, new: FileFacts
) -> bool:
    """A card that is wholly lost or gained shows as a target that is removed or added."""
    old_targets = set(old.subjects["gpu"])
    new_targets = set(new.subjects["gpu"])
    if after.runs == "no":
        return bool(old_targets - new_targets)
    return before.runs == "no" and bool(new_targets - old_targets)


def _risk_of_coverage(before: CardSupport, after: CardSupport) -> Risk | None:
    if before.runs == after.runs == "no":
        return None
    if before.runs == "no":
        return "low"
    lacks_more = after.missing > before.missing
    # Fewer fat binaries in all may hide that a greater share of them lacks the card.
    runs_less = after.running < before.running and after.share < before.share
    if lacks_more or runs_less or (after.runs == "unknown" and before.runs != "unknown"):
        return "high"
    if after.through_ptx > before.through_ptx and after.native < before.native:
        return "medium"
    if after.runs != before.runs or after.missing < before.missing:
        return "low"
    return None


def _risk_of_driver(before: CardSupport, after: CardSupport) -> Risk | None:
    if not before.driver_reason or not after.driver_reason:
        return None
    if not before.driver or not after.driver:
        return None if before.driver_text == after.driver_text else "high"
    if before.driver == after.driver:
        return None
    is_raised = (parse_release(after.driver) or ()) > (parse_release(before.driver) or ())
    return "high" if is_raised else "low"
