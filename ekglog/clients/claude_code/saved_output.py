"""Reads the files in which Claude Code keeps the output of long and background commands."""

import os
import stat

from ekglog.core.system import open_without_waiting, read_at

_EDGE_BYTES = 16_000
_FOLDERS = ("tool-results", "tasks")


def saved_output(path: str) -> str:
    """Return a saved output, or the two ends of a long one. Anything but a regular file of the client's gives ""."""
    try:
        # The path comes from a transcript, which must not be able to bring just any file into the log.
        if not path or os.path.basename(os.path.dirname(os.path.realpath(path))) not in _FOLDERS:
            return ""
        fd = open_without_waiting(path)
        try:
            if not stat.S_ISREG((found := os.fstat(fd)).st_mode):
                return ""
            if found.st_size <= 2 * _EDGE_BYTES:
                return read_at(fd, 0, found.st_size).decode(errors="replace")
            head, tail = read_at(fd, 0, _EDGE_BYTES), read_at(fd, found.st_size - _EDGE_BYTES, _EDGE_BYTES)
        finally:
            os.close(fd)
    except (OSError, ValueError):
        return ""
    # Only whole lines are kept, since the redactor would not know half a secret.
    head, tail = head.rpartition(b"\n")[0], tail.partition(b"\n")[2]
    return b"\n[clipped]\n".join((head, tail)).decode(errors="replace") if tail else ""
