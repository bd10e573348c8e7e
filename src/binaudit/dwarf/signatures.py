"""The parameters of a function, and whether its entries tell them at all."""

from collections.abc import Callable, Sequence

from binaudit.dwarf.entries import DwarfEntry, NotUnderstoodError
from binaudit.dwarf.index import LINKAGE_NAMES
from binaudit.dwarf.skimming import Place, SkimmedUnit
from binaudit.model.data_types import Function, TypeId
from binaudit.names.mangling import demangle

TypeAt = Callable[[Place | None], TypeId]

_PARAMETER, _ELLIPSIS = "DW_TAG_formal_parameter", "DW_TAG_unspecified_parameters"
_SIGNS_OF_TYPES = ("DW_AT_type", "DW_AT_prototyped")
# By DW_CC code. 3 only warns a debugger not to call the function.
_CONVENTIONS = {
    None: "",
    1: "",
    3: "",
    0xB1: "stdcall",
    0xB2: "pascal",
    0xB3: "fastcall",
    0xB5: "thiscall",
    0xC0: "vectorcall",
    0xC1: "ms_abi",
    0xC2: "sysv_abi",
    0xC9: "preserve_most",
    0xCA: "preserve_all",
    0xCB: "regcall",
}


def first_type(chain: Sequence[DwarfEntry]) -> Place | None:
    """A definition may complete its declaration's: `auto`, or an array with no bound."""
    return next((entry.reference() for entry in chain if "DW_AT_type" in entry), None)


def read_function(chain: Sequence[DwarfEntry], type_at: TypeAt) -> Function:
    # Optimised code lists only what is left of its parameters, and with type units so may a
    # declaration.
    sources = [entry for entry in reversed(chain) if "DW_AT_abstract_origin" not in entry]
    lists = [list(entry.children(_PARAMETER, _ELLIPSIS)) for entry in sources]
    listed = max(lists, key=_weight)
    this = None
    parameters = []
    for number, parameter in enumerate(one for one in listed if one.tag == _PARAMETER):
        origins = parameter.chain()
        place = first_type(origins)
        if place is None:
            raise NotUnderstoodError("a parameter has no type")
        if not any(entry.value("DW_AT_artificial") for entry in origins):
            parameters.append(type_at(place))
        elif number == 0:
            this = type_at(place)

    if len(chain) == 1 and _has_lost_parameters(chain[0], len(parameters)):
        raise NotUnderstoodError("Clang left out a parameter that is not used; build with -O1")

    is_prototyped = chain[-1].unit.origin.language == "C++" or any(
        entry.value("DW_AT_prototyped") for entry in chain
    )
    has_ellipsis = any(one.tag == _ELLIPSIS for one in listed)
    codes = (entry.number("DW_AT_calling_convention") for entry in chain)
    code = next(filter(None, codes), None)
    return Function(
        result=type_at(first_type(chain)),
        parameters=tuple(parameters),
        parameter_names=_names(lists[-1], len(parameters)),
        this=this,
        is_variadic=has_ellipsis and (is_prototyped or bool(parameters)),
        convention=_CONVENTIONS.get(code, f"number {code}"),
    )


def _names(listed: Sequence[DwarfEntry], count: int) -> tuple[str, ...]:
    """From a definition, since a declaration gives none."""
    names = tuple(one.name for one in listed if one.name and "DW_AT_artificial" not in one)
    return names if len(names) == count else ()


def _has_lost_parameters(function: DwarfEntry, count: int) -> bool:
    """At -O0, Clang drops an unused one that is passed by a hidden reference."""
    name = function.text(*LINKAGE_NAMES)
    if not name.startswith("_Z") or not function.unit.origin.is_clang:
        return False
    depth, written = 0, ""
    for character in reversed(demangle(name)):  # back to the start of the last parentheses
        depth += (character in ")>") - (character in "(<")
        if depth == 0:
            break
        if depth == 1:
            written = character + written
    return count < len([one for one in written[:-1].split(",") if one.strip() not in ("", "...")])


def _weight(listed: Sequence[DwarfEntry]) -> tuple[int, bool]:
    written = [one for one in listed if one.tag == _PARAMETER and "DW_AT_artificial" not in one]
    return len(written), bool(listed)


class Descriptions:
    """With -g1 or -gline-tables-only, every function looks like `void f()`."""

    def __init__(self) -> None:
        self._has_types: dict[SkimmedUnit, bool] = {}

    def is_described(self, chain: Sequence[DwarfEntry]) -> bool:
        # gcc's link-time units also name the functions of sources that had no -g.
        if chain[-1].unit.origin.is_link_time:
            return False
        if any(sign in entry for entry in chain for sign in _SIGNS_OF_TYPES):
            return True
        if chain[0].tag != "DW_TAG_subprogram":
            return False
        return any(self._is_full(entry) for entry in chain if not entry.unit.origin.is_link_time)

    def _is_full(self, entry: DwarfEntry) -> bool:
        unit = entry.unit
        if unit.origin.is_clang:  # its link-time inlining puts others' types in any unit
            return "DW_AT_external" in entry or any(entry.children(_PARAMETER, having="DW_AT_type"))
        if unit not in self._has_types:
            self._has_types[unit] = unit.origin.asked_for_types or any(
                sign in shape.forms for shape in unit.shapes() for sign in _SIGNS_OF_TYPES
            )
        return self._has_types[unit]
