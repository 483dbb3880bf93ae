"""Defines the subcommands of `lessons` that write, correct and share them."""

import os
from collections.abc import Iterator
from typing import Annotated

import typer

from ekglog.advice.lessons.written import FILE_NAME, find_written_root, load_written
from ekglog.advice.lessons.written.changes import LessonChange
from ekglog.advice.lessons.written.proposals import accept_proposal, reject_proposal, waiting_proposals
from ekglog.advice.lessons.written.sharing import Shared
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer, warn
from ekglog.cli.review import OnErrorOption, step_through
from ekglog.cli.workspaces import opened
from ekglog.clients.install import installed_hooks
from ekglog.core.errors import EkglogError
from ekglog.core.layout import Layout, named_workspace
from ekglog.core.text import count
from ekglog.workspace.facade import Workspace
from ekglog.workspace.publish.publisher import Publisher

_Id = Annotated[str, typer.Argument(help="The id, or the start of it.")]
_Text = Annotated[str, typer.Argument(help="What an agent should know, in a sentence or two.")]

app = typer.Typer()


@app.command()
def add(
    text: _Text,
    when: Annotated[str | None, typer.Option(metavar="COMMAND", help="The start of the commands it is about.")] = None,
    deny: Annotated[bool, typer.Option("--deny", help="Have `check` and --enforce hooks stop those commands.")] = False,
    on_error: OnErrorOption = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write a lesson into ekglog-lessons.toml, for every agent that works in this repository.

    Example: ekglog lessons add "Use --force-with-lease." --when "git push --force" --deny
    """
    if deny and not (when or "").strip():
        raise typer.BadParameter("--deny needs --when, the command to stop")
    found = _opened(workspace)
    _report(found, found.add_lesson(text, when, deny=deny, on_error=on_error), json)
    if deny and not any(hook.enforce for hook in installed_hooks(found.layout)):
        warn("no --enforce hook is installed, so nothing stops the call; run `ekglog init --agent CLIENT --enforce`")


@app.command()
def edit(id: _Id, text: _Text, json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Give a written or a learned lesson other words. It keeps its id and its evidence.

    Example: ekglog lessons edit 3f9a "The linter's settings are in .golangci.yaml."
    """
    found = _opened(workspace)
    _report(found, found.edit_lesson(id, text), json)


@app.command()
def remove(id: _Id, json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Stop telling a lesson: a written one is deleted, and a learned one is marked unhelpful.

    Example: ekglog lessons remove 3f9a
    """
    found = _opened(workspace)
    _report(found, found.remove_lesson(id), json)


@app.command()
def share(
    ids: Annotated[
        list[str] | None, typer.Argument(help="The lessons' ids. Default: the most useful.", show_default=False)
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="FILE", help="Keep them in a block of this Markdown file.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be written, and write nothing.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Copy learned lessons into ekglog-lessons.toml, leaving out what is private or true of one machine only.

    Example: ekglog lessons share --to AGENTS.md --dry-run
    """
    found = _opened(workspace)
    shared = found.share_lessons(ids or (), to=to, dry_run=dry_run)
    print_answer(json, shared, *_described(shared))
    _finish(found, changed=shared.changed and not dry_run)


@app.command()
def accept(
    id: Annotated[str | None, typer.Argument(help="The id, or the start of it.", show_default=False)] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Move a proposed lesson into ekglog-lessons.toml. With no id, step through them all at a terminal.

    Example: ekglog lessons accept 3f9a
    """
    found = opened(workspace)
    if id is not None:
        _report(found, accept_proposal(found.layout, id), json)
    elif json:
        raise typer.BadParameter("--json needs an id")
    else:
        step_through(found)
        _finish(found, changed=True)


@app.command()
def reject(id: _Id, json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Delete a proposed lesson.

    Example: ekglog lessons reject 3f9a
    """
    proposal = reject_proposal(opened(workspace).layout, id)
    print_answer(json, proposal, f"Rejected {proposal.id}: {proposal.text}")


def warn_of_written(layout: Layout) -> None:
    """Name the mistakes in the file of written lessons, and say if proposals are waiting."""
    for problem in load_written(layout.root).problems:
        warn(problem)
    try:
        if waiting := waiting_proposals(layout):
            warn(f"agents have proposed {count(len(waiting), 'lesson')}; see `ekglog lessons proposals`")
    except EkglogError as error:
        warn(str(error))


def _opened(folder: str | None) -> Workspace:
    """Return the workspace, or in a clone that has none yet, the folder of the file of written lessons."""
    workspace = opened(folder)
    if folder is None and not workspace.exists() and (root := find_written_root(os.getcwd())):
        return Workspace(named_workspace() or root)
    workspace.require()
    return workspace


def _report(workspace: Workspace, change: LessonChange, json: bool) -> None:
    if change.result == "hidden":
        said = f"Hid {change.id}: {change.text}\n`ekglog feedback {change.id} neutral` brings it back."
    elif change.result == "unchanged":
        said = f"{FILE_NAME} has that already, as {change.id}."
    else:
        said = f"{change.result.capitalize()} {change.id}: {change.text}\nCommit {_shown(change.file)} for your team."
    print_answer(json, change, said)
    _finish(workspace, changed=change.result != "unchanged")


def _finish(workspace: Workspace, *, changed: bool) -> None:
    """Bring the published advice level, and name what is still wrong in the file."""
    layout = workspace.layout
    if changed and os.path.exists(layout.advice_md):
        try:
            Publisher(workspace.engine).publish_advice()
        except EkglogError as error:
            warn(f"advice.md is behind: {error}")
    warn_of_written(layout)


def _described(shared: Shared) -> Iterator[str]:
    name, new = _shown(shared.file), sum(lesson.is_new for lesson in shared.lessons)
    if shared.changed:
        yield shared.text
    for line in shared.dropped:
        yield f"Dropped from the block, as it is no lesson here: {line}"
    for lesson in shared.left_out:
        yield f"Left out {f'{lesson.id} {lesson.subject}'.strip()}: {lesson.reason}."
    if not shared.changed:
        yield f"{name} is up to date." if shared.lessons else "There is no lesson to share."
    elif shared.dry_run:
        yield f"This would write {count(new, 'new lesson')} to {name}."
    else:
        yield f"Wrote {count(new, 'new lesson')} to {name}. Read it, and commit it for your team."


def _shown(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))
