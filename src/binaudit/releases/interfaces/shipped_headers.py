"""Writes into an interface what the headers of its release say of it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product

from binaudit.names.mangling import brief, demangle
from binaudit.names.paths import is_in_include_directory
from binaudit.releases.artifacts import unversioned_path
from binaudit.releases.interfaces.definitions import Definitions
from binaudit.releases.interfaces.header_text import HeaderText, scan_header
from binaudit.releases.interfaces.interface import Export, Header, Interface

_PART_OF_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_DECORATION = re.compile(r"(?:^.* |^|::)operator\b.*|\[abi:\w+\]|\b(?:const|volatile)\b|[&*~]")
_QUALIFIED_NAME = re.compile(r"(?:.* )?(\w+(?:::\w+)*)")
_MEMBER_TEMPLATE = re.compile(r">::\w+<")
# Headers that name fewer of a library's exports may be those of another library beside it.
_LEAST_SHARE = 0.1


class ShippedHeaders:
    """Those of one release. `texts` is `Inventory.headers`, from a `Search` with `headers=True`.

    No policy has a say in what `describe` adds, so its result may be stored, and later be
    compared under any `headers`.
    """

    def __init__(self, texts: Mapping[str, bytes]) -> None:
        self._texts = texts
        self._definitions = Definitions(texts.values())

    def describe(self, interface: Interface) -> Interface:
        if interface.headers or not self._texts:  # a snapshot may have its own
            return interface
        return replace(
            interface,
            exports=[self._describe_export(export) for export in interface.exports],
            headers=self._headers,
            has_own_headers=self._are_those_of(interface),
            definitions=self._definitions,
        )

    @cached_property
    def _scanned(self) -> dict[str, HeaderText]:
        texts: dict[str, bytes] = defaultdict(bytes)
        for path, text in sorted(self._texts.items()):
            texts[unversioned_path(path)] += text
        return {path: scan_header(text) for path, text in texts.items()}

    @cached_property
    def _paths(self) -> dict[str, dict[str, set[str]]]:
        """For each field of `HeaderText`, the headers that have each word."""
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for path, text in self._scanned.items():
            for field, words in text._asdict().items():
                for word in words:
                    found[field][word].add(path)
        return found

    def _having(self, field: str, *words: str) -> set[str]:
        return {path for word in words for path in self._paths[field].get(word, ())}

    @cached_property
    def _headers(self) -> dict[str, Header]:
        return {
            path: Header(
                defines=tuple(sorted(text.types | text.namespaces)),
                includes=tuple(sorted(text.includes)),
                handles=tuple(sorted(filter(self._is_never_defined, text.forward))),
                macros=text.macros,
            )
            for path, text in self._scanned.items()
            if not self._is_source(posixpath.basename(path))
        }

    def _is_never_defined(self, name: str) -> bool:
        return not self._having("heads", name) and not self._having("arguments", name)

    def _is_source(self, name: str) -> bool:
        """As fmt's `format-inl.h`: only a program that does without the library includes it."""
        return bool(self._having("header_only_includes", name)) and not self._having(
            "includes", name
        )

    def _are_those_of(self, interface: Interface) -> bool:
        names = {self._telling_name(one) for one in interface.exports if not one.is_incidental}
        places = (self._having("words", name) for name in names)
        named = sum(any(map(is_in_include_directory, paths)) for paths in places)
        return named > _LEAST_SHARE * len(names)

    def _describe_export(self, export: Export) -> Export:
        name = self._telling_name(export)
        if not name:
            return export._replace(declared_in=tuple(self._headers))
        pasted = [piece for piece in self._paths["pasted"] if piece in name]
        paths = self._having("words", name)
        paths |= self._having("arguments", *_runs_of_parts(name)) | self._having("pasted", *pasted)
        return export._replace(
            declared_in=tuple(sorted(paths & self._headers.keys())),
            is_extern_template=export.is_incidental and self._is_extern_template(export, name),
        )

    def _is_extern_template(self, export: Export, name: str) -> bool:
        """A typedef may hide the argument, but an instance that is not used was asked for."""
        if not self._having("extern_templates", f"{name}<{name}"):
            return False
        text = demangle(export.name)
        first = re.search(rf"\b{name}<(?:\w+::)*(?:basic_)?(\w+)", text)
        if first is None or _MEMBER_TEMPLATE.search(text):
            return export.is_unused
        return export.is_unused or bool(self._having("extern_templates", f"{name}<{first[1]}"))

    def _telling_name(self, export: Export) -> str:
        """What a header must spell to declare it. Empty if there is no such word.

        Of a member that is its class, since macros and the compiler add members.
        """
        if not export.name.startswith("_Z"):
            return export.name
        qualified = _QUALIFIED_NAME.fullmatch(_DECORATION.sub("", brief(export.name)).strip())
        if qualified is None or qualified[1] == export.name:
            return ""
        *scopes, name = qualified[1].split("::")
        return scopes[-1] if scopes and not self._having("namespaces", scopes[-1]) else name


def _runs_of_parts(name: str) -> Iterator[str]:
    """`d2i_X509` gives `d2i`, `X509`, `i_X` and so on."""
    parts = list(_PART_OF_NAME.finditer(name))
    for first, last in product(parts, parts):
        if first.start() <= last.start():
            yield name[first.start() : last.end()]
