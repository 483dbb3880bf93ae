"""Defines `demo`, which plays the sample logs into a real daemon and shows what it writes."""

import os
import subprocess
import tempfile
import textwrap
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import orjson

from ekglog.cli.options import WorkspaceOption
from ekglog.core.errors import EkglogError
from ekglog.core.files import read_text
from ekglog.core.layout import Layout
from ekglog.core.text import count
from ekglog.core.times import parse_time
from ekglog.state.log.append import append
from ekglog.state.log.history import LogReader
from ekglog.workspace.daemon.automatic import run_command
from ekglog.workspace.facade import Workspace

# Each sample log, its title, and its scenes: how many lines to play, and what happens in them.
_STORIES = {
    "recurring-mistake": (
        "A recurring mistake",
        ((None, "Three sessions each run `npm test` in a pnpm project before they find the right command."),),
    ),
    "wrong-guesses": (
        "Wrong guesses",
        (
            (
                None,
                "Three sessions misspell a file, pass an option that is gone, and trip the same lint rules.",
            ),
        ),
    ),
    "stuck-task": (
        "A stuck task",
        (
            (2, "A migration fails."),
            (4, "The agent tries it twice more."),
            (None, "It starts the database, and the migration passes."),
        ),
    ),
    "outage": (
        "An outage",
        ((8, "One of two providers starts to fail."), (None, "It recovers.")),
    ),
}
_PATIENCE_SEC = 20


def demo(workspace: WorkspaceOption = None) -> None:
    """Watch the advice change as made-up events reach a real daemon, in a temporary workspace."""
    with tempfile.TemporaryDirectory(prefix="ekglog-demo-") as folder, _daemon(Layout(folder)) as layout:
        print("A daemon is watching a temporary workspace. The events are made up.")
        shown: list[str] = []
        for name, (title, scenes) in _STORIES.items():
            events = [orjson.loads(line) for line in (_samples() / f"{name}.jsonl").read_bytes().splitlines()]
            print(f"\n== {title} ({name}.jsonl) ==")
            for size, caption in scenes:
                scene, events = events[:size], events[size or len(events) :]
                advice = _play(layout, scene)
                print(f"\n{caption} After {count(len(scene), 'more event')}, advice.md changes:")
                _print_changes(shown, advice)
                shown = advice
        print("\n== The brief ==\n\nThe next session starts with this, which `ekglog brief` prints:")
        with closing(Workspace(layout.root)) as watched:
            _print_wrapped(watched.brief().text.splitlines())
    print("\nTo use it on your own work, run `ekglog init` in a project.")


def _samples() -> Path:
    package = Path(__file__).parents[1]
    return next(folder for folder in (package / "sample_logs", package.parent / "sample_logs") if folder.is_dir())


@contextmanager
def _daemon(layout: Layout) -> Iterator[Layout]:
    layout.create()
    with subprocess.Popen([*run_command(layout), "--quiet"]) as daemon:
        try:
            yield layout
        finally:
            daemon.terminate()


def _play(layout: Layout, scene: list[dict[str, Any]]) -> list[str]:
    """Append the scene as if it had just ended, and return the lines of advice once the daemon has read it."""
    shift = time.time() - (parse_time(scene[-1]["time"]) or 0)
    append(layout, [event | {"time": (parse_time(event["time"]) or 0) + shift} for event in scene])
    lines = sum(len(chunk.lines or ()) for chunk in LogReader(layout.log).new_chunks())
    give_up = time.monotonic() + _PATIENCE_SEC
    # The snapshot is written after the advice.
    while not os.path.exists(layout.snapshot) or orjson.loads(read_text(layout.snapshot))["line_count"] < lines:
        if time.monotonic() > give_up:
            raise EkglogError("the demo's daemon did not answer; try `ekglog daemon run` to see why")
        time.sleep(0.02)
    return [line[2:] for line in read_text(layout.advice_md).splitlines() if line.startswith("- ")]


def _print_changes(before: list[str], after: list[str]) -> None:
    added = [f"+ {line}" for line in after if line not in before]
    removed = [f"- {textwrap.shorten(line, 70)}" for line in before if line not in after]
    _print_wrapped(removed + added or ["(nothing)"])


def _print_wrapped(lines: list[str]) -> None:
    for line in lines:
        print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False))
