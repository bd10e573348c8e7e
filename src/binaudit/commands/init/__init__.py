"""A first policy, learnt from a build that is known to be good."""

from binaudit.commands.init.command import first_policy

__all__ = ["first_policy"]
