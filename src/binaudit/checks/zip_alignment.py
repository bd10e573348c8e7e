"""Whether libraries can be mapped straight from their archive."""

from pydantic import Field

from binaudit.checks.framework.check import BundleCheck, BundleView, Outcome, Violation
from binaudit.checks.framework.options import PowerOfTwo
from binaudit.inputs.model import BundlePath
from binaudit.model.units import show_size


class ZipAlignment(BundleCheck):
    """Fails an ELF member of a zip archive that is stored uncompressed at an offset that cannot be
    mapped.

    Android loads such libraries straight from the APK.
    """

    key = "zip_alignment"
    fix = "Run zipalign -P 16 on the archive."
    example = "{multiple_of: 16KiB}"

    multiple_of: PowerOfTwo = Field(
        description="The page size that each offset must be a multiple of."
    )

    def check_bundle(self, view: BundleView) -> Outcome:
        members = [entry for entry in view.entries if entry.binary and entry.zip_offset is not None]
        if not members:
            return None
        return [self._violation(entry) for entry in members if self._is_misaligned(entry)]

    def _is_misaligned(self, entry: BundlePath) -> bool:
        if entry.zip_compressed or entry.zip_offset is None:
            return False
        return entry.zip_offset % self.multiple_of != 0

    def _violation(self, entry: BundlePath) -> Violation:
        page = show_size(self.multiple_of)
        return Violation(
            subject=self.key,
            subject_is_label=True,
            operator="multiple_of",
            problem="cannot be mapped from its archive",
            evidence=(f"it starts at byte {entry.zip_offset}, which is no multiple of {page}",),
            location=entry.location,
        )
