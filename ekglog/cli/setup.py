"""Implements `ekglog init`."""

import os
import textwrap
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ekglog.base.layout import Layout, find_workspace
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_json
from ekglog.clients import hooked_clients
from ekglog.install import Change, Installation, installed_hooks, remove_hooks
from ekglog.upkeep.scaffold import AGENT_INSTRUCTIONS, make_workspace
from ekglog.workspace import Workspace

if TYPE_CHECKING:
    Agent = StrEnum
else:
    Agent = StrEnum("Agent", {name: name for name in hooked_clients()})


def init(
    agent: Annotated[list[Agent] | None, typer.Option(help="Install the hooks of this client. Repeatable.")] = None,
    scope: Annotated[
        Literal["local", "project", "user"] | None,
        typer.Option(help="Which settings: yours in this project, the project's (the default), or yours everywhere."),
    ] = None,
    enforce: Annotated[bool, typer.Option("--enforce", help="Deny unchanged repeats of an escalated call.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take the hooks out again. The log stays.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Make a workspace here, and connect a coding client to it or print what to tell an agent.

    Example: ekglog init --agent {client}
    """
    if not agent and (scope or enforce or remove):
        raise typer.BadParameter("--scope, --enforce and --remove need --agent")
    if enforce and remove:
        raise typer.BadParameter("--remove takes out every hook; to stop enforcing, run init without --enforce")
    named, clients = workspace or os.environ.get("EKGLOG_WORKSPACE"), [each.value for each in agent or ()]
    if remove:
        _remove(Layout(named) if named else _nearest(), clients, scope, json)
        return
    opened = Workspace(named or os.getcwd())
    layout = opened.layout
    installation = Installation(layout, clients, scope, enforce=enforce)
    make_workspace(layout)
    changes = installation.apply()
    opened.sync()
    if json:
        print_json({"workspace": layout.root, "log": layout.log, "instructions": AGENT_INSTRUCTIONS, "hooks": changes})
    elif changes:
        print(f"The workspace is ready in {layout.root}.")
        for change in changes:
            hooks = "enforcing hooks" if change.enforce else "hooks"
            _print_change(change, f"{hooks} {'installed' if change.changed else 'already'} in")
    else:
        print(f"The workspace is ready in {layout.root}. Add this to your agent's instructions:\n")
        print(textwrap.indent(AGENT_INSTRUCTIONS, "    "))
        print("\n`ekglog daemon start` keeps advice.md current.")
        print(f"These clients need neither step: `ekglog init --agent {'|'.join(Agent)}`.")


init.__doc__ = (init.__doc__ or "").format(client=next(iter(Agent)))


def _nearest() -> Layout:
    """Return the nearest place with hooks.

    A worktree shares the main checkout's workspace, but has settings files of its own.
    """
    here = Layout(os.getcwd())
    if any(hook.scope != "user" for hook in installed_hooks(here)):
        return here
    return Layout(find_workspace(here.root) or here.root)


def _remove(layout: Layout, clients: list[str], scope: str | None, json: bool) -> None:
    changes = remove_hooks(layout, clients, scope)
    if json:
        print_json({"workspace": layout.root, "log": layout.log, "hooks": changes})
        return
    print(f"The log stays in {layout.memory}." if layout.exists() else f"There is no workspace in {layout.root}.")
    for change in changes:
        _print_change(change, "hooks removed from" if change.changed else "no ekglog hooks in")


def _print_change(change: Change, outcome: str) -> None:
    print(f"\n{change.client}: {outcome} {change.file}")
    for note in change.notes:
        print(f"  - {note}")
    if change.import_command:
        print(f"  - To start with lessons from this project's past sessions, run:\n      {change.import_command}")
