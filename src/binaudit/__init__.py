"""binaudit, the policy gate for native builds. These names are its whole public API."""

from binaudit.version import __version__

TYPE_CHECKING = False  # the command line imports this package too, and `typing` can wait
if TYPE_CHECKING:
    from binaudit.api import *  # noqa: F403

# ruff: noqa: F405
__all__ = [
    "BinauditError",
    "CardSupport",
    "DeviceTarget",
    "FileFacts",
    "Finding",
    "InputError",
    "JudgedFile",
    "Needs",
    "Origin",
    "Policy",
    "PolicyError",
    "Remark",
    "Report",
    "RuleResult",
    "UsageError",
    "__version__",
    "audit",
    "inspect",
    "load_policy",
    "needs",
    "render",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'binaudit' has no attribute '{name}'")
        from binaudit import api  # it brings LIEF, which `--help` must not wait for

        return getattr(api, name)
