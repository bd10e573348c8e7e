"""What changed between two builds, beginning with what users will notice."""

from binaudit.commands.diff.builds import Comparison, compare
from binaudit.commands.diff.change import RISKS, Change

__all__ = ["RISKS", "Change", "Comparison", "compare"]
