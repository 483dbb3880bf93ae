"""Defines `forget`."""

import os
import re
import sys
from functools import partial
from typing import Annotated

import typer

from ekglog.cli import workspaces
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer, warn
from ekglog.core.errors import EkglogError
from ekglog.core.text import count, one_line
from ekglog.state.trackers.sessions import full_name
from ekglog.workspace.facade import Workspace
from ekglog.workspace.forgetting import Forgotten
from ekglog.workspace.link.settings import load_link

_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_SHORTEST_PREFIX = 6


def forget(
    session: Annotated[str | None, typer.Option(help="Remove this session's events, with its subagents'.")] = None,
    task: Annotated[str | None, typer.Option(help="Remove this task's events, with its subagents'.")] = None,
    where: Annotated[str | None, typer.Option(metavar="FIELD=VALUE", help="Remove the events with this value.")] = None,
    text: Annotated[str | None, typer.Option(help="Blank this text, in any letter case, and keep the events.")] = None,
    before: Annotated[str | None, typer.Option(metavar="TIME", help="Remove the events before this time.")] = None,
    keep_days: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="Agree to this `keep_days` setting: remove older events, from now on."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would go, and change nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Erase events, or a text, from every file of the workspace. It shows what would go, and asks."""
    opened = workspaces.opened(workspace)
    if session is not None and (task, where, text, before, keep_days) == (None,) * 5:
        session = _whole_session(opened, session)
    erase = partial(
        opened.forget, session=session, task=task, where=where, text=text, before=before, keep_days=keep_days
    )
    would, did = ("remove", "Removed") if text is None else ("blank the text in", "Blanked the text in")
    link = load_link(opened.layout)
    project = link.project if link and not link.pull_only and keep_days is None else None
    everywhere = f"Every host of the project {project} would erase it too, even from events that this one lacks."
    if not (yes or dry_run):
        print(_account(f"Would {would}", erase(dry_run=True), opened.layout.root), file=sys.stderr)
        if project:
            print(everywhere, file=sys.stderr)
        if keep_days:
            print(f"From then on, events would be erased once they are {keep_days:g} days old.", file=sys.stderr)
        if not sys.stdin.isatty():
            raise EkglogError("nothing was changed, since there is no terminal to ask on; pass --yes to go ahead")
        if not typer.confirm("This cannot be undone. Go ahead?", err=True):
            raise EkglogError("nothing was changed")
    found = erase(dry_run=dry_run)
    account = _account(f"Would {would}" if dry_run else did, found, opened.layout.root)
    from_now_on = keep_days and f"From now on, the daemon and `sync` erase events once they are {keep_days:g} days old."
    print_answer(json, found, account, (project and everywhere) if dry_run else from_now_on)
    if found.pending:
        later = ". The first `sync` that is able to will finish the erasure" if project else ""
        warn(f"warning: the broker or other hosts may still hold this: {found.pending}{later}")
    for path in found.left_in:
        warn(f"the text also stands in {path}, which is yours to edit")


def _whole_session(workspace: Workspace, given: str) -> str:
    """Return the session whose UUID starts with `given`. Other names are exact, so `run-1` never erases `run-12`."""
    if not re.fullmatch(r"(?i)[0-9a-f-]{1,35}", given) or workspace.forget(session=given, dry_run=True).events:
        return given
    whole = workspace.engine.read(lambda store: full_name(store.tables, given))
    if whole is None or not re.fullmatch(_UUID, whole):
        return given
    if len(given) < _SHORTEST_PREFIX:
        raise EkglogError(f"to forget the session {whole}, give at least {_SHORTEST_PREFIX} characters of its id")
    warn(f"{given} stands for the session {whole}")
    return whole


def _account(verb: str, found: "Forgotten", root: str) -> str:
    paths = "".join(f"\n  {one_line(os.path.relpath(path, root))}" for path in found.paths)
    return f"{verb} {count(found.events, 'event')}, changing {count(found.files, 'file')}{':' if paths else '.'}{paths}"
