"""How large a bundle is."""

from collections.abc import Sequence

from pydantic import Field

from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome, Violation
from binaudit.checks.framework.options import Size
from binaudit.checks.framework.sizes import Part, excess
from binaudit.inputs.model import BundlePath

_MEMBERS_SHOWN = 10


class BundleSize(BundleCheck):
    """Fails a bundle that, as stored, is larger than `max`, and lists its ten largest members.

    With `files` or `exclude`, the selected members are summed.
    """

    key = "bundle_size"
    reads_binaries = False
    fix = "Strip or leave out the largest members."
    example = "{max: 300MiB}"

    max: Size = Field(description="The largest size allowed, in bytes or as `300MiB`.")

    def check_bundle(self, view: BundleView) -> Outcome:
        members = _outermost_members(view.entries)
        if len(view.entries) == len(view.bundle.entries):
            size = view.bundle.stored_size
        else:
            size = sum(member.size for member in members)
        if size <= self.max:
            return []
        violation = Violation(
            subject="size",
            operator="max",
            problem="is too large",
            evidence=excess(size, self.max, members, shown=_MEMBERS_SHOWN),
            value=size,
        )
        return [violation]


def _outermost_members(entries: Sequence[BundlePath]) -> list[Part]:
    """Leaves out what lies in one of the entries, since an archive's size includes its members'."""
    selected = {entry.inner for entry in entries}
    outermost = (entry for entry in entries if selected.isdisjoint(entry.inner.archives))
    return [Part(size=one.stored_size, name=str(one.inner)) for one in outermost if one.stored_size]
