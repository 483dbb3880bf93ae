"""Defines `report`."""

from typing import Annotated

import typer

from ekglog.cli.options import AtOption, JsonOption, WorkspaceOption
from ekglog.cli.output import print_json, warn
from ekglog.cli.workspaces import for_query


def report(
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Where to write it. Default: memory/ekg/report.html."),
    ] = None,
    window: Annotated[
        str, typer.Option(help="How far back: 6h, 7d, all, or the like. `auto` is the log's last month or more.")
    ] = "auto",
    at: AtOption = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write one HTML page of what to mend and what the history shows, and print its path.

    Example: ekglog report --window 7d
    """
    written = for_query(workspace).report(output, window=window, at=at)
    if json:
        print_json(written)
        return
    if not written["since"] and window not in ("auto", "all"):
        warn(f"no calls in the last {window}; leave out --window to see the log's newest")
    print(written["path"])
