"""The `hardening` check, and how each of its features is recognised."""

from binaudit.checks.hardening.check import Hardening as Hardening
