"""Every check, by the key that a rule names it with."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from binaudit.checks.framework.check import Check
from binaudit.checks.lists.checks import check_for
from binaudit.checks.lists.subjects import SUBJECTS

# The module and class of each check that is not a list of a file's names.
_CLASSES = {
    "bundled": "shipped.Bundled",
    "contents": "shipped.Contents",
    "versions": "versions.Versions",
    "platform": "platform.Platform",
    "python": "python.Python",
    "package": "package.PackageMetadata",
    "resolves": "resolves.Resolves",
    "entry_point": "entry_point.EntryPoint",
    "compatible": "compatible.check.Compatible",
    "unique": "unique.Unique",
    "family": "family.Family",
    "installed_name": "installed_name.InstalledName",
    "size": "sizes.FileSize",
    "bundle_size": "sizes.BundleSize",
    "zip_alignment": "sizes.ZipAlignment",
    "cuda": "cuda.Cuda",
    "runs_on": "runs_on.check.RunsOn",
    "hardening": "hardening.check.Hardening",
    "loadable": "loadable.Loadable",
    "symbol_bytes": "symbol_bytes.SymbolBytes",
}


class _Checks(Mapping[str, type[Check]]):
    """A check is imported when a policy names it, so that no run pays for the others."""

    def __getitem__(self, key: str) -> type[Check]:
        if key in SUBJECTS:
            return check_for(SUBJECTS[key])
        module, _, name = _CLASSES[key].rpartition(".")
        check: type[Check] = getattr(import_module(f"binaudit.checks.{module}"), name)
        return check

    def __contains__(self, key: object) -> bool:
        return key in SUBJECTS or key in _CLASSES

    def __iter__(self) -> Iterator[str]:
        return iter([*SUBJECTS, *_CLASSES])

    def __len__(self) -> int:
        return len(SUBJECTS) + len(_CLASSES)


CHECKS = _Checks()
