"""Keeps hooks at both the user's and the project's scope from giving a brief or recording a call twice."""

import os
import time

from ekglog.core.layout import USER_FOLDER, Layout
from ekglog.core.text import digest

# A client runs all the hooks of an event within this time.
_SAME_EVENT_SEC = 10
_MOST_BYTES = 16_000
_CLAIMS = "last-brief-claims.txt"


def is_first(layout: Layout | None, subject: str, scope: str) -> bool:
    """Claim a task's brief or an input, and return whether no hook of the other scope has just done so.

    The two may run at once, so each appends its claim before it reads the others. A fault never costs the brief.
    With no workspace the claims are in the user's folder, and where that is absent every claim is the first.
    """
    path = layout.own(_CLAIMS) if layout else os.path.expanduser(f"{USER_FOLDER}/{_CLAIMS}")
    now, key = int(time.time()), digest(subject)
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        fd = os.open(path, flags, layout.file_mode() if layout else 0o600)
        try:
            if os.fstat(fd).st_size > _MOST_BYTES:
                os.ftruncate(fd, 0)
            os.write(fd, f"{key} {now} {scope}\n".encode())
            claims = [line.split() for line in os.pread(fd, 2 * _MOST_BYTES, 0).decode().splitlines()]
        finally:
            os.close(fd)
        recent = [by for name, at, by in claims if name == key and abs(now - int(at)) <= _SAME_EVENT_SEC]
    except (OSError, ValueError):
        return True
    return not recent or recent[0] == scope
