"""Defines `daemon run`, `start`, `stop`, `status` and `unit`."""

import logging
import sys
from typing import Annotated, Literal

import typer

from ekglog.base.config import load_settings
from ekglog.cli import opening
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_json
from ekglog.daemon import control
from ekglog.fold.builds import other_daemon_problems
from ekglog.upkeep import guard
from ekglog.upkeep.health import daemon_state
from ekglog.workspace import Workspace

app = typer.Typer(help="Keep the advice files current as events arrive.", no_args_is_help=True)


@app.command()
def run(
    quiet: Annotated[bool, typer.Option("--quiet", help="Log only to memory/ekg/daemon.log.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Watch the log in the foreground, until Ctrl-C or SIGTERM."""
    from ekglog.daemon.loop import Daemon

    opened = opening.opened(workspace, guard.EVERYTHING)
    load_settings(opened.layout.settings)
    logging.raiseExceptions = False
    if not quiet:
        logging.basicConfig(format="%(asctime)s %(message)s")
    Daemon(opened, quiet=quiet).run()


@app.command()
def start(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Start the daemon in the background, and return once it is watching."""
    layout = opening.opened(workspace, guard.EVERYTHING).layout
    pid, started = control.start(layout)
    if json:
        print_json(daemon_state(layout))
    else:
        print(f"{'Watching' if started else 'Already watching'} {layout.log} (pid {pid}).")
        for problem in other_daemon_problems(layout):
            print(problem)


@app.command()
def stop(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Stop the daemon, and return once it has ended."""
    layout = Workspace(workspace).layout
    pid = control.stop(layout)
    if json:
        print_json(daemon_state(layout))
    else:
        print(f"Stopped (pid {pid})." if pid else "No daemon is running.")


@app.command()
def status(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Say whether the daemon is running; exit 3 if it is not."""
    layout = Workspace(workspace).layout
    state = daemon_state(layout)
    if json:
        print_json(state)
    else:
        print(f"Running (pid {state.pid})." if state.running else "Not running.")
        if state.error:
            print(f"Its last pass failed: {state.error}")
        for problem in other_daemon_problems(layout):
            print(problem)
    if not state.running:
        raise typer.Exit(3)


@app.command()
def unit(
    format: Annotated[
        Literal["systemd", "launchd"] | None, typer.Option(help="systemd or launchd. Default: this system's.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a systemd user unit or a launchd plist that runs this workspace's daemon."""
    from ekglog.daemon.unit import launchd_plist, systemd_unit

    for_launchd = format == "launchd" or (format is None and sys.platform == "darwin")
    print((launchd_plist if for_launchd else systemd_unit)(Workspace(workspace).layout), end="")
