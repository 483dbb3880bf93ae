"""Defines `patterns`, `insights` and `feedback`."""

from typing import Annotated, Literal

import typer

from ekglog.advice.insights.findings import INSIGHT_TYPES, Pattern
from ekglog.cli.options import AllOption, JsonOption, WorkspaceOption
from ekglog.cli.output import paragraphs, print_answer, table, warn
from ekglog.cli.workspaces import for_query, for_writing
from ekglog.core.text import one_line
from ekglog.core.times import format_span
from ekglog.workspace.publish.publisher import Publisher

LengthOption = Annotated[int, typer.Option(min=2, max=5, help="Calls in a sequence.")]
LimitOption = Annotated[int | None, typer.Option(min=1, help="List no more than this many.")]


def patterns(
    length: LengthOption = 3,
    min_frequency: Annotated[int, typer.Option(min=1, help="The fewest occurrences to list.")] = 5,
    session: Annotated[
        str | None, typer.Option(help="Look at this session only. The start of its name will do.")
    ] = None,
    limit: LimitOption = None,
    all: AllOption = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List sequences of tool calls that recur within sessions.

    Example: ekglog patterns --length 2 --limit 10
    """
    found = for_query(workspace).patterns(length, min_frequency, session=session, all=all)[:limit]
    listed = table(("id", "sequence", "times", "sessions", "success", "takes"), map(_cells, found))
    print_answer(json, {"patterns": found}, listed or f"No sequence of {length} calls has come {min_frequency} times.")


def _cells(pattern: Pattern) -> tuple[object, ...]:
    success = f"{pattern.success_rate:.0%} by {pattern.basis}"
    takes = pattern.avg_duration_ms and format_span(pattern.avg_duration_ms / 1000)
    return pattern.id, one_line(" → ".join(pattern.sequence)), pattern.frequency, pattern.sessions, success, takes


def insights(
    type: Annotated[str | None, typer.Option(help=f"One of {', '.join(INSIGHT_TYPES)}.")] = None,
    limit: LimitOption = None,
    length: LengthOption = 3,
    export: Annotated[str | None, typer.Option(metavar="FILE", help="Also write insights.md to this file.")] = None,
    all: AllOption = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show where the time goes, which errors are on the rise, and what goes with success or failure.

    Example: ekglog insights --type warning
    """
    if type not in (None, *INSIGHT_TYPES):
        raise typer.BadParameter(f"--type must be one of {', '.join(INSIGHT_TYPES)}")
    opened = for_query(workspace)
    found = opened.insights(type, limit, length=length, all=all)
    if export:
        Publisher(opened.engine).export_insights(export)
        warn(f"wrote {export}")
    listed = paragraphs((f"{i.title} ({i.type}, impact {i.impact}, {i.id})", i.description) for i in found)
    print_answer(json, {"insights": found}, listed or "Nothing stands out from chance.")


def feedback(
    id: Annotated[str, typer.Argument(help="The id of a pattern, an insight or a lesson, or the start of it.")],
    verdict: Annotated[Literal["helpful", "neutral", "unhelpful"], typer.Argument()],
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Raise an item, hide it, or with `neutral` undo either.

    Example: ekglog feedback 3f9a1c2e77b0 unhelpful
    """
    opened = for_writing(workspace)
    id = opened.feedback(id, verdict)
    opened.sync(exchange=False)
    print_answer(json, {"id": id, "feedback": verdict}, f"Marked {one_line(id)} as {verdict}.")
