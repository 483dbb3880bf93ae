"""Workspaces that stand for hosts, and a direct view of their stream."""

import json
from contextlib import closing
from pathlib import Path

from ekglog import Workspace
from ekglog.state.log.history import LogReader
from ekglog.workspace.link.settings import load_link
from ekglog.workspace.link.transport import Transport
from tests.support import held_in

FAILURE = {"status": "error", "task_id": "deploy", "log": "disk quota exceeded"}


def linked(url, project, name, folder=None, **choices):
    workspace = Workspace(Path.cwd() / (folder or name))
    workspace.link(url, project, host=name, **choices)
    return workspace


def echo(workspace, *events):
    with open(workspace.layout.log, "a") as log:
        log.writelines(json.dumps(event) + "\n" for event in events)


def logged(workspace):
    chunks = LogReader(workspace.layout.log).new_chunks()
    return [json.loads(line) for chunk in chunks for line in chunk.lines if line.strip()]


def counts(*workspaces):
    """Sync each twice, and return how many events each counts. No log may hold a repeat."""
    for workspace in workspaces:
        workspace.sync()
    reports = [workspace.sync() for workspace in workspaces]
    assert [(each.link.cause, each.link.unsent, each.duplicates) for each in reports] == [(None, 0, 0)] * len(reports)
    return [report.events for report in reports]


def connection(workspace):
    transport = Transport(load_link(workspace.layout))
    transport.connect()
    return closing(transport)


def stored(workspace):
    with connection(workspace) as transport:
        return [message for some in transport.read(1, transport.stream().last) for message in some]


def all_bytes(folder):
    return b"".join(held_in(path) for path in Path(folder).rglob("*") if path.is_file())
