"""Questions about the types of one release: what they are called, and how they lie in memory."""

from collections.abc import Iterator
from functools import cached_property

from binaudit.model.data_types import (
    STANDARD_LIBRARY,
    Array,
    DataType,
    Enumeration,
    ExportTypes,
    Function,
    MemberPointer,
    Pointer,
    Record,
    Scalar,
    Typedef,
    TypeId,
    Void,
)


class ReleaseTypes:
    def __init__(self, types: ExportTypes) -> None:
        self._types = types.table
        self.machine = types.machine
        self._alignments: dict[TypeId, int | None] = {}

    def __getitem__(self, type_id: TypeId) -> DataType:
        """The type behind any typedefs."""
        return self._types[self.resolve(type_id)]

    def resolve(self, type_id: TypeId) -> TypeId:
        while isinstance(typedef := self._types[type_id], Typedef):
            type_id = typedef.target
        return type_id

    @cached_property
    def by_name(self) -> dict[str, TypeId]:
        """Its records and enumerations."""
        return {
            one.name: type_id
            for type_id, one in enumerate(self._types)
            if isinstance(one, Record | Enumeration) and one.name
        }

    def spell(self, type_id: TypeId) -> str:
        """Without typedefs, which may have kept their name through a change."""
        match self[type_id]:
            case Void():
                return "void"
            case Scalar(name=name):
                return name
            case Pointer(target=target):
                return f"{self.spell(target)} *".replace("* *", "**")
            case MemberPointer(owner=owner, target=target):
                return f"pointer to {self.spell(target)} in {self.spell(owner)}"
            case Array(element=element, count=count, is_vector=True):
                return f"vector of {count} {self.spell(element)}"
            case Array():
                return self._spell_array(type_id)
            case Enumeration() | Record() as named:
                return title(named)
            case Function(result=result, parameters=parameters):
                return f"{self.spell(result)} ({', '.join(map(self.spell, parameters))})"
        return "a type that is not understood"

    def _spell_array(self, type_id: TypeId) -> str:
        bounds = ""
        while isinstance(array := self[type_id], Array) and not array.is_vector:
            bounds += "[]" if array.count is None else f"[{array.count}]"
            type_id = array.element
        return self.spell(type_id) + bounds

    def size(self, type_id: TypeId) -> int:
        """Zero if it is not known."""
        match self[type_id]:
            case Array(element=element, count=count):
                return self.size(element) * (count or 0)
            case Scalar() | Pointer() | MemberPointer() | Enumeration() | Record() as sized:
                return sized.size or 0
        return 0

    def alignment(self, type_id: TypeId) -> int | None:
        """Compilers record only a stated alignment, so the rest is worked out from the parts."""
        if type_id not in self._alignments:
            for inner in self._inside_out(type_id):
                self._alignments[inner] = self._work_out_alignment(inner)
        return self._alignments[type_id]

    def _inside_out(self, type_id: TypeId) -> Iterator[TypeId]:
        """Each part before what holds it. A loop, since records may be nested to any depth."""
        entered = set()
        stack = [type_id]
        while stack:
            if stack[-1] in self._alignments:
                stack.pop()
            elif stack[-1] in entered:
                yield stack.pop()
            else:
                entered.add(stack[-1])
                stack += self._parts(stack[-1])

    def _parts(self, type_id: TypeId) -> list[TypeId]:
        match self._types[type_id]:
            case Typedef(target=part) | Array(element=part):
                return [part]
            case Record(bases=bases, members=members):
                return [base.type for base in bases] + [member.type for member in members]
        return []

    def _work_out_alignment(self, type_id: TypeId) -> int | None:
        match self._types[type_id]:
            case Typedef(target=target, alignment=stated):
                return stated or self.alignment(target)
            case Array(element=element, is_vector=False):
                return self.alignment(element)
            case Scalar(size=size, encoding="complex"):
                return _largest_power_in(size // 2)
            case Record() as record:
                return self._record_alignment(record)
        return _largest_power_in(self.size(type_id))

    def _record_alignment(self, record: Record) -> int | None:
        if record.size is None:
            return None
        parts = [self.alignment(base.type) for base in record.bases]
        limit = _largest_power_in(record.size)  # a packed record shows in its size or offsets
        for member in record.members:
            own = self.alignment(member.type)
            if own and member.bit_size is None and member.bit_offset % (own * 8):
                limit = min(limit, _largest_power_in(member.bit_offset // 8))
            parts += [own, member.alignment or 1]
        if None in parts:
            return None
        natural = min(limit, max(filter(None, parts), default=1))
        return max(natural, record.alignment or 1)

    def is_empty(self, type_id: TypeId) -> bool:
        record = self[type_id]
        if not isinstance(record, Record) or record.size is None or record.members:
            return False
        return all(base.offset is not None and self.is_empty(base.type) for base in record.bases)


def title(named: Record | Enumeration) -> str:
    keyword = named.keyword if isinstance(named, Record) else "enum"
    return f"{keyword} {named.name}" if named.name else f"an unnamed {keyword}"


def is_standard(named: Record | Enumeration) -> bool:
    return named.name.startswith(STANDARD_LIBRARY)


def template_name(record: Record) -> str:
    """Without the arguments, which GCC and Clang spell differently."""
    name = ""
    depth = 0
    for character in record.name:
        depth += character == "<"
        if not depth:
            name += character
        depth -= character == ">"
    return name


def _largest_power_in(number: int) -> int:
    return number & -number or 1
