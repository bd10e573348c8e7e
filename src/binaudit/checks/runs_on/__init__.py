"""Whether a system, a processor, a GPU and a driver can run a file."""

from binaudit.checks.runs_on.check import RunsOn as RunsOn
