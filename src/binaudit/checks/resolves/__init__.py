"""The `resolves` check: it runs the model in loader/, and words what went wrong."""

from binaudit.checks.resolves.check import Resolves as Resolves
