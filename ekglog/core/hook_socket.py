"""The hook's end of the socket to the daemon, and what both ends agree on. Every hook loads this, so it stays light.

The daemon greets, and only then does the hook send its request. The daemon announces each line before it appends it
to the log, and ends with the answer. If the answer never comes, the announcements keep the hook from repeating a line.
"""

import _socket
import marshal
import os
import time

from ekglog.version import __version__

# The path is fixed and short, whatever the workspace's is, and no repository can put anything there.
FOLDER = f"/tmp/ekglog-{os.geteuid()}"
ANSWER_MARK = b"="
_ADVICE_SEC = 1.6
_GREETING_SEC = 0.1
# The daemon has this long, after the time for advice, to say what needs no store.
_LEASE_SEC = 0.15
_MARGIN_SEC = 0.05


def advice_seconds() -> float:
    """Return the time for advice: `EKGLOG_HOOK_SECONDS` if that is a number from 0 to 600, and else the default."""
    try:
        seconds = float(os.environ.get("EKGLOG_HOOK_SECONDS", _ADVICE_SEC))
    except ValueError:
        return _ADVICE_SEC
    return seconds if 0 <= seconds <= 600 else _ADVICE_SEC


def lease_end(started: float) -> float:
    """Return the time, on the monotonic clock, from which the daemon may do nothing more for a request."""
    return started + advice_seconds() + _LEASE_SEC


def greeting() -> bytes:
    """Return what tells this installation from any other, and from itself before an upgrade."""
    return f"{__version__} {folder_key(os.path.dirname(__file__))} {os.stat(__file__).st_mtime_ns}\n".encode()


def folder_key(folder: str) -> str:
    found = os.stat(folder)
    return f"{found.st_dev:x}-{found.st_ino:x}"


def signpost() -> str:
    """Return the path of the link that leads from this process's folder to the socket of its workspace."""
    return f"{FOLDER}/{folder_key(os.path.expanduser(os.environ.get('EKGLOG_WORKSPACE') or '.'))}"


def is_folder_private() -> bool:
    """Tell whether the sockets' folder is a real one, this user's, and closed to all others."""
    found = os.lstat(FOLDER)
    return found.st_uid == os.geteuid() and found.st_mode & 0o170077 == 0o040000


def ask_daemon(arguments: list[str], stdin: bytes, started: float) -> tuple[bytes | None, list[bytes]]:
    """Return the daemon's answer, or None if it gave none, and the lines that it may have appended to the log."""
    received = b""
    try:
        if not is_folder_private():
            return None, []
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            connection.settimeout(_GREETING_SEC)
            connection.connect(signpost())
            if connection.recv(1024) != greeting():
                return None, []
            give_up = lease_end(started) + _MARGIN_SEC
            os.umask(mask := os.umask(0o077))
            request = (arguments, stdin, started, os.getcwd(), folder_key("."), dict(os.environ), mask)
            connection.settimeout(max(give_up - time.monotonic(), 0))
            connection.sendall(marshal.dumps(request))
            connection.shutdown(_socket.SHUT_WR)
            while True:
                connection.settimeout(max(give_up - time.monotonic(), 0))
                if not (more := connection.recv(1 << 16)):
                    break
                received += more
                if received.endswith(b"\n") and (last := received.split(b"\n")[-2]).startswith(ANSWER_MARK):
                    return last.removeprefix(ANSWER_MARK), []
        finally:
            connection.close()
    except OSError:
        pass
    return None, received.split(b"\n")[:-1]
