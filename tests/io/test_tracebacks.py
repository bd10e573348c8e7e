"""BINAUDIT_TRACEBACK=1 shows where an internal fault arose, and nothing else does."""

import os
import signal
import sys

import pytest

from binaudit.errors import InputError, cause
from binaudit.io.workers import Pool
from tests.fixtures.workspace import run

FAULTY_COMMAND = """
import binaudit.cli, binaudit.cli.app
def faulty_step(*_, **__): [].pop()
binaudit.cli.app.app = faulty_step
binaudit.cli.main()
"""


def faulty_step(_):
    raise ValueError("a name with \x1b[2J in it")


@pytest.mark.parametrize("setting", ["1", "0", ""])
def test_a_fault_in_the_main_process(monkeypatch, setting):
    monkeypatch.setenv("BINAUDIT_TRACEBACK", setting)
    done = run(sys.executable, "-c", FAULTY_COMMAND, "schema", check=False)
    assert done.returncode == 3
    assert "internal fault (IndexError" in done.stderr and "BINAUDIT_TRACEBACK=1" in done.stderr
    assert ("in faulty_step" in done.stderr) == (setting == "1")


@pytest.mark.parametrize("setting", ["1", ""])
def test_a_fault_in_a_worker(monkeypatch, capfd, setting):
    monkeypatch.setenv("BINAUDIT_TRACEBACK", setting)
    [(_, failure)] = Pool(faulty_step, [0], lambda _: 60).run(1)
    assert failure.cause.startswith("internal fault (ValueError")
    shown = capfd.readouterr().err
    assert ("in faulty_step" in shown) == (setting == "1")
    assert "\x1b" not in shown


def test_a_crash_in_a_worker(monkeypatch, capfd):
    def crashing_step(_):
        os.kill(os.getpid(), signal.SIGSEGV)

    monkeypatch.setenv("BINAUDIT_TRACEBACK", "1")
    [(_, failure)] = Pool(crashing_step, [0], lambda _: 60).run(1)
    assert "crashed" in failure.cause
    assert "in crashing_step" in capfd.readouterr().err


def test_an_expected_failure_has_no_traceback(monkeypatch, capfd):
    monkeypatch.setenv("BINAUDIT_TRACEBACK", "1")
    assert cause(InputError("damaged")) == "damaged"
    assert capfd.readouterr().err == ""
