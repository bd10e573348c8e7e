"""A name for each type that does not depend on its place in the table."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import islice, zip_longest

from binaudit.model import data_types as kinds
from binaudit.model.data_types import DataType, TypeId
from binaudit.releases.interfaces.types.table import title

_TELLING_PARTS = 3


def type_names(table: Sequence[DataType]) -> list[str]:
    """C allows several types of one name. The later ones get a number."""
    seen: Counter[str] = Counter()

    @cache
    def name(type_id: TypeId) -> str:
        text = _spell(table[type_id], name)
        seen[text] += 1
        return text if seen[text] == 1 else f"{text} #{seen[text]}"

    return list(map(name, range(len(table))))


def _spell(one: DataType, name: Callable[[TypeId], str]) -> str:
    match one:
        case kinds.Record(name=""):
            return _by_parts(one.keyword, (member.name for member in one.members))
        case kinds.Enumeration(name=""):
            return _by_parts("enum", one.values or ())
        case kinds.Record() | kinds.Enumeration():
            return title(one)
        case kinds.Scalar() | kinds.Typedef():
            return one.name
        case kinds.Pointer():
            return f"{name(one.target)} {'const *' if one.is_to_const else '*'}"
        case kinds.MemberPointer():
            return f"{name(one.target)} {name(one.owner)}::*"
        case kinds.Array():
            return f"{name(one.element)}[{one.count or ''}]"
        case kinds.Function():
            this = [] if one.this is None else [f"{name(one.this)} this"]
            pairs = zip_longest(map(name, one.parameters), one.parameter_names, fillvalue="")
            parameters = [" ".join(pair).strip() for pair in pairs]
            parameters += ["..."] if one.is_variadic else []
            return f"{name(one.result)} ({', '.join(this + parameters)})"
    return type(one).__name__.lower()


def _by_parts(keyword: str, parts: Iterable[str]) -> str:
    return f"{keyword} {{{', '.join(islice(parts, _TELLING_PARTS))}}}"
