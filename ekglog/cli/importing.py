"""`import`."""

from typing import Annotated

import typer

from ekglog.adapters.formats import FORMATS
from ekglog.cli.options import JsonOption, WorkspaceOption, for_writing
from ekglog.cli.output import print_json, progress_bar, warn
from ekglog.importing import ImportResult, import_paths
from ekglog.text import count


def import_(
    paths: Annotated[list[str], typer.Argument(help="Transcripts, or folders of them.")],
    format: Annotated[str | None, typer.Option(help=f"One of {', '.join(FORMATS)}. Default: detected.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Read agents' past sessions into the log. Importing again adds only what is new.

    Example: ekglog import ~/.claude/projects/my-project
    """
    opened = for_writing(workspace)
    with progress_bar("Importing") as progress:
        result = import_paths(opened, paths, format=format, warn=warn, progress=progress)
    for failed in result.failed:
        warn(f"{failed.path}: {failed.cause}")
    if result.imported:
        opened.sync()
    if json:
        print_json(vars(result) | {"failed": [failed._asdict() for failed in result.failed]})
    else:
        _print_result(result)


def _print_result(result: ImportResult) -> None:
    if result.imported:
        calls = f"{count(result.tool_calls, 'tool call')} and {count(result.model_calls, 'model call')}"
        print(f"Imported {count(result.imported, 'event')} from {count(result.sessions, 'session')}: {calls}.")
        print(f"Of these, {result.errors:,} failed and {result.cancelled:,} were cancelled.")
    else:
        print("Nothing new to import.")
    if result.duplicates:
        print(f"Already in the log: {count(result.duplicates, 'event')}.")
    if result.skipped:
        print(f"Could not be used: {count(result.skipped, 'record')}.")
