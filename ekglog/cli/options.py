"""Defines options that many commands share."""

from typing import Annotated, Literal

import typer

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
