"""What clients share in learning how a command ended that they left running."""

import os
from typing import NamedTuple

from ekglog.core.system import open_without_waiting, read_at

# The exit codes of a command that was told to stop, as an agent does with a server that it has finished with.
STOPPED_CODES = (130, 143)
_OUTPUT_BYTES = 32_000


class FileEnd(NamedTuple):
    """The last whole lines of a file, and when it was last written."""

    text: str
    mtime: float


def status_after(exit_code: int) -> str:
    return "cancelled" if exit_code in STOPPED_CODES else "error" if exit_code else "success"


def file_end(path: str) -> FileEnd:
    """Read the whole lines at the end of a file. One that cannot be read is empty."""
    try:
        fd = open_without_waiting(path)
        try:
            status = os.fstat(fd)
            start = max(status.st_size - _OUTPUT_BYTES, 0)
            data = read_at(fd, start, _OUTPUT_BYTES)
        finally:
            os.close(fd)
    except (OSError, ValueError):
        return FileEnd("", 0.0)
    # The redactor would not know half a secret.
    return FileEnd((data.partition(b"\n")[2] if start else data).decode(errors="replace"), status.st_mtime)
