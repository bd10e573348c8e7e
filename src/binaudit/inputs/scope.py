"""What the readers of one bundle's files share."""

from dataclasses import dataclass

from binaudit.inputs.model import Bundle, BundlePath, Limits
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

    def ignores(self, entry: BundlePath) -> bool:
        """An ignored file is listed all the same, so `contents` sees it."""
        return entry.type == "file" and self.names_as_ignored(entry)

    def names_as_ignored(self, entry: BundlePath) -> bool:
        return bool(self.ignore) and self.ignore.matches(self.bundle.item(entry))

    @property
    def ignored_notice(self) -> Diagnostic:
        problem = f"some of its files are {IGNORED}"
        return Diagnostic(code=Code.IGNORED, location=self.bundle.location, problem=problem)
