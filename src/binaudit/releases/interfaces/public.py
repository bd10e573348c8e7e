"""Which of a library's files, types and exports its users can see."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import Path
from posixpath import basename, normpath

from binaudit.dwarf.system_headers import is_system_header
from binaudit.model.data_types import DataType, Enumeration, ExportTypes, Record
from binaudit.names.mangling import demangle, scope_of
from binaudit.names.paths import (
    is_header,
    is_in_include_directory,
    is_installed_header,
    is_source_file,
    parents,
)
from binaudit.patterns import NO_PATTERNS, Form, Pattern, PatternSet, parse_pattern
from binaudit.releases.interfaces.header_text import HeaderText, scan_header
from binaudit.releases.interfaces.interface import Export, Interface
from binaudit.releases.interfaces.type_names import last_name
from binaudit.releases.interfaces.types.table import template_name

_PRIVATE_VERSION = re.compile(r"(?:^|_)PRIVATE(?:_|$)")
# Compilers, interpreters and Fortran call these with no header.
_NEEDS_NO_HEADER = re.compile(r"_Unwind_|GOMP_|GOACC_|PyInit_|Java_|JNI_|napi_|luaopen_|[a-z]\w*_$")
_QUALIFIED_NAME = re.compile(r"\w+(?:::\w+)*")
_NO_HEADER = "<no header>"
_MOST_DIRECTORIES = 20_000
_MOST_STRAY_NAMES = 2


class Public:
    """The headers that `patterns` name; else those that `old` ships; else any."""

    def __init__(self, old: Interface, patterns: PatternSet) -> None:
        self.old = old
        self._patterns = patterns
        self.is_private_file = cache(self._is_private_file)
        if patterns:
            self._shipped = {path for path in old.headers if _matches(patterns, path)}
            alone = [PatternSet([pattern]) for pattern in patterns]
            self.has_text = all(any(_matches(one, path) for path in self._shipped) for one in alone)
        else:
            self._shipped = set(old.headers if old.has_own_headers else ())
            self.has_text = old.has_own_headers
        self._shipped_names = set(map(basename, self._shipped))
        self.is_known = bool(patterns) or self.has_text

    def is_public_header(self, path: str) -> bool:
        """A header is installed elsewhere than it is built, so only its name can tell."""
        if basename(path) in self._shipped_names or _matches(self._patterns, path):
            return True
        return not path.startswith("/") and self._file_names.matches_name(basename(path))

    @cached_property
    def _file_names(self) -> PatternSet:
        """What is left of the patterns that may name a directory which a snapshot has left out."""
        if self.old.types is None or self.old.types.directories:
            return NO_PATTERNS
        known = {*self.old.headers, *(one.file for one in _definitions(self.old.types))}
        return PatternSet(
            _last_part(pattern)
            for pattern in self._patterns
            if not is_in_include_directory(f"{pattern.text}/*")
            and not any(_matches(PatternSet([pattern]), path) for path in known)
        )

    def _is_private_file(self, path: str) -> bool:
        if not self.is_known:
            return is_source_file(path)
        if self._patterns:
            return bool(path) and not self.is_public_header(path)
        return not self.may_be_included(path)

    def may_be_included(self, path: str) -> bool:
        """By a program, if only through another header."""
        if not path or is_installed_header(path) or is_system_header(path):
            return True
        if self.has_text:
            return basename(path) in self._included_names
        return not (is_source_file(path) if self.is_in_doubt else self.is_private_file(path))

    @cached_property
    def _included_names(self) -> set[str]:
        """Of the public headers, and of all that those include."""
        names = set(self._shipped_names)
        while True:
            reached = [one for path, one in self.old.headers.items() if basename(path) in names]
            more = {name for header in reached for name in header.includes} - names
            if not more:
                return names
            names |= more

    @cached_property
    def defined_names(self) -> set[str]:
        headers = self.old.headers.items()
        return {name for path, one in headers if self.may_be_included(path) for name in one.defines}

    @cached_property
    def types(self) -> ExportTypes | None:
        """The old ones, placed as the shipped headers say: one may be made from other files."""
        if self.old.types is None:
            return None
        compiled = {basename(one.file) for one in _definitions(self.old.types)}
        made = [path for path in sorted(self._shipped) if basename(path) not in compiled]
        homes = {name: path for path in made for name in self.old.headers[path].defines}

        handles = {name for path in self._shipped for name in self.old.headers[path].handles}

        def at_home(one: DataType) -> DataType:
            if not isinstance(one, Record | Enumeration) or not one.name:
                return one
            if self.is_private_file(one.file):
                return replace(one, file=homes.get(last_name(one.name), one.file))
            # A private header may have the file name of a shipped one.
            is_namesake = basename(one.file) in self._shipped_names
            is_unseen = not one.file or (is_namesake and not is_installed_header(one.file))
            if self.has_text and is_unseen and last_name(one.name) in handles:
                return replace(one, file=_NO_HEADER)
            return one

        return replace(self.old.types, table=[at_home(one) for one in self.old.types.table])

    @cached_property
    def is_in_doubt(self) -> bool:
        """Whether the patterns match nothing, and so may be misspelt."""
        if not self._patterns or self._shipped:
            return False
        files = {one.file for one in _definitions(self.types) if not is_installed_header(one.file)}
        return not any(map(self.is_public_header, chain(files, _working_tree())))

    @cached_property
    def in_checkout(self) -> list[HeaderText]:
        """These are today's headers: they can show that a name is public, but never private."""
        paths = _working_tree() if self._patterns else ()
        files = [Path(one) for one in paths if is_header(one) and self.is_public_header(one)]
        readable = [file for file in files if file.is_file() and os.access(file, os.R_OK)]
        return [scan_header(file.read_bytes()) for file in readable]

    @cached_property
    def _is_a_compilers_runtime(self) -> bool:
        names = {one.name for one in self.old.exports if not one.declared_in}
        return sum(name.startswith("__") for name in names) > _MOST_STRAY_NAMES

    def hides(self, export: Export) -> bool:
        """Whether no program can have used it."""
        if _PRIVATE_VERSION.search(export.version):
            return True
        # A hidden version serves programs that were built with earlier headers.
        if not self.has_text or export.hidden or _NEEDS_NO_HEADER.match(export.name):
            return False
        if export.name.startswith("__") and self._is_a_compilers_runtime:
            return False
        if not any(map(self.may_be_included, export.declared_in)):
            return True
        files = self.files_of_class(export)
        if not files or any(map(self.may_be_included, files)):
            return False
        # A header may name a class and keep its definition from programs.
        return last_name(scope_of(export.name)) not in self.defined_names

    def files_of_class(self, export: Export) -> set[str]:
        """Those that define the class of which it is a member."""
        return self._files_defining([scope_of(export.name)])

    def files_of_types(self, export: Export) -> set[str]:
        """Those that define the types in its name. A template is told by its arguments."""
        names = _QUALIFIED_NAME.findall(demangle(export.name))
        return self._files_defining([*names, *(name.rpartition("::")[0] for name in names)])

    def _files_defining(self, names: Iterable[str]) -> set[str]:
        return {file for name in names if name for file in self._files_by_type.get(name, ())}

    @cached_property
    def _files_by_type(self) -> dict[str, set[str]]:
        files = defaultdict(set)
        for one in _definitions(self.types):
            files[template_name(one) if isinstance(one, Record) else one.name].add(one.file)
        return files


def _matches(patterns: PatternSet, path: str) -> bool:
    tidy = normpath(path).lstrip("/")
    return any(map(patterns.matches_name, (tidy, *parents(tidy))))


def _last_part(pattern: Pattern) -> Pattern:
    name = basename(pattern.text)
    names_a_file = pattern.form is Form.GLOB and "." in name
    return parse_pattern(name if names_a_file else "*", pattern.domain)


def _definitions(types: ExportTypes | None) -> Iterable[Record | Enumeration]:
    table = types.table if types else ()
    return (one for one in table if isinstance(one, Record | Enumeration) and one.file)


def _working_tree() -> Iterator[str]:
    for directory, _, names in islice(os.walk("."), _MOST_DIRECTORIES):
        yield from (f"{directory}/{name}" for name in names)
