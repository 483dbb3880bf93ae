"""Implements `ekglog init`."""

import os
import sys
import textwrap
from typing import Annotated, Literal

import typer

from ekglog.cli.agent_choices import AUTO, Agent
from ekglog.cli.importing import history_of, run_import
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer, print_json, warn
from ekglog.clients import hooked_clients
from ekglog.clients.install import Change, Installation, installed_hooks, remove_hooks
from ekglog.clients.install.discovery import find_clients, program_of
from ekglog.clients.install.listing import unreadable_settings
from ekglog.core.errors import EkglogError
from ekglog.core.files import trying_to
from ekglog.core.layout import Layout, find_workspace
from ekglog.core.text import one_line
from ekglog.core.trust import accept
from ekglog.workspace.daemon.control import stop
from ekglog.workspace.facade import Workspace
from ekglog.workspace.link.settings import remove_link
from ekglog.workspace.upkeep.purge import own_files, purge
from ekglog.workspace.upkeep.scaffold import AGENT_INSTRUCTIONS, make_workspace


def init(
    agent: Annotated[
        list[Agent] | None,
        typer.Option(help="Install the hooks of this client, or with `auto` of all that are found. Repeatable."),
    ] = None,
    scope: Annotated[
        Literal["local", "project", "user"] | None,
        typer.Option(help="Which settings: yours in this project, the project's (the default), or yours everywhere."),
    ] = None,
    enforce: Annotated[
        bool, typer.Option("--enforce", help="Deny what a rule forbids, and repeats of an escalated call.")
    ] = False,
    import_: Annotated[
        bool, typer.Option("--import", help="Also read the clients' past sessions of this project.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take the hooks out again. The log stays.")] = False,
    purge: Annotated[
        bool, typer.Option("--purge", help="Take out the project's hooks, and delete the files that ekglog made.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --purge, do not ask.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Make a workspace here, and connect a coding client to it or print what to tell an agent.

    Example: ekglog init --agent auto --import
    """
    named, clients = workspace or os.environ.get("EKGLOG_WORKSPACE"), [each.value for each in agent or ()]
    if import_ and (remove or purge):
        raise typer.BadParameter("--import cannot go with --remove or --purge")
    if purge:
        if agent or scope or enforce:
            raise typer.BadParameter("--purge covers every client, so it takes no --agent, --scope or --enforce")
        _purge(_nearest(named), yes, json)
        return
    if not agent and (scope or enforce or remove):
        raise typer.BadParameter("--scope, --enforce and --remove need --agent")
    if enforce and remove:
        raise typer.BadParameter("--remove takes out every hook; to stop enforcing, name the client without --enforce")
    if remove:
        _remove(_nearest(named), clients, scope, json)
        return
    opened = Workspace(named or os.getcwd())
    layout = opened.layout
    found = find_clients(layout.root) if AUTO in clients else None
    chosen = [name for name in clients if name != AUTO]
    clients = [*chosen, *(found or ())]
    installation = Installation(layout, chosen, scope, enforce=enforce, found=list(found or ()))
    make_workspace(layout)
    with trying_to("note that the workspace is trusted"):
        for reason in accept(layout):
            warn(f"warning: {reason}; the hook uses it from now on")
    changes = installation.apply()
    opened.sync(exchange=False)
    if found == {}:
        programs = ", ".join(map(program_of, hooked_clients()))
        warn(f"No coding client was found: none of {programs} is on PATH, or has a folder here or in your home.")
    if not json:
        _print_installed(layout, changes, found or {}, offer_import=not import_)
    history = history_of(clients or list(hooked_clients()), layout.root) if import_ else []
    report = run_import(opened, [], history) if history else None
    if json:
        answer = {"workspace": layout.root, "log": layout.log, "instructions": AGENT_INSTRUCTIONS, "hooks": changes}
        asked: dict[str, object] = {} if found is None else {"found": found}
        print_json(answer | asked | ({"import": report and report.as_json()} if import_ else {}))
    elif report:
        print()
        report.show()


def _print_installed(layout: Layout, changes: list[Change], found: dict[str, str], *, offer_import: bool) -> None:
    if not changes:
        print(f"The workspace is ready in {layout.root}. Add this to your agent's instructions:\n")
        print(textwrap.indent(AGENT_INSTRUCTIONS, "    "))
        print("\n`ekglog daemon start` keeps advice.md current.")
        print(f"These clients need neither step: `ekglog init --agent {'|'.join(hooked_clients())}`.")
        return
    print(f"The workspace is ready in {layout.root}.")
    for client, sign in found.items():
        print(f"Found {client}: {sign}")
    for change in changes:
        hooks = "enforcing hooks" if change.enforce else "hooks"
        print(_described(change, f"{hooks} {'installed' if change.changed else 'already'} in"))
        if offer_import and change.import_command:
            print(f"  - To start with lessons from this project's past sessions, run:\n      {change.import_command}")


def _purge(layout: Layout, yes: bool, json: bool) -> None:
    if not yes:
        print(f"This takes ekglog's hooks out of {layout.root}, and deletes:", file=sys.stderr)
        for path in own_files(layout):
            print(f"  {one_line(os.path.relpath(path, layout.root), 300)}", file=sys.stderr)
        if not sys.stdin.isatty():
            raise EkglogError("nothing was deleted; add --yes to go ahead")
        typer.confirm("Go ahead?", abort=True, err=True)
    changes = remove_hooks(layout, _hooked(layout), None)
    stop(layout)
    remove_link(layout)
    deleted, kept = purge(layout)
    print_answer(
        json,
        {"workspace": layout.root, "log": layout.log, "hooks": changes, "deleted": deleted, "kept": kept},
        f"Deleted {len(deleted)} of ekglog's files in {layout.memory}.",
        kept and f"What is left there is yours to keep or delete: {', '.join(map(os.path.basename, kept))}",
        *(_described(change, "hooks removed from") for change in changes),
    )


def _hooked(layout: Layout, *, for_user: bool = False) -> list[str]:
    """Return the clients with hooks in the project's settings or the user's, even in a file that cannot be parsed."""
    hooks = (*installed_hooks(layout), *unreadable_settings(layout))
    return [hook.client for hook in hooks if (hook.scope == "user") == for_user]


def _nearest(named: str | None) -> Layout:
    """Return the named place, or the nearest with hooks. A worktree has settings of its own, but no workspace."""
    here = Layout(named or os.getcwd())
    return here if named or _hooked(here) else Layout(find_workspace(here.root) or here.root)


def _remove(layout: Layout, clients: list[str], scope: str | None, json: bool) -> None:
    if AUTO in clients:
        # The hooks of a client that has since been uninstalled come out too.
        clients = [name for name in (*clients, *_hooked(layout, for_user=scope == "user")) if name != AUTO]
        if not clients:
            warn("No client has ekglog's hooks in these settings.")
    changes = remove_hooks(layout, clients, scope)
    left = f"The log stays in {layout.memory}." if layout.exists() else f"There is no workspace in {layout.root}."
    said = (_described(change, "hooks removed from" if change.changed else "no ekglog hooks in") for change in changes)
    print_answer(json, {"workspace": layout.root, "log": layout.log, "hooks": changes}, left, *said)


def _described(change: Change, outcome: str) -> str:
    return "\n  - ".join((f"\n{change.client}: {outcome} {change.file}", *change.notes))
