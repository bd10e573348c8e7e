"""C++ and Rust symbol names: how they read, and which namespace owns them."""

import re

import pycxxfilt

# What may stand between `_Z` and the name: vtables, typeinfo, guards, thunks and local scopes.
_TYPE_DATA = re.compile(r"T[VTISC][PKVr]*")
_WRAPPERS = re.compile(r"(?:T[HW]|G[VR]|GT[tn]|Tc?(?:hn?\d+_|vn?\d+_n?\d+_){1,2}|Z)*")
_NESTED = re.compile(r"N[rVKROH]*")
_LENGTH = re.compile(r"([LB]?)(\d{1,6})")
_STD = {
    "St": [],
    "Sa": ["allocator"],
    "Sb": ["basic_string"],
    "Ss": ["basic_string"],
    "Si": ["basic_istream"],
    "So": ["basic_ostream"],
    "Sd": ["basic_iostream"],
}
_INNERMOST_BRACKETS = re.compile(r"(?<=\w)(?<!operator)(?:<[^<>]*>|\([^()]*\))")
_RUST_PATH = re.compile(r"\w+(?:::\w+)+")
_RUST_ESCAPES = re.compile(r"\$\w+?\$")


def demangle(name: str) -> str:
    """The source spelling. A name that is not mangled, or that the demangler rejects, stays raw."""
    if not name.startswith(("_Z", "_R")):
        return name
    try:
        return pycxxfilt.demangle(name) or name
    except ValueError:
        return name


def brief(name: str) -> str:
    """A function's source name without parameters and template arguments."""
    text = demangle(name).replace("(anonymous namespace)::", "")
    while (shorter := _INNERMOST_BRACKETS.sub("", text)) != text:
        text = shorter
    return text or name


def owners(name: str) -> tuple[str, ...]:
    """The scopes that a symbol belongs to, outermost first: `llvm`, `llvm::Module`.

    C++ is read from the mangled form, where the owner always comes first. The demangled form may
    start with a return type.
    """
    if name.startswith("_Z"):
        scopes = _itanium_scopes(name)
        if scopes and scopes[0].startswith("_$LT$"):  # older Rust: <Type as Trait>::method
            scopes = _rust_scopes(_RUST_ESCAPES.sub(" ", scopes[0]).replace("..", "::") + "::")
    elif name.startswith("_R"):
        scopes = _rust_scopes(demangle(name))
    else:
        return ()
    return tuple("::".join(scopes[: depth + 1]) for depth in range(len(scopes)))


def _rust_scopes(text: str) -> list[str]:
    path = _RUST_PATH.search(text)
    if not path:
        return []
    scopes = path[0].split("::")
    return scopes if path.start() else scopes[:-1]


def _itanium_scopes(name: str) -> list[str]:
    type_data = _TYPE_DATA.match(name, 2)
    at = type_data.end() if type_data else 2
    if wrappers := _WRAPPERS.match(name, at):
        at = wrappers.end()
    if nested := _NESTED.match(name, at):
        at = nested.end()
    scopes: list[str] = []
    if name[at : at + 2] in _STD:
        scopes = ["std", *_STD[name[at : at + 2]]]
        at += 2
    while length := _LENGTH.match(name, at):
        at = length.end() + int(length[2])
        if length[1] != "B":  # an ABI tag is no scope
            scopes.append(name[length.end() : at])
        if not nested:
            break
    ends_in_own_name = not type_data and (not nested or name[at : at + 1] == "E")
    return scopes[:-1] if ends_in_own_name else scopes
