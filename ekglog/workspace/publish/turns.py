"""Lets a slow file be worked out with no lock held, so that nobody waits for a process that is slow or stopped.

The size of the file's lock counts the turns at changing it. An answer from before another's turn is thrown away, since
it may be older than theirs, or hold what they have erased.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ekglog.core.files import file_size, trying_to
from ekglog.core.system import locked

T = TypeVar("T")
_MOST_TURNS = 1000


@contextmanager
def worked_out(work: Callable[[], T], lock: str, mode: int) -> Iterator[T]:
    """Yield the result of `work`, and hold the lock while the caller publishes it."""
    with trying_to("publish"):
        while True:
            with locked(lock, mode):
                turn = file_size(lock)
            result = work()
            with locked(lock, mode):
                if file_size(lock) == turn:
                    take_turn(lock)
                    yield result
                    return


def take_turn(lock: str) -> None:
    """Void the answers that others are working out. The caller holds the lock."""
    os.truncate(lock, (file_size(lock) + 1) % _MOST_TURNS)
