"""Each task ends in a result or a failure, whatever happens to its worker."""

import faulthandler
import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import pytest

from binaudit.errors import InputError
from binaudit.io.workers import Failure, Pool
from tests.fixtures.processes import eventually, has_ended, pid_in, state
from tests.fixtures.workspace import run


def outcomes(work, tasks, jobs=2, seconds=lambda _: 60):
    return dict(Pool(work, tasks, seconds).run(jobs))


def test_the_work_need_not_be_picklable_and_a_result_may_be_large():
    lock = threading.Lock()
    sizes = [0, 1, 3_000_000]
    assert outcomes(lambda size: lock and bytes(size), sizes) == {n: bytes(n) for n in sizes}


def test_the_cycles_of_a_task_are_freed_before_the_next():
    class Cycle:
        def __init__(self):
            self.itself = self

    alive = weakref.WeakSet()

    def work(_):
        alive.add(Cycle())
        return len(alive)

    assert outcomes(work, range(3), jobs=1) == {0: 1, 1: 1, 2: 1}


def crash():
    faulthandler.disable()  # pytest's, which would print the planned crash
    os.kill(os.getpid(), signal.SIGSEGV)


def refuse():
    raise InputError("damaged")


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (crash, "the worker that was reading it crashed (Segmentation fault)"),
        (lambda: os._exit(7), "the worker that was reading it exited with status 7"),
        (refuse, "damaged"),
    ],
)
def test_a_failure_costs_one_task(action, cause):
    found = outcomes(lambda task: action() if task == 1 else task, range(3), jobs=1)
    assert found == {0: 0, 1: Failure(cause=cause), 2: 2}


@pytest.mark.slow
def test_a_task_has_its_own_time_limit():
    found = outcomes(lambda task: task > 1 or signal.pause(), [0.1, 60], jobs=1, seconds=float)
    message = "it was not judged within 1 s on the clock; --timeout raises the limit"
    assert found == {0.1: Failure(cause=message), 60: True}


@pytest.mark.slow
def test_the_limit_counts_processor_time_and_not_waiting():
    found = outcomes(lambda task: sum(range(10**11)) if task else 0, [1, 0], 1, lambda _: 0.5)
    assert "within 0.5 s of processor time" in found[1].cause and found[0] == 0
    assert outcomes(time.sleep, [0.6], seconds=lambda _: 0.5) == {0.6: None}


def test_no_process_or_descriptor_is_left():
    before = os.listdir("/proc/self/fd")
    pids = set(outcomes(lambda _: os.getpid(), range(9)).values())
    assert [state(pid) for pid in pids] == [None, None]
    assert os.listdir("/proc/self/fd") == before


def test_fewer_workers_are_used_when_the_system_allows_no_more(monkeypatch):
    forks = [os.fork]

    def fork():
        if not forks:
            raise BlockingIOError(11, "no more processes")
        return forks.pop()()

    monkeypatch.setattr(os, "fork", fork)
    assert outcomes(abs, [-1, -2, -3], jobs=3) == {-1: 1, -2: 2, -3: 3}
    with pytest.raises(InputError, match="cannot start a worker: no more processes"):
        outcomes(abs, [1])


def test_a_busy_worker_dies_with_its_parent():
    script = (
        "import os, pathlib; from binaudit.io.workers import Pool\n"
        "def work(_): pathlib.Path('pid').write_text(f'{os.getpid()}\\n'); sum(range(10**11))\n"
        "list(Pool(work, [0], lambda _: 999).run(1))"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        worker = pid_in("pid")
        parent.kill()
    eventually(lambda: has_ended(worker))


def test_the_standard_streams_may_be_closed():
    script = (
        "import os; from binaudit.io.workers import Pool\n"
        "os.closerange(0, 3)\n"
        "os._exit(dict(Pool(abs, [-42], lambda _: 60).run(1))[-42])"
    )
    assert run(sys.executable, "-c", script, check=False).returncode == 42
