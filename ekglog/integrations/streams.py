"""Copies a child's stdout and stderr to our own as they come, and keeps only the two ends of each."""

import os
import stat
import subprocess
import threading
import time
from contextlib import suppress
from typing import Self

from ekglog.core.system import unread_bytes, wait_until_ready

# Far more than the log keeps, so that the writer's own cut, which follows redaction, is the one that shows.
_END_BYTES = 20_000
_CHUNK_BYTES = 1 << 16
_POLL_SEC = 0.1
# For helpers such as `> >(tee log)`, which finish just after the command does.
_GRACE_SEC = 0.3


class Streams:
    """Provides `stdout` and `stderr` for the child. Leave the block once the child has ended."""

    def __init__(self) -> None:
        out, err = _identity(1), _identity(2)
        self._copiers = {fd: _Copier(fd) for fd, is_open in ((1, out), (2, err != out and err)) if is_open}
        self.stdout = self._copiers[1].inlet if out else None
        # After `2>&1`, only a shared pipe keeps the two in order.
        self.stderr = self._copiers[1 if err == out else 2].inlet if err else None

    def __enter__(self) -> Self:
        return self

    def start(self) -> None:
        for copier in self._copiers.values():
            os.close(copier.inlet)
            copier.start()

    def __exit__(self, *_: object) -> None:
        for copier in self._copiers.values():
            copier.ended.set()
        for copier in self._copiers.values():
            if copier.is_alive():
                copier.join()
            copier.hand_over()

    @property
    def faults(self) -> list[str]:
        return [copier.fault for copier in self._copiers.values() if copier.fault]

    @property
    def reader_left(self) -> bool:
        return any(copier.reader_left for copier in self._copiers.values())

    def excerpt(self) -> str:
        """Return stdout, then stderr. Their order of arrival varies from run to run, and the signature must not."""
        return "\n".join(filter(None, (copier.excerpt() for copier in self._copiers.values())))


def _identity(fd: int) -> tuple[int, int] | None:
    try:
        found = os.fstat(fd)
    except OSError:
        return None
    return found.st_dev, found.st_ino


class _Copier(threading.Thread):
    def __init__(self, target: int) -> None:
        super().__init__(daemon=True)
        self._outlet, self.inlet = os.pipe()
        self._to = target
        self._head, self._tail, self._size = b"", b"", 0
        self.ended = threading.Event()
        self.reader_left = self._is_held = False
        self.fault: str | None = None

    def run(self) -> None:
        try:
            self._is_held = self._copy_while_wanted()
        except BrokenPipeError:
            # Closing our end passes the broken pipe on to the command.
            self.reader_left = True
        finally:
            if not self._is_held:
                os.close(self._outlet)

    def _copy_while_wanted(self) -> bool:
        """Return whether something that the command left running still holds the pipe."""
        while not self.ended.is_set():
            if not self._copy():
                return False
        # All that the command wrote is in the pipe by now, and is owed to the reader however slow that is.
        owed = self._size + unread_bytes(self._outlet)
        give_up = time.monotonic() + _GRACE_SEC
        while self._size < owed or time.monotonic() < give_up:
            if not self._copy():
                return False
        return True

    def _copy(self) -> bool:
        """Copy what has arrived, and return False at the end of the stream."""
        if not wait_until_ready(self._outlet, timeout=_POLL_SEC):
            return True
        chunk = os.read(self._outlet, _CHUNK_BYTES)
        self._size += len(chunk)
        room = _END_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_END_BYTES:]
        self._write(chunk)
        return bool(chunk)

    def _write(self, chunk: bytes) -> None:
        while chunk:
            try:
                chunk = chunk[os.write(self._to, chunk) :]
            except BlockingIOError:
                wait_until_ready(self._to, writing=True)
            except (BrokenPipeError, ConnectionResetError):
                raise BrokenPipeError from None
            except OSError as error:
                self.fault = error.strerror
                return

    def hand_over(self) -> None:
        """Leave the pipe a reader, since a background process would otherwise die at its next write."""
        if not self._is_held:
            return
        with suppress(OSError):
            mode = os.fstat(self._to).st_mode
            # Holding our caller's pipe open would hang the caller instead.
            target = subprocess.DEVNULL if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) else self._to
            subprocess.Popen(["cat"], stdin=self._outlet, stdout=target, stderr=subprocess.DEVNULL, cwd=os.sep)

    def excerpt(self) -> str:
        head, tail = self._head, self._tail
        if self._size > len(head) + len(tail):
            # Half a secret would get past the redactor, so the cut falls between lines, or else between words.
            before = head.rpartition(b"\n")[0] or head.rpartition(b" ")[0] or head
            after = tail.partition(b"\n")[2].strip() or tail.partition(b" ")[2] or tail
            head, tail = before + b"\n...\n", after
        return (head + tail).decode(errors="replace").rstrip()
