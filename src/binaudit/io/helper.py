"""Calls native code that cannot be interrupted, in a process that can."""

import os
import pickle
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from binaudit.io.child_processes import STDERR, STDIN, STDOUT, fork_child, open_pipes

Function = Callable[[str], str | None]

_helpers: dict[tuple[Function, int, int], "_Helper"] = {}


def call_within(seconds: float, function: Function, text: str) -> str | None:
    """None if it crashes, or needs more processor time. A fork is slow, so the process is kept."""
    key = function, os.getpid(), threading.get_ident()
    helper = _helpers.pop(key, None) or _Helper(function)
    try:
        pickle.dump((seconds, text), helper.requests)
        helper.requests.flush()
        answer: str | None = pickle.load(helper.answers)
    except (EOFError, BrokenPipeError):
        with suppress(OSError), helper.requests, helper.answers:
            os.waitpid(helper.pid, 0)
        return None
    _helpers[key] = helper
    return answer


class _Helper:
    def __init__(self, function: Function) -> None:
        ours, theirs = open_pipes()
        self.pid = fork_child(lambda: _serve(function, theirs.requests, theirs.answers))
        theirs.close()
        os.close(ours.lifetime)  # it ends with its requests
        self.requests = os.fdopen(ours.requests, "wb")
        self.answers = os.fdopen(ours.answers, "rb")


def _serve(function: Function, requests: int, answers: int) -> None:
    # Its copies would keep the caller's pipes open, and its temporary files on the disk.
    os.dup2(requests, STDIN)
    os.dup2(answers, STDOUT)
    os.closerange(STDERR + 1, os.sysconf("SC_OPEN_MAX"))
    with open(STDIN, "rb") as reader, open(STDOUT, "wb") as writer:
        while reader.peek(1):
            seconds, text = pickle.load(reader)
            signal.setitimer(signal.ITIMER_PROF, seconds)
            answer = function(text)
            signal.setitimer(signal.ITIMER_PROF, 0)
            pickle.dump(answer, writer)
            writer.flush()
