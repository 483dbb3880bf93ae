"""Draws `status --watch`, a live view of chains, providers and the newest errors."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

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


def watch(workspace: Workspace) -> None:
    """Redraw the view until Ctrl-C. In a pipe, each change prints the whole view again."""
    console, shown = Console(width=None if sys.stdout.isatty() else 160), None
    with suppress(KeyboardInterrupt), Live(console=console, screen=console.is_terminal, auto_refresh=False) as live:
        while True:
            view = Group(*_view(workspace, max((console.height - 11) // 3, 1)))
            if console.is_terminal:
                live.update(view, refresh=True)
            elif (drawn := console.render_lines(view)) != shown:
                console.print(view)
                shown = drawn
            time.sleep(_REFRESH_SEC)


def _view(workspace: Workspace, rows: int) -> Iterator[RenderableType]:
    try:
        overview = workspace.overview()
    except EkglogError as error:
        yield Text(one_line(str(error), 400))
        return
    daemon = "running" if daemon_state(workspace.layout).running else "not running"
    yield Text(f"{one_line(workspace.layout.root)}: daemon {daemon}. Ctrl-C quits.")
    tasks = sorted(overview["tasks"].items(), key=lambda item: not item[1]["should_escalate"])
    chains = [(task, str(a["strikes"]), a["action"], a["signature"]["text"]) for task, a in tasks[:rows]]
    yield _section(f"Open chains ({len(tasks)})", ("task", "strikes", "action", "error"), chains)
    providers = [(rank["name"], rank["state"], rank["reason"]) for rank in overview["providers"][:rows]]
    yield _section("Providers", ("name", "state", "why"), providers)
    failed = (each for each in islice(newest_events(workspace.layout.log), _EVENTS_READ) if each["status"] == "error")
    errors = [
        (each.get("time", "")[11:19], each.get("task_id", each.get("session", "")), explain(each.get("log", "")).text)
        for each in islice(failed, rows)
    ]
    yield _section("Newest errors", ("UTC", "task", "error"), errors)


def _section(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> RenderableType:
    """Return one table of the view. Its last column takes the width that is left."""
    columns = [Column(name, no_wrap=True, max_width=24) for name in headings[:-1]]
    table = Table(*columns, Column(headings[-1], no_wrap=True, ratio=1), box=None, expand=True, header_style="dim")
    for row in rows:
        table.add_row(*(Text(one_line(cell), _STYLES.get(cell, "")) for cell in row))
    return Group(Text(f"\n{title}", "bold"), table if rows else Text(" none", "dim"))
