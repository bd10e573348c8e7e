"""Whether a container image can start its command."""

from binaudit.checks.entry_point.check import EntryPoint as EntryPoint
