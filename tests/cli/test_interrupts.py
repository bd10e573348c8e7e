"""Ctrl-C is exit 130 wherever it lands, and leaves no half-written file."""

import os
import sys
from pathlib import Path

from tests.fixtures.workspace import lib, run, write

IN_A_FINALISER = """
import signal, binaudit.cli, binaudit.cli.app
class Interrupted:
    def __del__(self): signal.raise_signal(signal.SIGINT)
binaudit.cli.app.app = lambda *_, **__: bool(Interrupted())
binaudit.cli.main()
"""
WHILE_WRITING = """
import os, signal, binaudit.cli
os.fsync = lambda _: signal.raise_signal(signal.SIGINT)
binaudit.cli.main()
"""


def test_an_interrupt_is_not_lost_in_a_finaliser():
    done = run(sys.executable, "-c", IN_A_FINALISER, "schema", check=False)
    assert (done.returncode, done.stderr) == (130, "")


def test_a_run_that_was_started_deaf_to_interrupts_stays_so():
    script = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN){IN_A_FINALISER}"
    assert run(sys.executable, "-c", script, "schema", check=False).returncode == 0


def test_an_interrupt_keeps_the_old_report_and_leaves_no_other_file():
    lib("a.so")
    write("out/report.txt", "old")
    arguments = ["check", "a.so", "-o", "out/report.txt"]
    assert run(sys.executable, "-c", WHILE_WRITING, *arguments, check=False).returncode == 130
    assert os.listdir("out") == ["report.txt"]
    assert Path("out/report.txt").read_text() == "old"
