"""The CUDA runtime, when it is linked statically.

It holds the name of every function of the CUDA API as a string, whichever ones the program calls.
"""

import re

from binaudit.code.regions import program_regions
from binaudit.elf.facts import Facts, per_file
from binaudit.model.summary import LOADED_KINDS

MARK = b"/cudart.shm."  # how the names of the runtime's shared memory start
UNRECOGNISED = (
    "the file is stripped, and binaudit cannot name the functions of its static CUDA runtime",
    "check it before it is stripped",
)
NAMELESS = (
    "the static CUDA runtime does not name this function, and the file is stripped",
    "check it before it is stripped, or narrow the pattern",
)
# The functions that a program can call, but that are not among those that hold their own names.
NAMELESS_FUNCTIONS = (
    "cudaGetExportTable",
    "__cudaGetKernel",
    "__cudaGetProcAddress",
    "__cudaInitModule",
    "__cudaLaunchKernel",
    "__cudaLaunchKernel_ptsz",
    "__cudaPopCallConfiguration",
    "__cudaPushCallConfiguration",
    "__cudaRegisterFatBinary",
    "__cudaRegisterFatBinaryEnd",
    "__cudaRegisterFunction",
    "__cudaRegisterHostVar",
    "__cudaRegisterManagedVar",
    "__cudaRegisterUnifiedTable",
    "__cudaRegisterVar",
    "__cudaUnregisterFatBinary",
)
# What nvcc calls for `kernel<<<...>>>()`, and the public function that each only jumps to.
LAUNCHERS = {
    "__cudaLaunchKernel": "cudaLaunchKernel",
    "__cudaLaunchKernel_ptsz": "cudaLaunchKernel_ptsz",
}

# Functions that came with each major version, from the newest. The runtime holds their names.
_NEW_IN_MAJOR = {
    13: (b"cudaLogsCurrent", b"cudaMemDiscardBatchAsync"),
    12: (b"cudaGraphInstantiateWithParams", b"cudaGraphExecGetFlags"),
    11: (b"cudaCtxResetPersistingL2Cache", b"cudaStreamCopyAttributes"),
}

_API_NAME = re.compile(r"(?:cu|cuda|__cuda)[A-Z]")
_SUFFIX = re.compile(r"_(?:v\d+|ptds|ptsz)\Z")
_PRIVATE_PREFIX = "libcudart_static_"
_RUNTIME_SYMBOL = re.compile(rf"{_PRIVATE_PREFIX}|cuda[A-Z]|__cuda")


@per_file
def has_static_runtime(facts: Facts) -> bool:
    return facts.static_symbols.mentions(_PRIVATE_PREFIX)


def belongs_to_runtime(symbol_name: str) -> bool:
    return _RUNTIME_SYMBOL.match(symbol_name) is not None


def is_internal(symbol_name: str) -> bool:
    """Whether its calls are the runtime's own, which a shared runtime would hide as well."""
    return symbol_name.startswith(_PRIVATE_PREFIX) or symbol_name in NAMELESS_FUNCTIONS


def is_api_name(name: str) -> bool:
    return _API_NAME.match(name) is not None


def without_suffixes(name: str) -> list[str]:
    """What is left as each suffix that CUDA's headers add is taken off in turn."""
    names = []
    while suffix := _SUFFIX.search(name):
        name = name[: suffix.start()]
        names.append(name)
    return names


def has_mark(facts: Facts) -> bool:
    """Whether the file holds the runtime, by a sign that stripping leaves."""
    # The runtime always calls this function, so most files are spared the search.
    uses_shared_memory = facts.dynamic_symbols.mentions("shm_open")
    if facts.needed and not uses_shared_memory:
        return False
    return _holds(facts, MARK)


@per_file
def static_majors(facts: Facts) -> frozenset[int] | None:
    """The runtime's major version, in a set that is empty if it is not known. None without one."""
    if not has_static_runtime(facts) and not has_mark(facts):
        return None
    for major, names in _NEW_IN_MAJOR.items():
        if all(_holds(facts, name + b"\0") for name in names):
            return frozenset([major])
    return frozenset()


@per_file
def has_stripped_runtime(facts: Facts) -> bool:
    if facts.kind not in LOADED_KINDS or not facts.is_stripped:
        return False
    return not has_static_runtime(facts) and has_mark(facts)


def has_launchers(facts: Facts) -> bool:
    """Whether the runtime is new enough for them, by a sign that stripping leaves."""
    return _holds(facts, b"__cudaLaunchKernel\0")


def _holds(facts: Facts, text: bytes) -> bool:
    regions = program_regions(facts)
    return any(region.contents.holds(text) for region in regions if not region.is_only_code)
