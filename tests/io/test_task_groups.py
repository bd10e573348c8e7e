"""A task that fails costs only itself, also in a group."""

import os
import signal
import time

import pytest

from binaudit.errors import InputError
from binaudit.io.task_groups import run_in_groups
from binaudit.io.workers import Failure

TASKS = range(-1, 64)


def outcomes(work, limit=60):
    found = run_in_groups(work, large=TASKS[:1], small=TASKS[1:], seconds=lambda _: limit, jobs=2)
    pairs = list(found)
    assert sorted(task for task, _ in pairs) == list(TASKS)
    return dict(pairs)


def refuse():
    raise InputError("damaged")


@pytest.mark.parametrize("faulty", [-1, 5])
@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: os._exit(7), "exited with status 7"),
        (refuse, "damaged"),
        (lambda: lambda: "no pickle takes this", "internal fault"),
    ],
)
def test_a_failure_costs_one_task(action, cause, faulty):
    found = outcomes(lambda task: action() if task == faulty else task)
    assert cause in found.pop(faulty).cause
    assert all(task == result for task, result in found.items())


@pytest.mark.slow
def test_a_task_that_hangs_costs_only_itself():
    found = outcomes(lambda task: signal.pause() if task == 5 else task, limit=0.2)
    assert [task for task, result in found.items() if isinstance(result, Failure)] == [5]


@pytest.mark.slow
def test_tasks_that_are_too_slow_only_together_all_end():
    def work(task):
        end = time.process_time() + (0.3 if 4 <= task < 8 else 0)
        while time.process_time() < end:
            pass
        return task

    found = outcomes(work, limit=1)
    assert found == {task: task for task in TASKS}
