"""Hands small tasks to a worker several at a time. Each trip through the pool costs a little."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from binaudit.errors import cause
from binaudit.io.workers import Failure, Pool

Task = TypeVar("Task")
Result = TypeVar("Result")

_LARGEST_GROUP = 16
_GROUPS_PER_WORKER = 8  # at least, so that the workers end together


def run_in_groups(
    work: Callable[[Task], Result],
    *,
    large: Sequence[Task],
    small: Sequence[Task],
    seconds: Callable[[Task], float],
    jobs: int,
) -> Iterator[tuple[Task, Result | Failure]]:
    """Like `Pool.run`. A group that crashes or hangs is run again task by task."""

    def attempt(task: Task) -> Result | Failure:
        try:
            return work(task)
        except Exception as error:
            return Failure(cause=cause(error))

    def work_on(group: Sequence[Task]) -> list[Result | Failure]:
        return [attempt(task) for task in group]

    size = max(1, min(_LARGEST_GROUP, len(small) // (jobs * _GROUPS_PER_WORKER)))
    groups: list[Sequence[Task]] = [[task] for task in large]
    groups += [small[start : start + size] for start in range(0, len(small), size)]
    again: list[Task] = []
    # A group has no more time than one task, so that none can outlast its own limit.
    for group, answers in Pool(work_on, groups, lambda group: min(map(seconds, group))).run(jobs):
        if not isinstance(answers, Failure):
            yield from zip(group, answers, strict=True)
        elif len(group) == 1:
            yield group[0], answers
        else:
            again += group
    yield from Pool(work, again, seconds).run(jobs)
