"""C++ symbols that a library exports only because the compiler did not inline them.

Every program that uses an inline function or a template has a copy of its own. Such symbols are
weak, and come and go with the compiler and its options.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Protocol

from binaudit.elf.facts import Facts
from binaudit.elf.tables.relocations import dynamic_relocations
from binaudit.elf.tables.symbols import Symbol
from binaudit.names.mangling import demangle, owners

VIRTUAL_TABLE = "_ZTV"
_CLASS_DATA = (VIRTUAL_TABLE, "_ZTI", "_ZTS", "_ZTT")
# Construction tables and reference temporaries: one compiler exports each, even as a global.
_NEVER_LINKED_TO = ("_ZTC", "_ZGR")
_PURE_VIRTUAL = "__cxa_pure_virtual"
_COMPLETE_CONSTRUCTOR = re.compile(r"C1(?=[EIB])")
_THUNKS = ("_ZTh", "_ZTv", "_ZTc")
_VARIANT = re.compile(r"([CD])[012](?=[EIB])")
_TEMPLATE = re.compile(r"[^(]*\w(?<!operator)<")
_UNSPELLABLE = re.compile(r"lambda|\$_|anonymous namespace|unnamed")
_DELETING_DESTRUCTOR = "D0Ev"
_STANDARD_LIBRARY = ("std", "__gnu_cxx", "__gnu_debug", "__cxxabiv1", "__pstl")
_COMPILERS_OWN = re.compile(
    r"""
      _Z (?: T[VTISCHW][PKVr]* )? Z         # something inside a function
    | _Z GV                                 # a guard variable
    | _Z TW                                 # a thread-local's wrapper
    | _Z T[IS] [PFAM]                       # typeinfo of what is no class
    | _Z (?:nw|na) [mj] Pv $ | _Z (?:dl|da) PvS_ $   # placement new and delete
    | DW\.ref\. | __clang_call_terminate
    """,
    re.VERBOSE,
)


class _Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def binding(self) -> str: ...


def is_plumbing(symbol: _Named) -> bool:
    """An instance of the standard library's templates, or a helper that the compiler made up."""
    if symbol.name.startswith(_NEVER_LINKED_TO):
        return True
    if symbol.binding == "global":
        return False
    return bool(_COMPILERS_OWN.match(symbol.name)) or is_standard(symbol.name)


def is_standard(name: str) -> bool:
    scopes = owners(name)
    return bool(scopes) and scopes[0] in _STANDARD_LIBRARY


def incidental_names(facts: Facts, exports: Sequence[Symbol]) -> set[str]:
    weak = (symbol for symbol in exports if symbol.binding != "global")
    names = {one.name for one in weak if one.name.startswith("_Z") or is_plumbing(one)}
    tables = [one for one in exports if one.name.startswith(VIRTUAL_TABLE) and not is_plumbing(one)]
    if not tables:
        return names
    names.update(_constructors_of_abstract_classes(facts, exports, tables))
    # GCC makes these weak too, though the library has the only copy.
    for mangled_class in _classes_with_key_function(facts, exports, tables):
        names -= {prefix + mangled_class for prefix in _CLASS_DATA}
    return names


def unused_instances(facts: Facts, exports: Sequence[Symbol], incidental: set[str]) -> set[str]:
    """Weak template instances that the library does not use, so that its source asked for them."""
    functions = [one for one in exports if one.type == "func"]
    weak = [one for one in functions if one.name in incidental and one.binding == "weak"]
    if not weak:
        return set()
    numbers = {row.symbol for row in dynamic_relocations(facts.dynamic)}
    addresses = {one.value for one in functions if one.number in numbers}  # covers aliases
    used = {_without_variant(one.name) for one in weak if one.value in addresses}
    unused = [one for one in weak if _without_variant(one.name) not in used]
    instances = [one for one in unused if not is_plumbing(one) and is_instance(one.name)]
    # Under -Bsymbolic no use leaves a relocation. It shows in inline functions that seem unused.
    if not addresses and (len(instances) < len(unused) or "DF_SYMBOLIC" in facts.dynamic.flags):
        return set()
    return {one.name for one in instances if not facts.dynamic_symbols.is_protected(one)}


def _without_variant(name: str) -> str:
    """A compiler emits all variants of a constructor or destructor when one is used."""
    return _VARIANT.sub(r"\1", name)


def is_instance(name: str) -> bool:
    """Of a template, and with arguments that a program can spell."""
    if name.startswith(_THUNKS):
        return False
    text = demangle(name)
    return bool(_TEMPLATE.match(text)) and not _UNSPELLABLE.search(text)


def _constructors_of_abstract_classes(
    facts: Facts, exports: Sequence[Symbol], tables: Sequence[Symbol]
) -> Iterator[str]:
    """Those for a complete object, which no program can make. GCC emits them and Clang does not."""
    pure = [symbol for symbol in facts.imports if symbol.name == _PURE_VIRTUAL]
    if not pure:
        return
    abstract = {owners(table.name) for table, _ in _entries(facts, tables, pure)}
    names = {symbol.name for symbol in exports}
    for name in names:
        for mark in _COMPLETE_CONSTRUCTOR.finditer(name):
            for_a_base = f"{name[: mark.start()]}C2{name[mark.end() :]}"
            if for_a_base in names and owners(name) in abstract:
                yield name


def _classes_with_key_function(
    facts: Facts, exports: Sequence[Symbol], tables: Sequence[Symbol]
) -> Iterator[str]:
    """Those with a virtual method of their own that is not inline, as their mangled names."""
    methods = [one for one in exports if one.binding == "global" and one.type == "func"]
    # The table of an abstract class does not point to its destructor.
    destroyed = {owners(one.name) for one in methods if one.name.endswith(_DELETING_DESTRUCTOR)}
    keyed = {table for table in tables if owners(table.name) in destroyed}
    for table, method in _entries(facts, tables, methods):
        if table not in keyed and owners(method.name) == owners(table.name):
            keyed.add(table)
    for table in keyed:
        yield table.name.removeprefix(VIRTUAL_TABLE)


def _entries(
    facts: Facts, tables: Sequence[Symbol], methods: Sequence[Symbol]
) -> Iterator[tuple[Symbol, Symbol]]:
    """Each table with each of the methods that it points to."""
    by_number = {method.number: method for method in methods}
    by_address = {method.value: method for method in methods if method.section}
    tables = sorted(tables, key=lambda table: table.value)
    starts = [table.value for table in tables]
    for row in dynamic_relocations(facts.dynamic):
        method = by_number.get(row.symbol) if row.symbol else by_address.get(row.addend)
        if method is None:
            continue
        table = tables[bisect_right(starts, row.address) - 1]
        if table.value <= row.address < table.value + table.size:
            yield table, method
