"""Prints tables on a terminal, plain text in a pipe, and remarks and progress on stderr.

Rich is imported only for a terminal, so that an agent's commands do not wait for it.
"""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from ekglog.advice.policy.answers import as_json
from ekglog.core.json_lines import without_surrogates
from ekglog.core.json_text import to_json
from ekglog.core.text import one_line

if TYPE_CHECKING:
    from ekglog.advice.lessons.answers import Finding

_QUIET_SEC = 0.4


def print_answer(json: bool, data: Any, *text: object) -> None:
    """Print `data` for `--json`, or else each part of the text that is not empty."""
    if json:
        print_json(data)
    elif any(text):
        print(*filter(None, text), sep="\n")


def print_json(value: Any) -> None:
    """Print JSON, indented on a terminal. It is all ASCII unless stdout takes UTF-8."""
    text = to_json(without_surrogates(as_json(value)), indent=True)
    if not sys.stdout.isatty():
        # Scripts may search the one line for `"key": value`, so it keeps its blanks.
        text = re.sub(r"\n *", "", re.sub(r",\n *", ", ", text))
    print(text if (sys.stdout.encoding or "").lower() == "utf-8" else re.sub(r"[^\0-\x7f]+", _json_escapes, text))


def _json_escapes(characters: re.Match[str]) -> str:
    return "".join(f"\\u{unit}" for unit in characters[0].encode("utf-16-be").hex(" ", 2).split())


def warn(message: str) -> None:
    print("ekglog:", "".join(char if char.isprintable() else " " for char in message), file=sys.stderr)


def place_of(finding: Finding) -> str:
    return f"{one_line(finding.path, 300)}:{finding.line}"


def facts(labelled: dict[str, object]) -> str:
    """Return the values with their labels, one a line. Those that are None or empty are left out."""
    shown = {label: value for label, value in labelled.items() if value is not None and value != ""}
    width = max(map(len, shown), default=0) + 1
    return "\n".join(f"{label + ':':<{width}} {value}" for label, value in shown.items())


def paragraphs(headed: Iterable[tuple[str, str]]) -> str:
    """Return each heading with its indented text, wrapped on a terminal."""
    width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else 10_000
    indented = textwrap.TextWrapper(width, initial_indent="  ", subsequent_indent="  ")
    return "\n\n".join(f"{textwrap.fill(heading, width)}\n{indented.fill(text)}" for heading, text in headed)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table, which has tabs in a pipe, or nothing if it has no rows."""
    if not (cells := [["-" if cell is None else str(cell) for cell in row] for row in rows]):
        return ""
    if not sys.stdout.isatty():
        return "\n".join("\t".join(row) for row in (headings, *cells))
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    drawn = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD, show_edge=False)
    for row in cells:
        drawn.add_row(*map(Text, row))
    with (console := Console()).capture() as captured:
        console.print(drawn)
    return captured.get().removesuffix("\n")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a callback that shows a bar once the work has proved long, or None if stderr is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    started, bar = time.monotonic(), None
    with ExitStack() as shown:

        def advance(done: int, total: int) -> None:
            nonlocal bar
            if bar is None and done < total and time.monotonic() - started > _QUIET_SEC:
                from rich.console import Console
                from rich.progress import Progress

                bar = shown.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task(label)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield advance
