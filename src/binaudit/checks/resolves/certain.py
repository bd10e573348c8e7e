"""`symbols: certain`: of the imports that no loaded file defines, those that nothing else can."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property

from binaudit.checks.framework.advice import PRELOADED
from binaudit.checks.framework.check import Violation
from binaudit.inputs.model import Binary
from binaudit.loader.binding import Linkage
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import Supplier
from binaudit.loader.process import Process
from binaudit.model.items import Evidence
from binaudit.names.c_libraries import runtime_symbols
from binaudit.patterns import PatternSet

_OF_LIBSTDCXX = re.compile(
    r"_Z(T[CVIST]|T[hv][n0-9_]+|GV|GTt)?N?K?(S[abdiost]|9__gnu_cxx|10__cxxabiv1|11__gnu_debug)"
    r"|_Z(n[aw]|d[al]|T[IS]P?K?[a-zD])|__(cxa_|gxx_|dynamic_cast|once_proxy)"
)
_NODE_API = ("napi_", "node_api_")
# What `node` exports: itself, V8, libuv, and the OpenSSL, zlib, ICU and others that it contains.
_OF_NODE = re.compile(
    r"_Z.*(?:2v8|4node|5cppgc|v8_inspector|7simdutf|3ada|icu_\d)"
    r"|(?:node|uv|ares|nghttp2|llhttp|ada|OpenSSL|[a-z]2[a-z])_|Brotli|u\w+_\d\d$"
    r"|[A-Z][A-Z0-9]+(?:v\d)?(?:_|$)|inflate|deflate|gz|crc32|adler32|zlib|zError|(?:un)?compress"
)
_C_DRIVERS = ("libcuda.so", "libnvidia-ml.so")
_PYTHON_MODULE = re.compile(r"\.(cpython-[^.]+|abi3[^.]*|pypy[^.]+)\.so$")
_START_OF_CXX_NAME = re.compile(r"_Z(NK?)?")
_LENGTH = re.compile(r"\d{1,4}")
_OLD_STRING_OR_LIST = re.compile(r"S[sb]|St4list")
_FIX = (
    "Link against the library that defines it, built with the same ABI. If the host program loads "
    f"that library first, give it with --with, and {PRELOADED}"
)


class CertainlyUndefined:
    def __init__(
        self, layout: Layout, linkages: Mapping[Binary, Linkage], self_contained: PatternSet
    ) -> None:
        self._layout = layout
        self._self_contained = self_contained
        self._linkages = linkages
        self._cxx_exports = cache(self._cxx_exports_by_name)

    def among(self, violations: Iterable[Violation], process: Process) -> Iterator[Violation]:
        for violation in violations:
            if violation.moot_if_failed:  # beside a library that was not loaded, nothing is certain
                continue
            if violation.operator != "symbol" or (violation.version and violation.status == "fail"):
                yield violation
            elif (evidence := self._proof(violation.subject, process)) is not None:
                yield replace(
                    violation,
                    status="fail",
                    problem="imports {n} symbol{s} that nothing defines",
                    evidence=evidence,
                    help=_FIX,
                )

    def role_of(self, root: Binary) -> Hashable:
        """All that `among` takes from a root, besides its kind, to judge another file."""
        exports = self._cxx_exports(root)
        rivals = [name for key in exports if key in self._cxx_imports for name in exports[key]]
        return self._has_known_host(root), _is_addon(root), frozenset(rivals)

    @cached_property
    def _cxx_imports(self) -> set[str]:
        names: set[str] = set()
        for linkage in self._linkages.values():
            names.update(_qualified_name(symbol.name) for symbol in linkage.imports)
        return names - {""}

    def _proof(self, name: str, process: Process) -> Evidence | None:
        """None if something that was not read may define the name."""
        is_program = process.root.summary is not None and process.root.summary.kind != "library"
        if name in runtime_symbols():
            return None
        if not is_program and (name.startswith(_NODE_API) or name in self._defined_anywhere):
            return None
        if _is_addon(process.root.binary) and (_OF_NODE.match(name) or _OF_LIBSTDCXX.match(name)):
            return None
        if library := self._with_other_string_abi(name, process):
            wanted = int("cxx11" not in name)
            return (
                f"{library.inner} has it for the other C++ string ABI",
                f"compile with -D_GLIBCXX_USE_CXX11_ABI={wanted}",
            )
        if not is_program and not self._has_known_host(process.root.binary):
            return None
        return None if _machine_may_define(name, process) else ()

    def _has_known_host(self, library: Binary) -> bool:
        """Python or Node.js loads it, or it expects nothing of the program that does."""
        if self._self_contained.matches_name(self._layout.summaries[library].soname or ""):
            return True
        if _is_addon(library) or _PYTHON_MODULE.search(library.names[0].name):
            return True
        return bool(self._layout.bundle.platform_tags(library.inner))

    @cached_property
    def _defined_anywhere(self) -> set[str]:
        """Any shipped file may be the host program, or be opened first with RTLD_GLOBAL."""
        names: set[str] = set()
        for linkage in self._linkages.values():
            names.update(linkage.exports)
        return names

    def _with_other_string_abi(self, name: str, process: Process) -> Binary | None:
        qualified = _qualified_name(name)
        if not qualified:
            return None
        for loaded in process.loaded:
            for other in self._cxx_exports(loaded.binary).get(qualified, ()):
                if _is_old_form_of(name, other) or _is_old_form_of(other, name):
                    return loaded.binary
        return None

    def _cxx_exports_by_name(self, binary: Binary) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        linkage = self._linkages.get(binary)
        if linkage is None:
            return found
        for name in linkage.exports:
            found[_qualified_name(name)].append(name)
        return found


def _is_addon(library: Binary) -> bool:
    return library.names[0].name.endswith(".node")


def _machine_may_define(name: str, process: Process) -> bool:
    is_cxx = name.startswith("_Z")
    for edge in process.edges():
        if edge.state != "system":
            continue
        if edge.name.startswith("libstdc++"):
            may_define = _OF_LIBSTDCXX.match(name) is not None
        elif edge.supplier is Supplier.RUNTIME:
            may_define = process.is_musl and not is_cxx
        elif edge.supplier is Supplier.WHEEL_TAG or edge.name.startswith(_C_DRIVERS):
            may_define = not is_cxx
        else:
            may_define = True
        if may_define:
            return True
    return False


def _qualified_name(mangled: str) -> str:
    """The start of a C++ name, up to its parameters or its first template. Empty for any other."""
    start = _START_OF_CXX_NAME.match(mangled)
    if start is None:
        return ""
    end = start.end()
    while length := _LENGTH.match(mangled, end):
        end = length.end() + int(length[0])
        if not start[1]:
            break
    return mangled[:end] if end > start.end() else ""


def _is_old_form_of(old: str, new: str) -> bool:
    if "cxx11" in old or "cxx11" not in new:
        return False
    # A function that only returns a string differs by a tag.
    return new.replace("B5cxx11", "") == old or _OLD_STRING_OR_LIST.search(old) is not None
