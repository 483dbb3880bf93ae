"""Defines `daemon run`, `start`, `stop`, `status` and `unit`."""

import logging
import sys
from typing import Annotated, Literal

import typer

from ekglog.cli import workspaces
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer
from ekglog.core.errors import EkglogError
from ekglog.core.layout import Layout, find_workspace
from ekglog.state.fold.builds import other_daemon_problems
from ekglog.workspace.daemon import control
from ekglog.workspace.daemon.lifeline import watch_lifeline
from ekglog.workspace.daemon.loop import Daemon
from ekglog.workspace.daemon.unit import launchd_plist, systemd_unit
from ekglog.workspace.daemon.webhook import URL_VARIABLE
from ekglog.workspace.facade import Workspace
from ekglog.workspace.upkeep.health import daemon_state

app = typer.Typer(help="Keep the advice files current as events arrive.", no_args_is_help=True)

NotifyOption = Annotated[
    str | None,
    typer.Option(
        "--notify",
        metavar="URL",
        envvar=URL_VARIABLE,
        help="Post escalations, and providers out of credit or credentials, to this Slack-style webhook.",
    ),
]


@app.command()
def run(
    quiet: Annotated[bool, typer.Option("--quiet", help="Log only to memory/ekg/daemon.log.")] = False,
    notify: NotifyOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Watch the log in the foreground, until Ctrl-C or SIGTERM."""
    watch_lifeline()
    opened = workspaces.opened(workspace)
    logging.raiseExceptions = False
    if not quiet:
        logging.basicConfig(format="%(asctime)s %(message)s")
    Daemon(opened, quiet=quiet, notify=notify).run()


@app.command()
def start(notify: NotifyOption = None, json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Start the daemon in the background, and return once it is watching."""
    layout = workspaces.opened(workspace).layout
    pid, started = control.start(layout, notify)
    if notify and not started and not daemon_state(layout).notifies:
        raise EkglogError(f"a daemon with no webhook is already running (pid {pid}); run `ekglog daemon stop` first")
    print_answer(
        json,
        daemon_state(layout),
        f"{'Watching' if started else 'Already watching'} {layout.log} (pid {pid}).",
        notify and "Escalations go to the webhook" + ("." if started else " that it was started with."),
        *other_daemon_problems(layout),
    )


@app.command()
def stop(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Stop the daemon, and return once it has ended."""
    layout = _layout(workspace)
    pid = control.stop(layout)
    print_answer(json, daemon_state(layout), f"Stopped (pid {pid})." if pid else "No daemon is running.")


@app.command()
def status(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Say whether the daemon is running; exit 3 if it is not."""
    layout = _layout(workspace)
    state = daemon_state(layout)
    running = f"Running (pid {state.pid})." if state.running else "Not running."
    fault = state.error and f"Its last pass failed: {state.error}"
    refusal = state.notify_error and f"Its last notification failed: {state.notify_error}."
    webhook = refusal or (state.notifies and "Escalations go to its webhook.")
    print_answer(json, state, running, fault, webhook, *other_daemon_problems(layout))
    if not state.running:
        raise typer.Exit(3)


@app.command()
def unit(
    format: Annotated[
        Literal["systemd", "launchd"] | None, typer.Option(help="systemd or launchd. Default: this system's.")
    ] = None,
    notify: NotifyOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a systemd user unit or a launchd plist that runs this workspace's daemon."""
    for_launchd = format == "launchd" or (format is None and sys.platform == "darwin")
    print((launchd_plist if for_launchd else systemd_unit)(Workspace(workspace).layout, notify), end="")


def _layout(folder: str | None) -> Layout:
    """Find the workspace without opening it, so that a daemon can be stopped whatever a pull has brought."""
    return Layout(folder or find_workspace(".") or ".")
