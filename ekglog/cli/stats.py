"""Defines `stats` and `report`, which sum up a window of time."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from ekglog.cli.options import AtOption, JsonOption, WorkspaceOption
from ekglog.cli.output import facts, print_answer, table, warn
from ekglog.cli.workspaces import for_query
from ekglog.core.text import count
from ekglog.core.times import format_span

_SHOWN_NAMES = 10


def stats(
    window: Annotated[
        str | None,
        typer.Option(help="How far back: 6h, 7d, all, or the like. By default 24h, or all if that is empty."),
    ] = None,
    at: Annotated[str | None, typer.Option("--at", metavar="TIME", help="Count back from this time.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show calls, errors, latency, tokens and cost, by tool, provider and more.

    Example: ekglog stats --window 7d
    """
    opened = for_query(workspace)
    totals = opened.stats("24h" if window is None else window, at=at)
    if window is None and not totals["calls"]:
        totals = opened.stats("all", at=at)
    print_answer(json, totals, "\n\n".join(filter(None, _sections(totals))))


def _sections(totals: dict[str, Any]) -> Iterator[str]:
    beats, told, used_tokens = totals["heartbeats"], totals["told"], totals["tokens_in"] or totals["tokens_out"]
    if not totals["calls"] and not beats["calls"]:
        yield "No events." if totals["window"] == "all" else f"No events since {totals['since']}; try --window all."
        return
    lessons = f"{count(told['lessons'], 'lesson')} in {count(told['sessions'], 'session')}"
    yield facts(
        {
            "since": totals["since"],
            "span": None if totals["since"] else f"all events, {totals['first_day']} to {totals['last_day']}",
            "calls": f"{totals['calls']:,}",
            "errors": f"{totals['errors']:,} ({totals['error_rate']:.1%})",
            "escalations": totals["escalations"],
            "told": f"{lessons}; a told mistake came anyway in {told['repeated']:,}" if told["sessions"] else None,
            "tokens": f"{totals['tokens_in']:,} in, {totals['tokens_out']:,} out" if used_tokens else None,
            "cost": f"${totals['cost_usd']:,.2f}" if totals["cost_usd"] else None,
            "heartbeats": f"{beats['calls']:,} more, with {beats['errors']:,} errors" if beats["calls"] else None,
        }
    )
    for dimension in ("tool", "provider", "model", "agent", "source", "channel"):
        rows = map(_cells, totals[f"by_{dimension}"][:_SHOWN_NAMES])
        yield table((dimension, "calls", "errors", "error rate", "mean time"), rows)
    errors = [(row["count"], row["category"], row["text"]) for row in totals["top_signatures"]]
    yield table(("count", "category", "error"), errors)


def _cells(row: dict[str, Any]) -> tuple[object, ...]:
    took = None if row["avg_duration_ms"] is None else format_span(row["avg_duration_ms"] / 1000)
    return row["name"], f"{row['calls']:,}", f"{row['errors']:,}", f"{row['error_rate']:.1%}", took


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
    if not json and not written["since"] and window not in ("auto", "all"):
        warn(f"no calls in the last {window}; leave out --window to see the log's newest")
    print_answer(json, written, written["path"])
