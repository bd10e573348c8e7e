"""The checks and lists that a policy may name: the built-in ones, and those that are installed."""

from binaudit.checks.framework.check import Check
from binaudit.checks.framework.file_list import FileList
from binaudit.checks.lists.built_in import LISTS
from binaudit.checks.lists.checks import check_for
from binaudit.checks.lists.own import installed, own_list
from binaudit.checks.registry import CHECKS
from binaudit.policy.models import Condition, RuleKeys


def is_own_list(key: str) -> bool:
    """Only for a key that is not built in does this look at what is installed."""
    if key in CHECKS or key in RuleKeys.model_fields or key in Condition.model_fields:
        return False
    return key in installed()


def is_check(key: str) -> bool:
    return key in CHECKS or is_own_list(key)


def check_keys() -> list[str]:
    return [*CHECKS, *filter(is_own_list, installed())]


def list_keys() -> list[str]:
    return [*LISTS, *filter(is_own_list, installed())]


def check_named(key: str) -> type[Check]:
    """Raises UsageError for an installed list that cannot be used, as `list_named` does."""
    return CHECKS[key] if key in CHECKS else check_for(own_list(key))


def list_named(key: str) -> FileList:
    return LISTS[key] if key in LISTS else own_list(key)
