"""Reads the files in which Claude Code keeps the output of long and background commands."""

import os

from ekglog.clients.readers.records import read_edge

_EDGE_BYTES = 16_000
_FOLDERS = ("tool-results", "tasks")


def saved_output(path: str) -> str:
    """Return a saved output, or the two ends of a long one. Anything but a regular file of the client's gives ""."""
    try:
        # The path comes from a transcript, which must not be able to bring just any file into the log.
        if not path or os.path.basename(os.path.dirname(os.path.realpath(path))) not in _FOLDERS:
            return ""
    except (OSError, ValueError):
        return ""
    if (start := read_edge(path, 2 * _EDGE_BYTES, head=True)).is_whole:
        return start.data.decode(errors="replace")
    # Only whole lines are kept, since the redactor would not know half a secret.
    head, tail = start.data[:_EDGE_BYTES].rpartition(b"\n")[0], read_edge(path, _EDGE_BYTES).data
    return b"\n[clipped]\n".join((head, tail)).decode(errors="replace") if tail else ""
