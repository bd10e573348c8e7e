"""One check for each per-file subject, all with the same operators."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from binaudit.checks.framework.check import Check, FileCheck
from binaudit.checks.framework.legacy import Outcome, Violation
from binaudit.checks.framework.operators import SearchCheck, SetCheck
from binaudit.checks.framework.options import Flag, OneOrMore
from binaudit.checks.framework.subject import Subject, reject_impossible
from binaudit.checks.lists.subjects import SUBJECTS
from binaudit.errors import suggest
from binaudit.model.items import Item
from binaudit.model.units import some
from binaudit.patterns import Domain, PatternSet

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts

_RENAMED_BY_GLIBC = re.compile(r"__(?:isoc\d\d_)?([a-z]\w*?)(?:64)?(?:_chk|_2)?|([a-z_]+)64")
class SubjectSearch(SearchCheck, FileCheck):
    subject: ClassVar[Subject]

    @classmethod
    def parse(cls, data: Any) -> Self:
        demangled = isinstance(data, dict) and str(data.get("demangled")).lower() == "true"
        return cls.model_validate(
            data, context={"domain": Domain.DEMANGLED if demangled else cls.domain}
        )

    def check_file(self, facts: "Facts", siblings: Sequence[Check]) -> Outcome:
        if not self.subject.applies_to(facts):
            return None
        return self.judge(self.subject.items(facts, self.wanted()))


class SubjectCheck(SubjectSearch, SetCheck):
    @model_validator(mode="after")
    def _can_match(self) -> Self:
        for patterns in (self.deny, self.require, self.allow, self.exactly):
            reject_impossible(self.subject, patterns or PatternSet())
        return self


class SymbolSearch(SubjectSearch):
    demangled: Flag = Field(False, description="Match every pattern against demangled names.")
    binding: OneOrMore[Literal["global", "weak", "unique", "local"]] | None = Field(
        None, min_length=1, description="See only symbols with this binding."
    )
    type: OneOrMore[Literal["func", "object", "tls", "ifunc", "notype"]] | None = Field(
        None, min_length=1, description="See only symbols of this type."
    )

    def admits(self, item: Item) -> bool:
        # A name that is known only as a string has neither, and stays in doubt.
        return item.binding in ("", *(self.binding or [item.binding])) and item.type in (
            "",
            *(self.type or [item.type]),
        )


class SymbolCheck(SymbolSearch, SetCheck):
    pass


class _Symbols(SymbolCheck):
    defined: Flag | None = Field(
        None, description="See only defined symbols, or with `false` only undefined ones."
    )

    def admits(self, item: Item) -> bool:
        return super().admits(item) and self.defined in (None, item.defined)


class _Calls(SymbolSearch):
    def check_file(self, facts: "Facts", siblings: Sequence[Check]) -> Outcome:
        found = super().check_file(facts, siblings)
        return found if found is None else [*found, *self._renamed(facts)]

    def _renamed(self, facts: "Facts") -> Iterator[Violation]:
        for symbol in facts.imports if self.deny else ():
            match, item = _RENAMED_BY_GLIBC.fullmatch(symbol.name), symbol.as_item()
            written = match and symbol.version.startswith("GLIBC_") and (match[1] or match[2])
            if written and self.deny.matches_name(written) and not self.deny.matches(item):
                detail = f"imports {symbol.name}, which is what glibc's headers make of {written}; deny that too"
                yield Violation("", "deny", "", detail, "notice")


class _Imports(_Calls, SetCheck):
    def check_file(self, facts: "Facts", siblings: Sequence[Check]) -> Outcome:
        found = super().check_file(facts, siblings)
        if (
            found is None
            or any(s.key == "calls" for s in siblings)
            or any(v.operator == "deny" and v.status != "notice" for v in found)
        ):
            return found
        return [*found, *self._static_copies(facts)]

    def _static_copies(self, facts: "Facts") -> Iterator[Violation]:
        from binaudit.elf.calls.functions import defined_functions

        defined = defined_functions(facts, self.deny) if self.deny else ()
        if names := sorted({s.name for s in defined if not self.except_.matches(s.as_item())}):
            detail = (
                f"defines {some(names, 3)} itself, where 'imports' cannot see a use; 'calls' can"
            )
            yield Violation("", "deny", "", detail, "notice")


class _Runpath(SubjectCheck):
    def check_file(self, facts: "Facts", siblings: Sequence[Check]) -> Outcome:
        found = super().check_file(facts, siblings)
        if (
            found is None
            or facts.rpath is None
            or facts.runpath is not None
            or any(s.key == "rpath" for s in siblings)
        ):
            return found
        detail = f"it has only RPATH {facts.rpath}, which the loader uses instead"
        fix = "Link with -Wl,--enable-new-dtags. To accept either tag, check 'search_path' instead of 'runpath'."
        found = found or [Violation("DT_RPATH", "tag", "has the old search-path tag")]
        return [
            v._replace(detail=f"{v.detail}; {detail}" if v.operator == "min" else detail, help=fix)
            for v in found
        ]


def _check_for(subject: Subject) -> type[FileCheck]:
    special = {"imports": _Imports, "symbols": _Symbols, "calls": _Calls, "runpath": _Runpath}
    base: Any = special.get(
        subject.name, SymbolCheck if subject.domain is Domain.SYMBOL else SubjectCheck
    )
    attributes = {
        "__module__": __name__,
        "__doc__": subject.doc,
        "key": subject.name,
        "subject": subject,
        "domain": subject.domain,
        "kinds": subject.kinds,
        "wording": subject.wording,
        "fix": subject.wording.fix,
        "example": subject.wording.example,
    }
    check: type[FileCheck] = type(base)(subject.name, (base,), attributes)
    return check


SUBJECT_CHECKS = [_check_for(subject) for subject in SUBJECTS.values()]
