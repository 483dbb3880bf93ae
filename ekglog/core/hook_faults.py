"""Keeps the hook's own faults. It may not print them, so they go to a small file that `ekglog status` reads."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass

from ekglog.core.files import append_lines, read_text
from ekglog.core.layout import Layout
from ekglog.core.text import one_line
from ekglog.core.times import format_time
from ekglog.core.trust import find_trusted_workspace

_FILE = "hook-faults.log"
_MOST_BYTES = 16_000


@dataclass
class HookFault:
    # The time is in RFC 3339.
    time: str
    error: str


def borrower(error: str) -> str | None:
    """Return the client that ran another client's hooks, if that is what the fault says."""
    client, said, _ = error.partition(" ran the hooks of ")
    return client if said and " " not in client else None


def note_fault(start: str, fault: str) -> None:
    if root := find_trusted_workspace(start):
        layout = Layout(root)
        path = layout.own(_FILE)
        os.makedirs(layout.derived, exist_ok=True)
        if os.path.exists(path) and os.path.getsize(path) > _MOST_BYTES:
            os.unlink(path)
        append_lines(path, f"{format_time(int(time.time()))} {one_line(fault, 300)}\n".encode(), layout.file_mode())


def last_fault(layout: Layout, hooked: Collection[str] = ()) -> HookFault | None:
    """Return the newest fault, if any. That a client ran another's hooks is no fault once it is among `hooked`."""
    try:
        lines = read_text(layout.own(_FILE)).strip().split("\n")
    except OSError:
        return None
    for line in reversed(lines):
        at, _, fault = line.partition(" ")
        if fault and borrower(fault) not in hooked:
            return HookFault(one_line(at), one_line(fault, 300))
    return None
