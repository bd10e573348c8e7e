"""What the readers of one bundle's files share."""

from dataclasses import dataclass

from binaudit.inputs.model import Bundle, Entry, Limits
from binaudit.inputs.sources import Spool
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.patterns import PatternSet

IGNORED = "not read, as the policy's 'ignore' says"


@dataclass(frozen=True, kw_only=True)
class Scope:
    bundle: Bundle  # still empty; it gives the paths that patterns see
    spool: Spool
    limits: Limits
    ignore: PatternSet

    def ignores(self, entry: Entry) -> bool:
        """An ignored file is listed all the same, so `contents` sees it."""
        if not self.ignore or entry.type != "file":
            return False
        return self.ignore.matches(self.bundle.item(entry))

    @property
    def ignored_notice(self) -> Diagnostic:
        problem = f"some of its files are {IGNORED}"
        return Diagnostic(code=Code.IGNORED, location=self.bundle.location, problem=problem)
