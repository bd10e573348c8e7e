"""Lets a stream be decompressed and hashed on a second processor while it is being parsed."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

# Among small files the parser lags, and among large ones the thread. This many even that out.
_PIECES_AHEAD = 40


@contextmanager
def read_ahead(pieces: Iterator[bytes]) -> Iterator[Iterator[bytes]]:
    """The same pieces. The thread ends with the block, so that no later fork meets it."""
    with ThreadPoolExecutor(max_workers=1) as thread:
        yield _taken_early(pieces, thread)


def _taken_early(pieces: Iterator[bytes], thread: ThreadPoolExecutor) -> Iterator[bytes]:
    def take() -> bytes | None:
        return next(pieces, None)

    waiting = deque(thread.submit(take) for _ in range(_PIECES_AHEAD))
    while (piece := waiting.popleft().result()) is not None:
        waiting.append(thread.submit(take))
        yield piece
