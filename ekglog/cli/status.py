"""Defines `status`."""

import time
from collections.abc import Iterator
from typing import Annotated

import typer

from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import facts, print_answer
from ekglog.cli.watch import watch as show_live
from ekglog.cli.workspaces import for_query
from ekglog.core.text import count
from ekglog.core.times import format_span, parse_time
from ekglog.workspace.upkeep.health import LinkState, Status

_SHOWN_REJECTS = 10


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Show chains, providers and errors live.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show whether it is working: the daemon, the hooks, the events read and any problems.

    Example: ekglog status --watch
    """
    if watch and json:
        raise typer.BadParameter("--watch has no JSON form")
    if watch:
        show_live(for_query(workspace))
        return
    report = for_query(workspace).status()
    print_answer(json, report, *_described(report))


def _described(report: Status) -> Iterator[str]:
    idle = "not running (queries work without it; `ekglog daemon start` keeps the files current)"
    catch_up = "" if report.daemon.running else " (`ekglog sync` updates them)"
    yield facts(
        {
            "workspace": report.workspace,
            "daemon": f"running (pid {report.daemon.pid})" if report.daemon.running else idle,
            "lag": f"the advice files are {count(report.lag, 'line')} behind{catch_up}" if report.lag else "none",
            "hooks": ", ".join(f"{h.client} ({h.scope}{', enforcing' * h.enforce})" for h in report.hooks)
            or "none (`ekglog init --agent` installs them)",
            "link": report.link and _link(report.link),
            "last hook fault": report.hook_fault and f"{report.hook_fault.time} {report.hook_fault.error}",
            "events": f"{report.events:,}",
            "last event": report.last_event,
            "skipped": report.skipped or None,
            "duplicates": report.duplicates or None,
            "rejected": report.rejected,
            "review": f"worth doing, for {count(report.worth_reviewing, 'recurring failure')} (see `ekglog review`)"
            if report.worth_reviewing
            else None,
        }
    )
    for reject in report.rejects[-_SHOWN_REJECTS:]:
        yield f"  {reject.file} line {reject.line}: {reject.reason}"
    if report.rejected > _SHOWN_REJECTS:
        yield f"  These are the last {_SHOWN_REJECTS}; --json lists more."
    if report.rejected:
        yield "  They stay in the log and are passed over. Correct their writer, and record those events again."
    # A client's scopes write alike, so they share a line.
    for client, cause in {hook.client: hook.likely_cause for hook in report.hooks if hook.likely_cause}.items():
        why = "See the problem below." if cause in report.problems else cause
        yield f"hook {client}: last heard from: never. {why}"
    for client, at in report.hooks_heard.items():
        yield f"hook {client}: last heard from: {at} ({format_span(max(time.time() - (parse_time(at) or 0), 1))} ago)"
    for agent in report.agents:
        captured = count(agent.calls, "call")
        if agent.outcomes or agent.remedy:
            captured += f", {count(agent.outcomes, 'outcome')}, {agent.learned:,} learned from"
        yield f"agent {agent.name}: {captured}" + (f" ({agent.remedy})" if agent.remedy else "")
    for problem in report.problems:
        yield f"problem: {problem}"


def _link(link: LinkState) -> str:
    parts = [
        f"{link.project} at {link.url} as {link.host}" if link.url else "unreadable",
        "connected" if link.connected else "not connected",
        "pull only" if link.pull_only else f"{count(link.unsent, 'event')} unsent",
        f"{count(link.unread, 'broker message')} unread",
    ]
    return ", ".join(parts + [f"{link.skipped:,} malformed and skipped"] * bool(link.skipped))
