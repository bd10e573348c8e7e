"""What breaks a program that was built against the last release."""

from binaudit.checks.compatible.check import Compatible as Compatible
