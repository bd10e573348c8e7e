"""Whether a GPU, and a driver, can run a file's device code."""

from binaudit.checks.runs_on.check import RunsOn as RunsOn
