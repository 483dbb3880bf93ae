"""Defines `run`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from ekglog.cli.options import WorkspaceOption
from ekglog.cli.output import warn
from ekglog.integrations.command import run_and_record

# A group stops reading options at its first argument, so the -w of `ekglog run grep -w x` stays grep's.
app = typer.Typer(subcommand_metavar="")


@app.callback(invoke_without_command=True)
def run(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="The program and its arguments.")],
    task: Annotated[str | None, typer.Option(help="The task. Default: the command line.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Run a command, record how it ended, and print advice if it failed.

    Example: ekglog run --task backup -- ./backup.sh --full
    """
    raise typer.Exit(run_and_record(command, task, workspace, _say))


def _say(message: str) -> None:
    # The exit code is the command's, even if stderr is gone. With no stderr at all, `print` would use stdout.
    with suppress(OSError):
        if sys.stderr:
            warn(message)
