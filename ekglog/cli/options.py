"""Options that many commands share, and opening the workspace that they name."""

from typing import Annotated, Literal

import typer

from ekglog.cli.output import progress_bar, warn
from ekglog.workspace import Workspace

WorkspaceOption = Annotated[
    str | None,
    typer.Option(
        "--workspace", "-w", metavar="FOLDER", help="The workspace. Default: $EKGLOG_WORKSPACE, else the nearest one."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
AllOption = Annotated[bool, typer.Option("--all", help="Include what is hidden, such as items marked unhelpful.")]
AtOption = Annotated[
    str | None, typer.Option("--at", metavar="TIME", help="The time that cooldowns and waits are judged by.")
]
PolicyOption = Annotated[Literal["default", "classic"], typer.Option(help="`classic` answers as ClawGo's engine does.")]


def for_query(folder: str | None) -> Workspace:
    """The workspace; on a terminal, caught up behind a progress bar."""
    workspace = Workspace(folder)
    if not workspace.exists():
        warn(f"no workspace at {workspace.layout.root}, so this is the answer for an empty log; see `ekglog init`")
    else:
        with progress_bar("Reading the log") as progress:
            if progress:
                workspace.engine.read(lambda _: None, progress=progress)
    return workspace


def for_writing(folder: str | None) -> Workspace:
    workspace = Workspace(folder)
    workspace.require()
    return workspace
