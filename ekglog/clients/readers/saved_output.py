"""Reads the files in which clients keep the output of long and background commands."""

import os
import re
from contextlib import suppress

from ekglog.clients.readers.records import read_edge

_EDGE_BYTES = 16_000


def saved_output(path: str, folder: str) -> str:
    """Return a saved output, or the two ends of a long one. `folder` is a pattern for the end of its folder's path.

    The path comes from a transcript, which must not be able to bring just any file into the log, so any other gives "".
    """
    with suppress(OSError, ValueError):
        if path and re.search(rf"/(?:{folder})\Z", os.path.dirname(os.path.realpath(path))):
            if (start := read_edge(path, 2 * _EDGE_BYTES, head=True)).is_whole:
                return start.data.decode(errors="replace")
            # Only whole lines are kept, since the redactor would not know half a secret.
            head, tail = start.data[:_EDGE_BYTES].rpartition(b"\n")[0], read_edge(path, _EDGE_BYTES).data
            return b"\n[clipped]\n".join((head, tail)).decode(errors="replace") if tail else ""
    return ""
