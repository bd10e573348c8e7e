"""The ways through one function, and which of its instructions no test of the processor guards."""

import re
from collections.abc import Iterator
from functools import cached_property

from binaudit.code.cpu.program import Program
from binaudit.code.processors.dialect import Step, control_of

_EXIT = -1  # stands for every way out of the function
_MOST_STEPS = 2500
_TARGET = re.compile(r"(?:.*, )?#?(0x[0-9a-f]+)")
_TRAPS = ("ud2", "brk")
_ENOUGH_FOR_A_COMPILER = 4  # inline assembly is seldom longer


def direct_target(step: Step) -> int | None:
    found = _TARGET.fullmatch(step.operands)
    return int(found[1], 16) if found else None


class Flow:
    def __init__(self, program: Program, start: int, most_steps: int = _MOST_STEPS) -> None:
        self._dialect = program.dialect
        self.start = start
        self._extent = program.functions.holding(start)
        self.steps: dict[int, Step] = {}  # those that can be reached from the start
        self._next: dict[int, list[int]] = {}
        self._callees: dict[int, int | None] = {}  # by the address of each call; None if indirect
        waiting = [start]
        while waiting and len(self.steps) < most_steps:
            address = waiting.pop()
            if address not in self.steps and (step := program.step_at(address)):
                self.steps[address] = step
                self._next[address] = self._after(step)
                waiting += self._next[address]
        self._close()

    def _after(self, step: Step) -> list[int]:
        """The last is looked at first."""
        if step.mnemonic in _TRAPS:  # as after a panic: it is no way round anything
            return []
        calls, jumps, goes_on = control_of(step.mnemonic, self._dialect)
        if calls:
            self._callees[step.address] = direct_target(step)
        following = [self._inside(step.end)] if goes_on else []
        target = direct_target(step) if jumps else None
        if target is None:
            return following or [_EXIT]
        if self._inside(target) == _EXIT and not goes_on:
            self._callees[step.address] = target  # a tail call
        return [self._inside(target), *following]

    def _inside(self, address: int) -> int:
        return address if self._extent is None or address in self._extent else _EXIT

    def _close(self) -> None:
        """What was not read may lead anywhere, and so may a call that need not return."""
        jumped_to = {
            way for at, ways in self._next.items() for way in ways if way != self.steps[at].end
        }
        for address, ways in self._next.items():
            ways[:] = [way if way in self.steps else _EXIT for way in ways]
            if address in self._callees and self._after_padding(ways[0]) in jumped_to:
                ways.append(_EXIT)

    def _after_padding(self, address: int) -> int:
        while address in self.steps and self.steps[address].mnemonic == "nop":
            address = self.steps[address].end
        return address

    @cached_property
    def always(self) -> list[Step]:
        """The instructions that lie on every way through the function, in their order."""
        path = self._one_way_through()
        places = {address: place for place, address in enumerate(path)}
        seen = set(path)
        found = []
        farthest = 0  # on the path, that a way round has reached
        for place, address in enumerate(path):
            if farthest <= place and address != _EXIT:
                found.append(self.steps[address])
            waiting = list(self._next.get(address, ()))
            while waiting:
                other = waiting.pop()
                farthest = max(farthest, places.get(other, len(path) if other == _EXIT else 0))
                if other not in seen:
                    seen.add(other)
                    waiting += self._next.get(other, ())
        return found

    def _one_way_through(self) -> list[int]:
        """Of a function that never ends, only as far as its first branch."""
        if not self.steps:
            return []
        before: dict[int, int | None] = {self.start: None}
        queue = [self.start]
        for address in queue:  # it grows
            for following in self._next.get(address, ()):
                if following not in before:
                    before[following] = address
                    queue.append(following)
        end = _EXIT if _EXIT in before else next((a for a in queue if len(self._next[a]) > 1), None)
        path = [queue[-1] if end is None else end]
        while (earlier := before[path[-1]]) is not None:
            path.append(earlier)
        return path[::-1]

    @property
    def callees(self) -> list[int]:
        """The functions that it always calls. Any branch around a call may choose a variant."""
        targets = (self._callees.get(step.address) for step in self.always)
        return [target for target in targets if target is not None]

    def callees_by_arguments(self) -> Iterator[tuple[int, bool]]:
        """Those that only its arguments can skip, and whether a test may have come before each."""
        waiting = [(self.start, False)]
        seen = set()
        while waiting:
            state = address, may_test = waiting.pop()
            if state in seen or address not in self.steps:
                continue
            seen.add(state)
            if (callee := self._callees.get(address)) is not None:
                yield callee, may_test
            if may_test and len(self._next[address]) > 1:
                continue
            if address in self._callees or self._dialect.reads_global(self.steps[address]):
                may_test = True
            waiting += [(following, may_test) for following in self._next[address]]

    @property
    def is_straight(self) -> bool:
        return len(self.always) == len(self.steps)

    def unguarded(self) -> list[Step]:
        """A compiler builds a whole function for one level, so only inline assembly is guarded.

        Its test branches on a global or on the result of a call. Other branches are followed.
        """
        if self._extent is None:  # a jump may have led into another function
            return self.always
        calls_may_test = not self._is_surely_compiled()
        waiting = [(self.start, False)]
        # After a test, the ways meet again.
        waiting += [(step.address, True) for step in self.always]
        seen = set()
        while waiting:
            state = address, may_test = waiting.pop()
            if state in seen or address == _EXIT:
                continue
            seen.add(state)
            step = self.steps[address]
            if may_test and self._dialect.branch_on_flag.match(str(step)):
                continue
            if self._dialect.reads_global(step) or (calls_may_test and address in self._callees):
                may_test = True
            waiting += [(following, may_test) for following in self._next[address]]
        return [self.steps[address] for address in sorted({address for address, _ in seen})]

    def _is_surely_compiled(self) -> bool:
        steps = self.steps.values()
        newer = [level for level in map(self._dialect.level_of, steps) if level]
        count = sum(level.covers(self._dialect.newer_form) for level in newer)
        return count >= _ENOUGH_FOR_A_COMPILER and not any(map(self._dialect.is_older_form, steps))
