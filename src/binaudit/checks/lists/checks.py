"""The check of each list. Most have just the shared operators; a few add options or notices."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from binaudit.checks.framework.check import Check, FileCheck, Notice, Outcome, Said, Violation
from binaudit.checks.framework.file_list import FileList, reject_impossible
from binaudit.checks.framework.list_check import Count, SearchCheck, SetCheck
from binaudit.checks.framework.operators import DENY
from binaudit.checks.framework.options import ExcusingNames, Flag, NamePatterns, OneOrMore
from binaudit.checks.lists.compiler_flags import COMPILER_FLAGS, require_in_every_unit
from binaudit.checks.lists.initializers import (
    INITIALIZERS,
    count_initializers,
    list_by_name,
    read_initializers,
)
from binaudit.checks.lists.linkage import RPATH, RUNPATH, SEARCH_PATH
from binaudit.checks.lists.renames import with_renames
from binaudit.checks.lists.symbol_sections import in_sections, section_names
from binaudit.checks.lists.symbols import CALLS, EXPORTS, IMPORTS, SYMBOLS, list_calls
from binaudit.code.calls.functions import defined_functions
from binaudit.dwarf.recorded_flags import recorded_flags
from binaudit.elf.facts import Facts
from binaudit.model.items import Item, Listing
from binaudit.model.units import listed
from binaudit.patterns import NO_PATTERNS, Domain, PatternSet

_USE_RUNPATH = (
    "Link with -Wl,--enable-new-dtags. "
    "To accept either tag, check 'search_path' instead of 'runpath'."
)
_USE_RPATH = (
    "To judge either tag, check 'search_path' instead of 'rpath'. "
    "To get RPATH, link with -Wl,--disable-new-dtags."
)
# Make reads `$O` as a variable, and a shell `$ORIGIN` or `$$`. Too much quoting stays in the entry.
_MANGLED_ORIGIN = re.compile(r"[^/]*RIGIN\b.*|/\.\.(?:/.*)?")
_RESTORE_ORIGIN = (
    "A shell or make has mangled $ORIGIN. Write '$ORIGIN' in single quotes, and '$$ORIGIN' in a "
    "Makefile; CMAKE_INSTALL_RPATH takes it plain."
)
_DROP_EMPTY_ENTRY = (
    "Remove the stray ':', which makes an empty entry; patchelf --set-rpath can. If CMake built "
    "the file, ship what it installs, or set CMAKE_BUILD_WITH_INSTALL_RPATH=ON."
)
_ANCHOR_ENTRY = "Start the entry with $ORIGIN/, the file's directory (CMake: CMAKE_INSTALL_RPATH)."


class FileListSearch(SearchCheck, FileCheck):
    file_list: ClassVar[FileList]

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        if not self.file_list.applies_to(facts):
            return None
        return self.amend(self.judge(self.listing(facts)), facts, siblings)

    def listing(self, facts: Facts) -> Listing:
        return self.file_list.items(facts, self.wanted())

    def amend(self, found: list[Violation], facts: Facts, rule: Sequence[Check]) -> Sequence[Said]:
        """What the operators found, with what this list adds. `rule` has the rule's checks."""
        return found


def _is_checked(file_list: FileList, checks: Sequence[Check]) -> bool:
    return any(
        isinstance(check, FileListSearch) and check.file_list is file_list for check in checks
    )


class FileListCheck(FileListSearch, SetCheck):
    @property
    def advice(self) -> str:
        if self.wants_none and self.file_list.fix_to_have_none:
            return self.file_list.fix_to_have_none
        return self.fix

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        for patterns in (self.deny, self.require, self.allow, self.exactly):
            if patterns:
                reject_impossible(self.file_list, patterns)
        return self


class _SearchPath(FileListCheck):
    def amend(self, found: list[Violation], facts: Facts, rule: Sequence[Check]) -> Sequence[Said]:
        if self.wants_none:
            return found
        return [replace(violation, help=_advice_on_entry(violation)) for violation in found]


def _advice_on_entry(violation: Violation) -> str:
    entry = violation.subject
    if violation.operator not in ("allow", DENY) or entry.startswith(("$ORIGIN", "${ORIGIN}")):
        return ""
    if _MANGLED_ORIGIN.fullmatch(entry):
        return _RESTORE_ORIGIN
    if entry.startswith("/"):
        return ""
    return _ANCHOR_ENTRY if entry else _DROP_EMPTY_ENTRY


class _Runpath(FileListCheck):
    def amend(self, found: list[Violation], facts: Facts, rule: Sequence[Check]) -> Sequence[Said]:
        """A file with only RPATH has no RUNPATH entry to object to, and must not pass for that."""
        has_only_rpath = facts.rpath is not None and facts.runpath is None
        if not has_only_rpath or _is_checked(RPATH, rule):
            return found
        if not found:
            problem = "has the old search-path tag"
            found = [Violation(subject="DT_RPATH", operator="tag", problem=problem)]
        advice = _USE_RUNPATH
        if self.wants_none:
            advice = f"{self.advice} To accept RPATH, check 'rpath' in the same rule."
        cause = f"it has only RPATH {facts.rpath}, which the loader uses instead"
        return [_blame_other_tag(violation, cause, advice) for violation in found]


class _Rpath(FileListCheck):
    def amend(self, found: list[Violation], facts: Facts, rule: Sequence[Check]) -> Sequence[Said]:
        """The loader ignores RPATH in a file with RUNPATH, which must not pass unseen."""
        # To forbid the old tag altogether is to ask for RUNPATH, and says nothing of directories.
        if facts.runpath is None or self.wants_none:
            return found
        if _is_checked(RUNPATH, rule) or _is_checked(SEARCH_PATH, rule):
            return found
        if not found:
            problem = "has a search path that 'rpath' does not see"
            found = [Violation(subject="DT_RUNPATH", operator="tag", problem=problem)]
        cause = f"it has RUNPATH {facts.runpath}, which the loader uses instead"
        return [_blame_other_tag(violation, cause, _USE_RPATH) for violation in found]


def _blame_other_tag(violation: Violation, cause: str, advice: str) -> Violation:
    # A count keeps its figures. Other evidence says only that the list is empty.
    figures = violation.evidence if violation.value is not None else ()
    return replace(violation, evidence=(*figures, cause), help=advice)


class SymbolSearch(FileListSearch):
    demangled: Flag = Field(False, description="Match every pattern against demangled C++ names.")
    binding: OneOrMore[Literal["global", "weak", "unique", "local"]] | None = Field(
        None, min_length=1, description="Check only symbols with one of these bindings."
    )
    type: OneOrMore[Literal["func", "object", "tls", "ifunc", "notype"]] | None = Field(
        None, min_length=1, description="Check only symbols of one of these types."
    )

    @classmethod
    def parse(cls, data: Any) -> Self:
        # This option decides how the patterns are parsed, so it is read before them.
        if isinstance(data, dict) and str(data.get("demangled")).lower() == "true":
            return cls.model_validate(data, context={"domain": Domain.DEMANGLED})
        return super().parse(data)

    @field_validator("deny")
    @classmethod
    def _widen_denied(cls, patterns: PatternSet) -> PatternSet:
        return cls.file_list.widen(patterns)

    def admits(self, item: Item) -> bool:
        # A name that is known only as a string has no binding or type, and stays in doubt.
        if self.binding and item.binding and item.binding not in self.binding:
            return False
        # The linker learns an import's type only from a library that it is given.
        may_be_of_any_type = item.type == "notype" and not item.defined
        if self.type and item.type and not may_be_of_any_type:
            return item.type in self.type
        return True


class SymbolCheck(SymbolSearch, SetCheck):
    section: NamePatterns | None = Field(
        None, description="Check only the symbols that lie in these sections."
    )
    except_section: ExcusingNames = Field(
        NO_PATTERNS, description="Ignore the symbols that lie in these sections."
    )

    def listing(self, facts: Facts) -> Listing:
        listing = super().listing(facts)
        if self.section is None and not self.except_section:
            return listing
        sections = facts.headers.sections
        return in_sections(listing, sections, only=self.section, never=self.except_section)

    def amend(self, found: list[Violation], facts: Facts, rule: Sequence[Check]) -> Sequence[Said]:
        """A misspelt section would hide every symbol."""
        if self.section is None or not facts.headers.sections:
            return found
        names = section_names(facts.headers.sections).values()
        unmatched = self.section.unmatched(Item(name) for name in names)
        if not unmatched:
            return found
        shown = listed([pattern.text for pattern in unmatched])
        return [*found, Notice(message=f"has no section that matches {shown}")]


class _Symbols(SymbolCheck):
    defined: Flag | None = Field(
        None, description="Check only defined symbols, or with `false` only undefined ones."
    )

    def admits(self, item: Item) -> bool:
        if self.defined is not None and item.defined != self.defined:
            return False
        return super().admits(item)


class _Calls(SymbolSearch):
    strict: Flag | None = Field(
        None,
        description="Whether a file that lost its function names is unknown. By default it is, "
        "unless each pattern is for the C library's or CUDA's API.",
    )

    @field_validator("require")
    @classmethod
    def _with_renames(cls, patterns: PatternSet) -> PatternSet:
        return with_renames(patterns)

    def listing(self, facts: Facts) -> Listing:
        return list_calls(facts, self.wanted(), strict=self.strict)


class _Imports(SymbolSearch, SetCheck):
    """Also gives notice of a denied function that is linked statically, and so is no import."""

    @field_validator("count")
    @classmethod
    def _widen_counted(cls, count: Count | None) -> Count | None:
        if count is None or count.of is None:
            return count
        return count.model_copy(update={"of": with_renames(count.of)})

    def amend(self, found: list[Violation], facts: Facts, rule: Sequence[Check]) -> Sequence[Said]:
        already_denied = any(violation.operator == DENY for violation in found)
        if not self.deny or already_denied or _is_checked(CALLS, rule):
            return found
        return [*found, *self._static_copies(facts)]

    def _static_copies(self, facts: Facts) -> Iterator[Notice]:
        defined = defined_functions(facts, self.deny)
        names = {symbol.name for symbol in defined if not self.except_.matches(symbol.as_item())}
        if names:
            shown = listed(sorted(names))
            yield Notice(
                message=f"defines {shown} itself, where 'imports' cannot see a use; 'calls' can"
            )


class _Initializers(FileListCheck):
    """Runs `count` apart from the other operators, since it needs no names."""

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        if not self.file_list.applies_to(facts):
            return None
        found = read_initializers(facts)
        without_count = self.model_copy(update={"count": None})
        violations = without_count.judge(list_by_name(found, without_count.wanted()))
        if self.count is not None:
            violations += count_initializers(found, self.count, self.except_)
        return violations


class _CompilerFlags(FileListCheck):
    """Runs `require` on each unit, and the other operators on the flags of all units together."""

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        if not self.file_list.applies_to(facts):
            return None
        if not facts.has_code and not facts.linkage_gap and not recorded_flags(facts).compilations:
            return None
        violations = [v for v in self.judge(self.listing(facts)) if v.operator != "require"]
        return [*require_in_every_unit(recorded_flags(facts), self.required), *violations]

    def listing(self, facts: Facts) -> Listing:
        counted = self.count.of if self.count else None
        return self.file_list.items(facts, self.deny + self.order + (counted or NO_PATTERNS))


# Every other list gets a plain FileListCheck.
_BASE_CLASSES: dict[FileList, type[FileListSearch]] = {
    IMPORTS: _Imports,
    EXPORTS: SymbolCheck,
    SYMBOLS: _Symbols,
    CALLS: _Calls,
    INITIALIZERS: _Initializers,
    SEARCH_PATH: _SearchPath,
    RUNPATH: _Runpath,
    RPATH: _Rpath,
    COMPILER_FLAGS: _CompilerFlags,
}


@cache
def check_for(file_list: FileList) -> type[FileCheck]:
    """Makes a subclass with the list's name, words and traits."""
    base = _BASE_CLASSES.get(file_list, FileListCheck)
    attributes = {
        "__module__": __name__,
        "__doc__": file_list.doc,
        "key": file_list.name,
        "file_list": file_list,
        "domain": file_list.domain,
        "kinds": file_list.kinds,
        "judges_search_path": file_list.domain is Domain.SEARCH_PATH,
        "wording": file_list.wording,
        "fix": file_list.fix,
        "example": file_list.example,
    }
    return type(file_list.name, (base,), attributes)
