"""Holds the shared dealings with the system: locks, owners, processes, signals and pipes."""

from __future__ import annotations

import errno
import fcntl
import math
import os
import select
import signal
import struct
import subprocess
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, Popen
from typing import IO, Any

from ekglog.core.errors import EkglogError


class FileLock:
    """Holds an exclusive lock, which the system releases when its holder dies."""

    def __init__(self, path: str, mode: int = 0o666) -> None:
        self.path = path
        self._mode = mode
        self._fd: int | None = None

    def acquire(self, timeout: float | None = None) -> bool:
        """Wait for the lock, for ever if `timeout` is None."""
        # Only its own folder is made, so that a process at work cannot bring a deleted workspace back.
        with suppress(FileExistsError):
            os.mkdir(os.path.dirname(self.path))
        # Some holders write to their lock, and a link from a cloned repository may lead to any file.
        if os.path.islink(self.path):
            raise PermissionError(errno.EACCES, "the lock is a symbolic link, so delete it", self.path)
        fd = os.open(self.path, os.O_RDWR | os.O_CREAT, self._mode)
        try:
            if _lock_within(fd, fcntl.LOCK_EX, math.inf if timeout is None else timeout):
                self._fd = fd
            return self._fd == fd
        finally:
            if self._fd != fd:
                os.close(fd)

    def release(self) -> None:
        if self._fd is not None:
            # Closing is not enough: a forked child may hold a copy of the descriptor.
            fcntl.flock(self._fd, fcntl.LOCK_UN)
            os.close(self._fd)
            self._fd = None

    def bequeath(self) -> int:
        """Keep the lock held across an `exec`, and return the descriptor for `inherit`."""
        assert self._fd is not None, "acquire it first"
        os.set_inheritable(self._fd, True)
        return self._fd

    def inherit(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        self._fd = fd

    def is_intact(self) -> bool:
        """Tell whether the lock still excludes others, which ends when its file is deleted or replaced."""
        return self._fd is not None and is_still_at(self.path, os.fstat(self._fd))


@contextmanager
def locked(path: str, mode: int = 0o666, patience: float | None = None) -> Iterator[None]:
    """Hold the lock. If it is not free within `patience` seconds, raise `EkglogError`."""
    lock = FileLock(path, mode)
    if not lock.acquire(patience):
        raise EkglogError(f"another process has held {path} for {patience:g} s; try again when it has ended")
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked_folder(path: str) -> Iterator[None]:
    """Hold a lock on the folder itself, which leaves no file in it."""
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)


@contextmanager
def taking_turns(fd: int, *, alone: bool, patience: float) -> Iterator[None]:
    """Hold a lock on an open file, alone or shared. Go on without it after `patience` seconds, or if it is refused."""
    with suppress(OSError):
        _lock_within(fd, fcntl.LOCK_EX if alone else fcntl.LOCK_SH, patience, pause=0.001)
    try:
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(fd, fcntl.LOCK_UN)


def is_locked(path: str) -> bool:
    try:
        fd = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        return not _lock_within(fd, fcntl.LOCK_SH, 0)
    finally:
        os.close(fd)


def _lock_within(fd: int, how: int, seconds: float, pause: float = 0.003) -> bool:
    give_up = time.monotonic() + seconds
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(fd, how | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= give_up:
            return False
        time.sleep(pause)


def is_open_for_writing(path: str) -> bool | None:
    """Tell whether any process has the file open for writing. Only Linux says, and only to the owner."""
    with open(path, "rb") as file:
        try:
            # A writer that comes while the lease is held sends this signal, which unlike the usual one is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except BlockingIOError:
            return True
        except (AttributeError, OSError):
            return None
    return False


def is_mine(path: str) -> bool:
    return os.stat(path).st_uid == os.geteuid()


def umask() -> int:
    """Return the process's umask, which can be read only by setting it for an instant."""
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


def has_access_list(path: str) -> bool:
    """Tell whether the file has an access control list. Only Linux says."""
    try:
        return "system.posix_acl_access" in os.listxattr(path)
    except (AttributeError, OSError):
        return False


def is_still_at(path: str, file: os.stat_result) -> bool:
    try:
        return os.path.samestat(file, os.stat(path))
    except OSError:
        return False


def is_same_path(one: str, other: str) -> bool:
    """Tell whether two paths lead to one place. Resolving links is not enough where names ignore case."""
    try:
        return os.path.samefile(one, other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def trusted_users() -> tuple[int, int]:
    """Return the ids of this user and of root, who could change this user's files anyway."""
    return os.geteuid(), 0


def copy_access(stat: os.stat_result, target: str) -> None:
    """Give `target` the owner, group and mode in `stat`, as far as this user may."""
    for owner, group in ((-1, stat.st_gid), (stat.st_uid, -1)):
        with suppress(PermissionError):
            os.chown(target, owner, group)
    # Some file systems have one mode for all their files, and refuse to set it.
    if os.stat(target).st_mode != stat.st_mode:
        os.chmod(target, stat.st_mode & 0o777)


def start_detached(
    command: list[str], stderr: IO[bytes], env: dict[str, str] | None = None, keep: Sequence[int] = ()
) -> Popen[bytes]:
    """Start a process that outlives this one and its terminal. It holds no folder, and no descriptor but `keep`."""
    streams: dict[str, Any] = {"stdin": DEVNULL, "stdout": DEVNULL, "stderr": stderr, "pass_fds": keep}
    return Popen(command, start_new_session=True, cwd="/", env=env, **streams)


def output_of(command: Sequence[str], **options: Any) -> str | None:
    """Return what the command prints, or None if it cannot be started, fails or times out."""
    try:
        return os.fsdecode(subprocess.run(command, stdin=DEVNULL, capture_output=True, check=True, **options).stdout)
    except (OSError, subprocess.SubprocessError):
        return None


def wait_until_ready(fd: int, *, writing: bool = False, timeout: float | None = None) -> bool:
    return any(select.select([] if writing else [fd], [fd] if writing else [], [], timeout))


def unread_bytes(pipe: int) -> int:
    return int(struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0])


class SignalRelay:
    """Holds back this process's signals, and passes them to a child. Enter it before any thread starts."""

    # The `si_code` of a signal that Linux itself sent, as it does for a terminal.
    _FROM_KERNEL = 0x80

    def __enter__(self) -> SignalRelay:
        self.asked_to_stop = False
        self._stops = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
        self._held = {*self._stops, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGCHLD}
        # Without a handler, the system may discard the news of the child's end.
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._held)
        return self

    def start(self, command: Sequence[str], **options: Any) -> Popen[bytes]:
        """Start the child, with the signals that this process had before."""
        try:
            return Popen(command, close_fds=False, preexec_fn=self._restore, **options)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
        # A script with no #! line, which a shell knows how to run.
        return self.start(["/bin/sh", "-c", 'exec "$@"', "sh", *command], **options)

    def _restore(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)

    def wait(self, child: Popen[bytes]) -> int:
        while child.poll() is None:
            if hasattr(signal, "sigwaitinfo"):
                received = signal.sigwaitinfo(self._held)
                number, from_terminal = received.si_signo, received.si_code == self._FROM_KERNEL
            else:
                number, from_terminal = signal.sigwait(self._held), os.isatty(0)
            self._note(number)
            # The terminal sends Ctrl-C to the child too, and many programs take a second one as "quit at once".
            if number != signal.SIGCHLD and not (from_terminal and number in (signal.SIGINT, signal.SIGQUIT)):
                with suppress(PermissionError):
                    child.send_signal(number)
        while pending := signal.sigpending() & self._held:
            self._note(signal.sigwait(pending))
        # From here a signal must be able to end this process, which may yet be stuck on a slow reader.
        self._restore()
        return child.returncode

    def _note(self, number: int) -> None:
        self.asked_to_stop |= number in self._stops and signal.getsignal(number) != signal.SIG_IGN

    def __exit__(self, *_: object) -> None:
        self._restore()
