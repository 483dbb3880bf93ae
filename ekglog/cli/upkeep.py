"""Defines `sync`, `rebuild` and `rotate`."""

from collections.abc import Callable

from ekglog.cli import workspaces
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer, progress_bar, warn
from ekglog.core.text import count
from ekglog.workspace.facade import Workspace
from ekglog.workspace.forgetting.agreement import awaited_agreement
from ekglog.workspace.link.relay import link_problems
from ekglog.workspace.upkeep.health import Status


def sync(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Do one pass of the daemon's work: exchange with linked hosts, read new events and write the files."""
    _run_pass(workspaces.opened(workspace), Workspace.sync, json)


def rebuild(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Throw the derived state away and read the whole log again."""
    _run_pass(workspaces.opened(workspace), Workspace.rebuild, json)


def rotate(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Turn the live log into a dated part of the history, and start a new one. Writers need not stop."""
    opened = workspaces.opened(workspace)
    if not opened.exists():
        warn(f"no workspace at {opened.layout.root}, so there is nothing to rotate; see `ekglog init`")
    part = opened.rotate()
    said = f"Rotated the log to {part}." if part else "The log is empty, so it was not rotated."
    print_answer(json, {"part": part}, said)


def _run_pass(workspace: Workspace, work: Callable[..., Status], json: bool) -> None:
    if not workspace.exists():
        warn(f"no workspace at {workspace.layout.root}, so there is nothing to read; see `ekglog init`")
    with progress_bar("Reading the log") as progress:
        status = work(workspace, progress=progress)
    if work is Workspace.sync and status.link and status.link.cause:
        waiting = f"; {count(status.link.unsent, 'event')} unsent" if status.link.unsent else ""
        warn(f"warning: cannot exchange with {status.link.url or 'other hosts'}: {status.link.cause}{waiting}")
    for problem in link_problems(workspace.layout):
        warn(f"warning: {problem}")
    if awaited := awaited_agreement(workspace.layout, workspace.engine.settings):
        warn(f"warning: {awaited}")
    rejected = f"; {count(status.rejected, 'line')} rejected (see `ekglog status`)" if status.rejected else ""
    print_answer(json, status, f"Up to date with {count(status.events, 'event')}{rejected}.")
