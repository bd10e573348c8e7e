"""The differences between two signatures."""

from collections.abc import Iterator

from binaudit.model.data_types import Function, Pointer
from binaudit.releases.interfaces.types.steps import Difference, Part, Step
from binaudit.releases.interfaces.types.table import ReleaseTypes


def compare_functions(old: Function, new: Function, *, result_is_ignored: bool) -> Iterator[Step]:
    if old.convention != new.convention:
        before, after = old.convention or "the usual one", new.convention or "the usual one"
        yield Difference(f"calling convention changed from {before} to {after}")
    if old.is_variadic != new.is_variadic:
        yield Difference("is now variadic" if new.is_variadic else "is no longer variadic")

    if old.this is not None and new.this is not None:
        yield Part(place="this", old=old.this, new=new.this)
    elif old.this is not None or new.this is not None:
        yield Difference("is now static" if new.this is None else "is no longer static")

    if len(old.parameters) != len(new.parameters):
        counts = f"from {len(old.parameters)} to {len(new.parameters)}"
        yield Difference(f"the number of parameters changed {counts}")
    else:
        for number, (was, now) in enumerate(zip(old.parameters, new.parameters, strict=True), 1):
            yield Part(place=f"parameter {number}", old=was, new=now, use="passed")
    if not result_is_ignored:
        yield Part(place="result", old=old.result, new=new.result, use="passed")


def compare_promises(
    old_table: ReleaseTypes, old: Function, new_table: ReleaseTypes, new: Function
) -> Iterator[Step]:
    """What an export does with its parameters, where their layouts cannot show it."""
    if len(old.parameters) != len(new.parameters):
        return
    before, after = old.parameter_names, new.parameter_names
    if before != after and sorted(before) == sorted(after):
        yield Difference(f"parameters ({', '.join(before)}) are now ({', '.join(after)})")
        return
    for number, (was, now) in enumerate(zip(old.parameters, new.parameters, strict=True), 1):
        match old_table[was], new_table[now]:
            case Pointer(is_to_const=True), Pointer(is_to_const=False):
                yield Difference(f"parameter {number} no longer points to const")
