"""The C and C++ types that a file's exports reach, as its debug information gives them.

Types refer to each other by their place in one table, which can leave a worker. Every cycle leads
through a named record's pointer, method or argument. Qualifiers change no layout, and are left out,
except that a pointer tells whether its target is `const`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, PlainSerializer

# A snapshot stores a type's name in its place, and gives the translation as the context.
TypeId = Annotated[
    int,
    BeforeValidator(lambda name, info: info.context(name)),
    PlainSerializer(lambda number, info: info.context(number)),
]
Encoding = Literal["signed", "unsigned", "boolean", "float", "complex", "decimal"]
Passing = Literal["value", "reference"]
STANDARD_LIBRARY = ("std::", "__gnu_cxx::")


@dataclass(frozen=True, kw_only=True, slots=True)
class Void:
    pass


@dataclass(frozen=True, kw_only=True, slots=True)
class Scalar:
    name: str  # as the compiler spells it
    size: int
    encoding: Encoding


@dataclass(frozen=True, kw_only=True, slots=True)
class Pointer:
    """Also a reference, and `nullptr_t` as a pointer to void."""

    target: TypeId
    size: int
    is_to_const: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class MemberPointer:
    owner: TypeId
    target: TypeId
    size: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Array:
    """Of one dimension: `int[2][3]` is two arrays of three."""

    element: TypeId
    count: int | None  # None if it is flexible or variable
    is_vector: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Typedef:
    name: str
    target: TypeId
    alignment: int | None = None  # only if the source states it


@dataclass(frozen=True, kw_only=True, slots=True)
class Enumeration:
    name: str  # with its namespaces; that of its typedef, or empty, if it has none
    size: int
    values: Mapping[str, int] | None  # modulo 2 to the number of its bits; None if only declared
    file: str  # where it is defined; empty if that is not recorded
    is_system: bool = False  # a header of the C or C++ library defines it
    line: int = field(default=0, compare=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class Member:
    name: str  # empty for an anonymous struct or union
    type: TypeId
    bit_offset: int  # from the start of the record, as DW_AT_data_bit_offset counts
    bit_size: int | None = None  # only of a bit field
    alignment: int | None = None  # only if the source states it
    is_table_pointer: bool = False  # the compiler's pointer to the virtual table


@dataclass(frozen=True, kw_only=True, slots=True)
class Base:
    type: TypeId
    offset: int | None  # in bytes; None for a virtual base


@dataclass(frozen=True, kw_only=True, slots=True)
class VirtualMethod:
    name: str  # `~` for the destructor
    slot: int | None  # None for a destructor, whose slot compilers do not record
    type: TypeId  # a Function, without `this`
    overload: str = ""  # what tells it from its namesakes, such as `(int) const`


@dataclass(frozen=True, kw_only=True, slots=True)
class Record:
    """A struct, class or union."""

    keyword: Literal["struct", "class", "union"]
    name: str  # with its namespaces; that of its typedef, or empty, if it has none
    size: int | None  # None if no unit of the file defines it
    omission: str = ""  # if the compiler may have left its definition out: how to get that
    looks_opaque: bool = False  # then it is taken for a handle, unless a header defines it
    is_system: bool = False  # a header of the C or C++ library defines it
    is_abstract: bool | None = None  # None unless its virtual table is exported
    file: str = ""  # where it is defined; empty if that is not recorded
    line: int = field(default=0, compare=False)
    alignment: int | None = None  # only if the source states it
    members: Sequence[Member] = ()  # without the static ones
    bases: Sequence[Base] = ()
    virtuals: Sequence[VirtualMethod] = ()  # in the order of their declarations
    # Of a template: those that are types. If it is only declared, the user's types in its name.
    arguments: Sequence[TypeId] = ()
    passing: Passing | None = "value"  # as a parameter; None if that cannot be told

    @property
    def is_standard(self) -> bool:
        return self.name.startswith(STANDARD_LIBRARY)


@dataclass(frozen=True, kw_only=True, slots=True)
class Function:
    result: TypeId
    parameters: Sequence[TypeId]
    parameter_names: Sequence[str] = ()  # empty unless each has one
    this: TypeId | None = None  # of a method that is not static: a pointer to its class
    is_variadic: bool = False
    convention: str = ""  # empty for the platform's usual one


@dataclass(frozen=True, kw_only=True, slots=True)
class NotUnderstood:
    reason: str  # such as "it uses DW_TAG_set_type"


DataType = (
    Void
    | Scalar
    | Pointer
    | MemberPointer
    | Array
    | Typedef
    | Enumeration
    | Record
    | Function
    | NotUnderstood
)


@dataclass(frozen=True, kw_only=True)
class ExportTypes:
    """What one file's debug information says of its exports."""

    table: Sequence[DataType]
    machine: str = ""
    # Those that its units were compiled in, and those of their sources. A snapshot has none.
    directories: frozenset[str] = frozenset()
    gap: str = ""  # why part of the debug information could not be read, and the cure
    # By a symbol's name and version. An export that is not here is not described.
    exports: Mapping[tuple[str, str], TypeId]
    # Exports that have no type to lose: written in assembly, or made by the compiler or linker.
    untyped: frozenset[tuple[str, str]] = frozenset()
    # The variables that are `const`.
    constants: frozenset[tuple[str, str]] = frozenset()
    # Of the weak exports: the file that defines each, spelled as a record's `file` is.
    defined_in: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # What the headers that were asked for define, as `enum mode` or `struct point`, which is also
    # the key of a class. An enumeration with no name has one `enumerator READ` for each value.
    named: Mapping[str, TypeId] = field(default_factory=dict)

    @property
    def omitted(self) -> set[str]:
        """The names of the user's classes whose definitions the compiler may have left out."""
        records = (one for one in self.table if isinstance(one, Record))
        return {one.name for one in records if one.omission and not one.is_standard}
