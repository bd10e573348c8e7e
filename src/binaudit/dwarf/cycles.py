"""Cuts the cycles that no source can have, so that what walks a table of types comes to an end."""

from collections.abc import Callable

from binaudit.model.data_types import (
    Array,
    DataType,
    Function,
    MemberPointer,
    NotUnderstood,
    Pointer,
    Record,
    Typedef,
    TypeId,
)


def parts_by_value(one: DataType) -> list[TypeId]:
    match one:
        case Typedef(target=inner) | Array(element=inner):
            return [inner]
        case Record(bases=bases, members=members):
            return [base.type for base in bases] + [member.type for member in members]
    return []


def _parts_of_its_spelling(one: DataType) -> list[TypeId]:
    """A record with a name can be mentioned before it is defined."""
    match one:
        case Pointer(target=target):
            return [target]
        case MemberPointer(owner=owner, target=target):
            return [owner, target]
        case Function(result=result, parameters=parameters, this=None):
            return [result, *parameters]
        case Function(result=result, parameters=parameters, this=int(this)):
            return [result, this, *parameters]
        case Record(name=""):
            return parts_by_value(one) + [method.type for method in one.virtuals]
        case Record(arguments=arguments):
            return list(arguments)
    return parts_by_value(one)


def cut_cycles(table: list[DataType]) -> list[TypeId]:
    """Returns every type, each after those that it holds by value."""
    _cut(table, _parts_of_its_spelling)
    return _cut(table, parts_by_value)


def _cut(table: list[DataType], parts: Callable[[DataType], list[TypeId]]) -> list[TypeId]:
    done: dict[TypeId, None] = {}  # in order
    for start in range(len(table)):
        path = {start: iter(parts(table[start]))} if start not in done else {}
        while path:
            current = next(reversed(path))
            part = next(path[current], None)
            if part in path:
                table[current] = NotUnderstood(reason="the debug information defines it by itself")
            if part is None or part in path:
                path.popitem()
                done[current] = None
            elif part not in done:
                path[part] = iter(parts(table[part]))
    return list(done)
