"""Every check, by the key that a rule names it with."""

from binaudit.checks.family import Family
from binaudit.checks.framework.check import Check
from binaudit.checks.hardening.check import Hardening
from binaudit.checks.installed_name import InstalledName
from binaudit.checks.lists.checks import SUBJECT_CHECKS
from binaudit.checks.loadable import Loadable
from binaudit.checks.platform import Platform
from binaudit.checks.resolves import Resolves
from binaudit.checks.runs_on import RunsOn
from binaudit.checks.shipped import Bundled, Contents
from binaudit.checks.sizes import BundleSize, FileSize, ZipAlignment
from binaudit.checks.symbol_bytes import SymbolBytes
from binaudit.checks.unique import Unique
from binaudit.checks.versions import Versions

_ALL: list[type[Check]] = [
    *SUBJECT_CHECKS,
    Bundled,
    Contents,
    Versions,
    Platform,
    Resolves,
    Unique,
    Family,
    InstalledName,
    FileSize,
    BundleSize,
    ZipAlignment,
    RunsOn,
    Hardening,
    Loadable,
    SymbolBytes,
]

CHECKS = {check.key: check for check in _ALL}
