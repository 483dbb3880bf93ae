"""Running an adapter the way that the hook and the importer do."""

import json
import os
import time

from hypothesis import strategies as st

from ekglog.clients.readers.format import SkippedRecords
from ekglog.workspace.hooks.respond import respond
from ekglog.workspace.hooks.run import Run
from ekglog.workspace.importing import import_paths
from tests.support import log_of

_ODD = st.sampled_from([None, True, -1, 1e300, 10**30, "", "\ud83d", "\0", "²", [], [None], [[]], {}, {"text": []}])


def payload(event, transcript="", **fields):
    return {
        "hook_event_name": event,
        "session_id": "s1",
        "cwd": os.getcwd(),
        "transcript_path": str(transcript),
    } | fields


def fire(client, hook_input):
    run = Run(time.monotonic(), print)
    run.deadline = float("inf")
    output = respond([client], json.dumps(hook_input).encode(), run)
    return json.loads(output) if output else None


def bring(workspace, *paths):
    return import_paths(workspace, paths, warn=print)


def calls_in(workspace):
    events = map(json.loads, log_of(workspace).read_bytes().splitlines())
    return [event for event in events if event.get("kind") == "tool"]


def read_file(format, path):
    skipped_records = SkippedRecords()
    return list(format.events(path, skipped_records)), skipped_records


def pick(events, *names):
    return [tuple(event.get(name) for name in names) for event in events]


def damaged(draw, value):
    """`value` with some of its parts replaced by values of other types."""
    if isinstance(value, dict):
        return {key: damaged(draw, item) if draw(st.integers(0, 11)) else draw(_ODD) for key, item in value.items()}
    return [damaged(draw, item) for item in value] if isinstance(value, list) else value
