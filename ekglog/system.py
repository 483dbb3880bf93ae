"""Every call that exists only on POSIX systems. A port to another platform replaces this file."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class FileLock:
    """An exclusive lock that the system releases when its holder dies."""

    def __init__(self, path: str, mode: int = 0o666) -> None:
        self.path = path
        self._mode = mode
        self._fd: int | None = None

    def acquire(self, timeout: float | None = None) -> bool:
        """Wait for the lock, for ever if `timeout` is None."""
        if not os.path.isdir(folder := os.path.dirname(self.path)):
            os.makedirs(folder, exist_ok=True)
        fd = os.open(self.path, os.O_RDWR | os.O_CREAT, self._mode)
        give_up = None if timeout is None else time.monotonic() + timeout
        try:
            while not _try_lock(fd, fcntl.LOCK_EX):
                if give_up is not None and time.monotonic() >= give_up:
                    return False
                time.sleep(0.003)
            self._fd = fd
            return True
        finally:
            if self._fd != fd:
                os.close(fd)

    def release(self) -> None:
        if self._fd is not None:
            # Closing is not enough: a forked child may hold a copy of the descriptor.
            fcntl.flock(self._fd, fcntl.LOCK_UN)
            os.close(self._fd)
            self._fd = None

    def is_intact(self) -> bool:
        """False once the lock's file has been deleted or replaced, since it then excludes nobody."""
        try:
            return self._fd is not None and os.path.samestat(os.fstat(self._fd), os.stat(self.path))
        except OSError:
            return False


@contextmanager
def locked(path: str, mode: int = 0o666) -> Iterator[None]:
    lock = FileLock(path, mode)
    lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_locked(path: str) -> bool:
    try:
        fd = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        return not _try_lock(fd, fcntl.LOCK_SH)
    finally:
        os.close(fd)


def _try_lock(fd: int, how: int) -> bool:
    try:
        fcntl.flock(fd, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def read_at(fd: int, offset: int, size: int) -> bytes:
    return os.pread(fd, size, offset)


def around_fork(before: Callable[[], None], after: Callable[[], None]) -> None:
    os.register_at_fork(before=before, after_in_parent=after, after_in_child=after)


def lower_priority() -> None:
    os.nice(10)


def process_birth(pid: int) -> str | None:
    """When a process started, which tells it from a later one with the same pid."""
    if os.path.isdir("/proc/self"):
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:
                return stat.read().rpartition(b")")[2].split()[19].decode()
        except (OSError, IndexError):
            return None
    import subprocess

    listed = subprocess.run(["ps", "-o", "lstart=", "-p", str(pid)], capture_output=True, env={"LC_ALL": "C"})
    return listed.stdout.decode().strip() or None
