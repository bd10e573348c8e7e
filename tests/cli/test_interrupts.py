"""Ctrl-C is exit 130 wherever it lands, and leaves no half-written file."""

import contextlib
import errno
import os
import sys
from pathlib import Path

import pytest

from binaudit.cli.console import write_file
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


@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 130), ("SIGTERM", -15)])
@pytest.mark.slow
def test_an_interrupt_keeps_the_old_report_and_leaves_no_other_file(sent, status):
    lib("a.so")
    write("out/report.txt", "old")
    arguments = ["check", "a.so", "-o", "out/report.txt"]
    script = WHILE_WRITING.replace("SIGINT", sent)
    assert run(sys.executable, "-c", script, *arguments, check=False).returncode == status
    assert os.listdir("out") == ["report.txt"]
    assert Path("out/report.txt").read_text() == "old"


@pytest.mark.parametrize("number", [errno.EBUSY, errno.ENOSPC])
def test_only_a_file_that_cannot_be_replaced_is_written_in_place(monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))  # EBUSY is the answer for a mount point

    report = write("out/report.txt", "the old report")
    monkeypatch.setattr(os, "replace", refuse)
    with contextlib.suppress(OSError):
        write_file(str(report), "new")
    assert report.read_text() == ("new" if number == errno.EBUSY else "the old report")
    assert os.listdir("out") == ["report.txt"]
