"""Defines `demo`, which plays the sample logs into a real daemon and shows what it writes."""

import subprocess
import tempfile
import textwrap
import time
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from ekglog.cli.options import WorkspaceOption
from ekglog.core.documents import read_record
from ekglog.core.errors import EkglogError
from ekglog.core.files import read_text
from ekglog.core.layout import Layout
from ekglog.core.text import count
from ekglog.core.times import parse_time
from ekglog.state.log.append import append
from ekglog.workspace.daemon.automatic import run_command
from ekglog.workspace.daemon.control import wait_for
from ekglog.workspace.facade import Workspace

# Each sample log, its title, and its scenes: what happens, and in how many lines. The last takes those that are left.
_STORIES: dict[tuple[str, str], dict[str, int | None]] = {
    ("recurring-mistake", "A recurring mistake"): {
        "Three sessions each run `npm test` in a pnpm project before they find the right command.": None
    },
    ("wrong-guesses", "Wrong guesses"): {
        "Three sessions misspell a file, pass an option that is gone, and trip the same lint rules.": None
    },
    ("stuck-task", "A stuck task"): {
        "A migration fails.": 2,
        "The agent tries it twice more.": 4,
        "It starts the database, and the migration passes.": None,
    },
    ("outage", "An outage"): {"One of two providers starts to fail.": 8, "It recovers.": None},
}
_PATIENCE_SEC = 20


def demo(workspace: WorkspaceOption = None) -> None:
    """Watch the advice change as made-up events reach a real daemon, in a temporary workspace."""
    with tempfile.TemporaryDirectory(prefix="ekglog-demo-") as folder, ExitStack() as ending:
        (layout := Layout(folder)).create()
        daemon = ending.enter_context(subprocess.Popen([*run_command(layout), "--quiet"]))
        ending.callback(daemon.terminate)
        print("A daemon is watching a temporary workspace. The events are made up.")
        shown: list[str] = []
        played = 0
        for (name, title), scenes in _STORIES.items():
            events = map(orjson.loads, (_samples() / f"{name}.jsonl").read_bytes().splitlines())
            print(f"\n== {title} ({name}.jsonl) ==")
            for caption, size in scenes.items():
                scene = list(islice(events, size))
                advice = _play(layout, scene, played := played + len(scene))
                print(f"\n{caption} After {count(len(scene), 'more event')}, advice.md changes:")
                removed = [f"- {textwrap.shorten(line, 70)}" for line in shown if line not in advice]
                _print_wrapped(removed + [f"+ {line}" for line in advice if line not in shown] or ["(nothing)"])
                shown = advice
        print("\n== The brief ==\n\nThe next session starts with this, which `ekglog brief` prints:")
        _print_wrapped(ending.enter_context(closing(Workspace(folder))).brief().text.splitlines())
    print("\nTo use it on your own work, run `ekglog init` in a project.")


def _samples() -> Path:
    package = Path(__file__).parents[1]
    return next(folder for folder in (package / "sample_logs", package.parent / "sample_logs") if folder.is_dir())


def _play(layout: Layout, scene: list[dict[str, Any]], lines: int) -> list[str]:
    """Append the scene as if it had just ended, and return the advice once the daemon has read so many lines."""
    shift = time.time() - (parse_time(scene[-1]["time"]) or 0)
    append(layout, [event | {"time": (parse_time(event["time"]) or 0) + shift} for event in scene])
    # The snapshot is written after the advice.
    if not wait_for(lambda: read_record(layout.snapshot, dict[str, object]).get("line_count") == lines, _PATIENCE_SEC):
        raise EkglogError("the demo's daemon did not answer; try `ekglog daemon run` to see why")
    return [line[2:] for line in read_text(layout.advice_md).splitlines() if line.startswith("- ")]


def _print_wrapped(lines: list[str]) -> None:
    for line in lines:
        print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False))
