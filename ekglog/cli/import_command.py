"""Declares the arguments and the help of `ekglog import`."""

from typing import Annotated

import typer

from ekglog.cli.agents import Agent
from ekglog.cli.importing import import_and_report
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.clients.formats.registry import FORMATS


def import_(
    paths: Annotated[
        list[str] | None, typer.Argument(help="Transcripts, traces or event logs, or folders of them.")
    ] = None,
    agent: Annotated[
        list[Agent] | None, typer.Option(help="Read this client's sessions of the project. Repeatable.")
    ] = None,
    format: Annotated[str | None, typer.Option(help=f"One of {', '.join(FORMATS)}. Default: detected.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Read agents' past sessions into the log. Importing again adds only what is new.

    Example: ekglog import {path}
    """
    if not paths and not agent:
        raise typer.BadParameter("give the PATHS to import, or --agent")
    import_and_report(paths or [], [each.value for each in agent or ()], format, json, workspace)


import_.__doc__ = (import_.__doc__ or "").format(path=next(each.example for each in FORMATS.values() if each.example))
