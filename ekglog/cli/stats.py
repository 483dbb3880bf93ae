"""Defines `stats`."""

from typing import Annotated, Any

import typer

from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_facts, print_json, print_table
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
    if json:
        print_json(totals)
    elif totals["calls"] or totals["heartbeats"]["calls"]:
        _print_stats(totals)
    else:
        print("No events." if totals["window"] == "all" else f"No events since {totals['since']}; try --window all.")


def _print_stats(totals: dict[str, Any]) -> None:
    beats, used_tokens = totals["heartbeats"], totals["tokens_in"] or totals["tokens_out"]
    print_facts(
        {
            "since": totals["since"],
            "span": None if totals["since"] else f"all events, {totals['first_day']} to {totals['last_day']}",
            "calls": f"{totals['calls']:,}",
            "errors": f"{totals['errors']:,} ({totals['error_rate']:.1%})",
            "escalations": totals["escalations"],
            "told": _told(**totals["told"]),
            "tokens": f"{totals['tokens_in']:,} in, {totals['tokens_out']:,} out" if used_tokens else None,
            "cost": f"${totals['cost_usd']:,.2f}" if totals["cost_usd"] else None,
            "heartbeats": f"{beats['calls']:,} more, with {beats['errors']:,} errors" if beats["calls"] else None,
        }
    )
    for dimension in ("tool", "provider", "model", "agent", "source", "channel"):
        if rows := totals[f"by_{dimension}"][:_SHOWN_NAMES]:
            print()
            print_table((dimension, "calls", "errors", "error rate", "mean time"), list(map(_cells, rows)))
    if errors := totals["top_signatures"]:
        print()
        print_table(("count", "category", "error"), [(row["count"], row["category"], row["text"]) for row in errors])


def _told(lessons: int, sessions: int, repeated: int) -> str | None:
    said = f"{count(lessons, 'lesson')} in {count(sessions, 'session')}; a told mistake came anyway in {repeated:,}"
    return said if sessions else None


def _cells(row: dict[str, Any]) -> tuple[object, ...]:
    took = None if row["avg_duration_ms"] is None else format_span(row["avg_duration_ms"] / 1000)
    return row["name"], f"{row['calls']:,}", f"{row['errors']:,}", f"{row['error_rate']:.1%}", took
