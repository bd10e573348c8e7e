"""Holds the extension modules of a wheel to the Pythons that its tag promises."""

from binaudit.checks.python.check import Python as Python
