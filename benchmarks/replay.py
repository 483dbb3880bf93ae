"""Plays real sessions, in order, through the code that the hook runs, and collects what it says."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import orjson

from ekglog import Workspace
from ekglog.core.times import parse_time
from ekglog.workspace.importing import import_paths
from ekglog.workspace.sessions.session import LiveSession


class Remark(NamedTuple):
    text: str
    # The session's tool calls, up to the one that was remarked on.
    calls: list[dict]


class PlayedSession(NamedTuple):
    name: str
    brief: str
    remarks: list[Remark]
    events: list[dict]


def sessions_in(transcripts: Path) -> list[list[dict]]:
    """Return the events of each session, oldest session first."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        import_paths(workspace, [transcripts], warn=print)
        workspace.close()
        sessions = defaultdict(list)
        for line in Path(workspace.layout.log).read_bytes().splitlines():
            event = orjson.loads(line)
            sessions[event["session"]].append(event)
    return list(sessions.values())


def replay(transcripts: Path, folder: Path) -> Iterator[PlayedSession]:
    """Play the sessions one after the other into a workspace at `folder`."""
    workspace = Workspace(folder)
    workspace.layout.create()
    for events in sessions_in(transcripts):
        name, calls, remarks = events[0]["session"], [], []
        with mock.patch("time.time", return_value=parse_time(events[0]["time"])):
            live = _live(workspace, events[0])
            if brief := live.start():
                live.mark_shown(brief)
        waiting = []
        for event in events:
            waiting.append(event)
            calls += [event] * (event["kind"] == "tool")
            if event["kind"] != "tool" and event is not events[-1]:
                continue
            live = _live(workspace, event)
            reply, waiting = live.after_call(waiting), []
            if reply:
                remarks.append(Remark(reply.text, list(calls)))
                with mock.patch("time.time", return_value=parse_time(event["time"])):
                    live.mark_shown(reply)
        yield PlayedSession(name, brief.text if brief else "", remarks, events)


def _live(workspace: Workspace, event: dict) -> LiveSession:
    session = event["session"]
    names = {"session": session, "task": event.get("task_id", session), "checkout": event.get("checkout", "")}
    return LiveSession(workspace.layout, agent=event["agent"], source="hook", deadline=math.inf, **names)


def show(remark: Remark, before: int) -> None:
    """Print a remark under the calls that led to it."""
    for call in remark.calls[-before:]:
        args = call.get("args", {})
        what = args.get("command") or args.get("file_path") or orjson.dumps(args).decode()
        error = call.get("log", "")[-120:] if call["status"] == "error" else ""
        print(f"    {call['time'][11:19]} {call['status'][:4]} {call['tool']} {what[-110:]!r} {error!r}")
    print(f"  {remark.text}\n")
