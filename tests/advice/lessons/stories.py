"""Short ways to write what sessions did."""

import json

from tests.support import line, write

CHECKOUT = "/home/dev/shop"


def sh(command, log=None, **fields):
    """Return a shell call, which failed if it has a `log` and no other `status`."""
    return call("Bash", {"command": command}, log, **fields)


def call(tool, args, log=None, **fields):
    return {"tool": tool, "args": args, "status": "error" if log else "success", "log": log, **fields}


def on_file(tool, path, log=None, **fields):
    return call(tool, {"file_path": path}, log, **fields)


def sessions(ws, *calls, names="ab", start=None, **fields):
    """Play the same calls in each session, after all that is in the log. A text or a pair stands for `sh` of it."""
    with open(ws.layout.log, "rb") as log:
        at = 10 * sum(1 for _ in log) if start is None else start
    for session in names:
        for each in calls:
            event = sh(each) if isinstance(each, str) else sh(*each) if isinstance(each, tuple) else each
            at += 10
            write(
                ws,
                line(at, **json.loads(json.dumps({"session": str(session), "checkout": CHECKOUT, **fields, **event}))),
            )


def subjects(ws):
    return [lesson.subject for lesson in ws.lessons()]
