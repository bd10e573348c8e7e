"""Holds a package's files to what its metadata declares."""

from binaudit.checks.package.check import Package as Package
