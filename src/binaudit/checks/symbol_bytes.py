"""The bytes that a function or variable starts with."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, WithJsonSchema

from binaudit.checks.framework.check import Check, FileCheck
from binaudit.checks.framework.legacy import Outcome, Violation
from binaudit.checks.framework.options import SCALAR, parsed_by, patterns_in
from binaudit.model.summary import CODE_KINDS
from binaudit.patterns import Domain, PatternSet

if TYPE_CHECKING:
    from binaudit.elf.facts import Facts


def _hexadecimal(text: str) -> bytes:
    try:
        if value := bytes.fromhex(text):
            return value
    except ValueError:
        pass
    raise ValueError(
        f"'{text}' is not a run of bytes; write pairs of hexadecimal digits, as in f3 0f 1e fa"
    )


class SymbolBytes(FileCheck):
    """Fails each defined symbol that matches `symbol` and does not start with the given bytes, and each pattern
    that matches none. It pins a landing pad, a magic number or a version string.
    """

    key = "symbol_bytes"
    kinds = CODE_KINDS
    fix = "Change the source or the compiler flags of that symbol."
    example = "{symbol: main, starts_with: f3 0f 1e fa}"

    symbol: Annotated[PatternSet, patterns_in(Domain.SYMBOL, at_least=1)] = Field(
        description="The symbols to read."
    )
    starts_with: Annotated[bytes, parsed_by(_hexadecimal), WithJsonSchema(SCALAR)] = Field(
        description="The bytes, in hexadecimal."
    )

    def check_file(self, facts: "Facts", siblings: Sequence[Check]) -> Outcome:
        named = facts.named_symbols(self.symbol.fragments)
        symbols = [
            symbol for symbol in named if symbol.section and self.symbol.matches(symbol.as_item())
        ]
        found = {}
        for symbol in symbols:
            if (actual := facts.bytes_at(symbol, len(self.starts_with))) != self.starts_with:
                detail = f"it starts with {actual.hex(' ') or 'nothing in the file'}, not {self.starts_with.hex(' ')}"
                found[symbol.name] = Violation(
                    symbol.name, "starts_with", "has {n} symbol{s} with other bytes", detail
                )
        unmatched = self.symbol.unmatched(symbol.as_item() for symbol in symbols)
        gap = facts.symbol_gap
        for pattern in self.symbol:
            if gap and (pattern in unmatched or pattern.literal is None):
                doubt = Violation(pattern.text, "symbol", "may hide {n} symbol{s}", gap, "unknown")
                found.setdefault(pattern.text, doubt)
            elif pattern in unmatched:
                found[pattern.text] = Violation(
                    pattern.text, "symbol", "lacks {n} required symbol{s}"
                )
        return list(found.values())
