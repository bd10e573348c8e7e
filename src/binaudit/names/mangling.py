"""C++ and Rust symbol names: how they read, and which namespace owns them."""

import re
from functools import cache, lru_cache

import pycxxfilt

from binaudit.errors import InputError
from binaudit.io.child_processes import CAN_RUN_WORKERS
from binaudit.io.helper import call_within

_ITANIUM_PREFIX = "_Z"  # C++, and Rust's older scheme
_RUST_PREFIX = "_R"

_LONGEST_TEXT = 4 << 20
_SECONDS = 0.1  # many times what the longest text takes; it bounds the memory too
_DEEPEST = 2048  # the demangler recurses, at worst once for each character
# Each reference to an earlier part may double the text, and a pack's expansion may multiply it.
_REFERENCES = {_ITANIUM_PREFIX: re.compile(r"[ST][0-9A-Z]*_"), _RUST_PREFIX: re.compile("B")}
_PACK = "J"
_EXPANSION = re.compile(r"Dp|sp|sZ|sP|f[lrLR]")

# The parts of an Itanium name, in the order in which they may follow the prefix.
_TYPE_DATA = re.compile(r"T[VTISC][PKVr]*")  # a vtable or typeinfo, and the type's qualifiers
_WRAPPERS = re.compile(
    r"""(?:
        T[HW]                                    # a thread-local's initialiser or wrapper
      | G[VR]                                    # a guard variable or reference temporary
      | GT[tn]                                   # a clone for transactional memory
      | Tc?(?:hn?\d+_|vn?\d+_n?\d+_){1,2}        # a thunk, and its offsets
      | Z                                        # the function that a local name is in
    )*""",
    re.VERBOSE,
)
_NESTED_START = re.compile(r"N[rVKROH]*")  # with a method's qualifiers
_STD_ABBREVIATIONS = {
    "St": ["std"],
    "Sa": ["std", "allocator"],
    "Sb": ["std", "basic_string"],
    "Ss": ["std", "basic_string"],
    "Si": ["std", "basic_istream"],
    "So": ["std", "basic_ostream"],
    "Sd": ["std", "basic_iostream"],
}
_IDENTIFIER_START = re.compile(r"(?P<mark>[LB]?)(?P<length>\d{1,6})")
_ABI_TAG_MARK = "B"
_NESTED_END = "E"

_INNERMOST_BRACKETS = re.compile(r"(?<=\w)(?<!operator)(?:<[^<>]*>|\([^()]*\))")
_RUST_PATH = re.compile(r"\w+(?:::\w+)+")
# The older scheme writes `<Type as Trait>` as one identifier, with `$LT$` for `<`, `..` for `::`.
_RUST_TRAIT_START = "_$LT$"
_RUST_ESCAPES = re.compile(r"\$\w+?\$")


def demangle(name: str) -> str:
    """The source spelling. A name that is not mangled, or that the demangler rejects, stays raw.

    Raises InputError if that is too long, since nothing can then be said of it.
    """
    if not name.startswith((_ITANIUM_PREFIX, _RUST_PREFIX)):
        return name
    is_unguarded = _is_surely_small(name) or not CAN_RUN_WORKERS
    text = _expand(name) if is_unguarded else _expand_in_helper(name)
    if text is None:
        raise InputError(f"the symbol {name[:60]}... is too large to demangle")
    return text


def readable(name: str) -> str:
    """For showing a name, which may as well stay raw."""
    try:
        return demangle(name)
    except InputError:
        return name


def _is_surely_small(name: str) -> bool:
    if len(name) > _DEEPEST:
        return False
    references = len(_REFERENCES[name[:2]].findall(name))
    expansions = min(references, len(_EXPANSION.findall(name))) if _PACK in name else 0
    return bool(len(name) ** (1 + expansions) << references <= _LONGEST_TEXT // 2)


@lru_cache(maxsize=16)
def _expand_in_helper(name: str) -> str | None:
    return call_within(_SECONDS, _expand, name)


def _expand(name: str) -> str | None:
    try:
        text = pycxxfilt.demangle(name) or name
    except ValueError:
        return name
    return text if len(text) <= _LONGEST_TEXT else None


def brief(name: str) -> str:
    """A function's source name without parameters and template arguments."""
    text = demangle(name).replace("(anonymous namespace)::", "")
    while _INNERMOST_BRACKETS.search(text):
        text = _INNERMOST_BRACKETS.sub("", text)
    return text or name


def kernel_name(name: str) -> str:
    """Every kernel returns nothing, but only a template's name spells that out."""
    return demangle(name).removeprefix("void ")


@cache
def short_kernel_name(name: str) -> str:
    return brief(name).removeprefix("void ")


def owners(name: str) -> tuple[str, ...]:
    """The scopes that a symbol belongs to, outermost first: `llvm`, `llvm::Module`.

    C++ is read from the mangled form, where the owner always comes first. The demangled form may
    start with a return type.
    """
    if name.startswith(_ITANIUM_PREFIX):
        scopes = _itanium_scopes(name)
        if scopes and scopes[0].startswith(_RUST_TRAIT_START):
            unescaped = _RUST_ESCAPES.sub(" ", scopes[0]).replace("..", "::")
            scopes = _rust_scopes(unescaped)
    elif name.startswith(_RUST_PREFIX):
        scopes = _rust_scopes(demangle(name))
    else:
        return ()
    return tuple("::".join(scopes[: depth + 1]) for depth in range(len(scopes)))


def scope_of(name: str) -> str:
    """The innermost class or namespace. `owners` also counts a function template as one."""
    text = brief(name) + "::" * bool(_TYPE_DATA.match(name, len(_ITANIUM_PREFIX)))
    return next((one for one in reversed(owners(name)) if f"{one}::" in text), "")


def _rust_scopes(text: str) -> list[str]:
    path = _RUST_PATH.search(text)
    if not path:
        return []
    scopes = path[0].split("::")
    if path.start() > 0:  # the type in `<a::Type as Trait>::method`, all of which is a scope
        return scopes
    return scopes[:-1]


def _itanium_scopes(name: str) -> list[str]:
    position = len(_ITANIUM_PREFIX)
    type_data = _TYPE_DATA.match(name, position)
    if type_data:
        position = type_data.end()
    wrappers = _WRAPPERS.match(name, position)
    if wrappers:
        position = wrappers.end()
    nested = _NESTED_START.match(name, position)
    if nested:
        position = nested.end()

    scopes: list[str] = []
    abbreviation = name[position : position + 2]
    if abbreviation in _STD_ABBREVIATIONS:
        scopes += _STD_ABBREVIATIONS[abbreviation]
        position += len(abbreviation)
    while identifier := _IDENTIFIER_START.match(name, position):
        position = identifier.end() + int(identifier["length"])
        if identifier["mark"] != _ABI_TAG_MARK:
            scopes.append(name[identifier.end() : position])
        if not nested:
            break

    if type_data:  # the type owns its vtable and typeinfo
        return scopes
    if nested and not name.startswith(_NESTED_END, position):
        return scopes  # more follows, such as a constructor or template arguments
    return scopes[:-1]  # the last one is the symbol's own name
