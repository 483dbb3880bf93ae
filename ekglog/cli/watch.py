"""Draws `status --watch`, a live view of chains, providers and the newest errors."""

import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from ekglog.core.errors import EkglogError
from ekglog.core.text import one_line
from ekglog.parse.signatures import explain
from ekglog.workspace.facade import Workspace
from ekglog.workspace.publish.snapshot import newest_events
from ekglog.workspace.upkeep.health import daemon_state

_REFRESH_SEC = 1.0
_EVENTS_READ = 2000
_STYLES = {"escalate": "bold red", "cooling": "yellow", "ok": "green"}


class Section(NamedTuple):
    """Holds one table of the view. Its last column takes the width that is left."""

    title: str
    headings: Sequence[str]
    rows: list[Sequence[str]]


def watch(workspace: Workspace) -> None:
    """Redraw the view until Ctrl-C. In a pipe, each change prints the whole view again."""
    console, shown = Console(width=None if sys.stdout.isatty() else 160), None
    with suppress(KeyboardInterrupt), Live(console=console, screen=console.is_terminal, auto_refresh=False) as live:
        while True:
            view = _read_view(workspace, max((console.height - 11) // 3, 1))
            if console.is_terminal:
                live.update(_render(*view), refresh=True)
            elif view != shown:
                console.print(_render(*view))
            shown = view
            time.sleep(_REFRESH_SEC)


def _read_view(workspace: Workspace, rows: int) -> tuple[str, list[Section]]:
    try:
        overview = workspace.overview()
    except EkglogError as error:
        return one_line(str(error), 400), []
    tasks = sorted(overview["tasks"].items(), key=lambda item: not item[1]["should_escalate"])
    chains = [(task, str(a["strikes"]), a["action"], a["signature"]["text"]) for task, a in tasks[:rows]]
    providers = [(rank["name"], rank["state"], rank["reason"]) for rank in overview["providers"][:rows]]
    failed = (
        event for event in islice(newest_events(workspace.layout.log), _EVENTS_READ) if event["status"] == "error"
    )
    errors = [
        (
            event.get("time", "")[11:19],
            event.get("task_id", event.get("session", "")),
            explain(event.get("log", "")).text,
        )
        for event in islice(failed, rows)
    ]
    daemon = "running" if daemon_state(workspace.layout).running else "not running"
    return f"{one_line(workspace.layout.root)}: daemon {daemon}. Ctrl-C quits.", [
        Section(f"Open chains ({len(tasks)})", ("task", "strikes", "action", "error"), list(chains)),
        Section("Providers", ("name", "state", "why"), list(providers)),
        Section("Newest errors", ("UTC", "task", "error"), list(errors)),
    ]


def _render(heading: str, sections: Iterable[Section]) -> RenderableType:
    parts: list[RenderableType] = [Text(heading)]
    for title, (*short, long), rows in sections:
        columns = [Column(name, no_wrap=True, max_width=24) for name in short]
        table = Table(*columns, Column(long, no_wrap=True, ratio=1), box=None, expand=True, header_style="dim")
        for row in rows:
            table.add_row(*(Text(one_line(cell), _STYLES.get(cell, "")) for cell in row))
        parts += [Text(f"\n{title}", "bold"), table if rows else Text(" none", "dim")]
    return Group(*parts)
