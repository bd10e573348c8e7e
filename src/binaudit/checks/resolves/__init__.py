"""The `resolves` check: it runs the model in loader/, and words what went wrong."""

from binaudit.checks.resolves.check import FROM_ELSEWHERE, Resolves

__all__ = ["FROM_ELSEWHERE", "Resolves"]
