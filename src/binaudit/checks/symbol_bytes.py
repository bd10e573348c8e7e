"""The bytes that a function or variable starts with."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import Check, FileCheck, Outcome, Violation
from binaudit.checks.framework.options import SCALAR, parsed_by, patterns_in
from binaudit.code.names import named_symbols
from binaudit.elf.facts import Facts
from binaudit.elf.tables.symbols import Symbol
from binaudit.model.items import Evidence
from binaudit.model.summary import CODE_KINDS
from binaudit.patterns import Domain, PatternSet


def _hexadecimal(text: str) -> bytes:
    try:
        value = bytes.fromhex(text)
    except ValueError:
        value = b""
    if not value:
        raise ValueError(
            f"'{text}' is not a run of bytes; write pairs of hexadecimal digits, as in f3 0f 1e fa"
        )
    return value


class SymbolBytes(FileCheck):
    """Fails each defined symbol that matches `symbol` and does not start with the given bytes, and
    each pattern that matches none. It pins a landing pad, a magic number or a version string.
    """

    key = "symbol_bytes"
    kinds = CODE_KINDS
    fix = "Change the source or the compiler flags of that symbol."
    example = "{symbol: main, starts_with: f3 0f 1e fa}"

    symbol: Annotated[PatternSet, patterns_in(Domain.SYMBOL, at_least=1)] = Field(
        description="The functions or variables to read."
    )
    starts_with: Annotated[bytes, parsed_by(_hexadecimal), WithJsonSchema(SCALAR)] = Field(
        description="The bytes that each must start with, in hexadecimal."
    )

    def check_file(self, facts: Facts, siblings: Sequence[Check]) -> Outcome:
        symbols = []
        for symbol in named_symbols(facts, self.symbol.fragments):
            if symbol.section and self.symbol.matches(symbol.as_item()):
                symbols.append(symbol)
        # One violation a name, though a symbol may be in both tables and a pattern written twice.
        found = {violation.subject: violation for violation in self._other_bytes(facts, symbols)}
        for violation in self._not_found(symbols, facts.symbol_gap):
            found.setdefault(violation.subject, violation)
        return list(found.values())

    def _other_bytes(self, facts: Facts, symbols: list[Symbol]) -> Iterator[Violation]:
        for symbol in symbols:
            actual = facts.bytes_at(symbol, len(self.starts_with))
            if actual == self.starts_with:
                continue
            shown = actual.hex(" ") or "nothing in the file"
            yield Violation(
                subject=symbol.name,
                operator="starts_with",
                problem="has {n} symbol{s} with other bytes",
                evidence=(f"it starts with {shown}, not {self.starts_with.hex(' ')}",),
            )

    def _not_found(self, symbols: list[Symbol], gap: Evidence) -> Iterator[Violation]:
        unmatched = self.symbol.unmatched(symbol.as_item() for symbol in symbols)
        for pattern in self.symbol:
            could_match_more = pattern in unmatched or pattern.literal is None
            if gap and could_match_more:
                yield Violation(
                    subject=pattern.text,
                    operator="symbol",
                    problem="may hide {n} symbol{s}",
                    evidence=gap,
                    status="unknown",
                )
            elif pattern in unmatched:
                yield Violation(
                    subject=pattern.text, operator="symbol", problem="lacks {n} required symbol{s}"
                )
