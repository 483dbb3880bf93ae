"""Turns the live log into a dated part, without stopping its writers.

The file is never copied or cut, so a line that is on its way lands in the part, where it is still read. The log's
name is never free either, so no writer can make a new log with looser permissions.
"""

import errno
import os

from ekglog.core.errors import EkglogError
from ekglog.core.files import file_size, new_file, remove, trying_to
from ekglog.core.layout import Layout
from ekglog.core.system import copy_access, locked
from ekglog.state.log.parts import next_part, rotated_parts
from ekglog.state.log.spare import restore, safeguard

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)


def rotate(layout: Layout, least_bytes: int = 1) -> str | None:
    """Rotate the log and return the new part's path, or None if the log is smaller than `least_bytes`."""
    with trying_to("rotate the log"):
        restore(layout)
        if file_size(layout.log) < least_bytes:
            return None
        if os.path.islink(layout.log):
            raise EkglogError(f"cannot rotate {layout.log}, which is a symbolic link; link its folder instead")
        with locked(layout.own("rotate.lock"), layout.file_mode()):
            part = _swap(layout.log) if file_size(layout.log) >= least_bytes else None
        safeguard(layout)
        return part


def _swap(log: str) -> str:
    fresh = f"{log}.next"
    new_file(fresh, 0o600).close()
    try:
        copy_access(os.stat(log), fresh)
        parts = rotated_parts(log)
        # A rotation that was killed halfway has given the log its second name already.
        part = next((path for path in parts if os.path.samefile(path, log)), None)
        if not part:
            part = next_part(log)
            try:
                os.link(log, part)
            except OSError as error:
                if error.errno not in _NO_HARD_LINKS:
                    raise
                _move(log, part)
                return part
        os.replace(fresh, log)
        return part
    finally:
        remove(fresh)


def _move(log: str, part: str) -> None:
    """Rename the log. Its name is free for an instant, so a log that a writer makes meanwhile is kept."""
    os.rename(log, part)
    os.close(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
    copy_access(os.stat(part), log)
