"""Appends what a live session saw, leaving out what the settings say to keep out of the log."""

from collections.abc import Callable, Iterable, Sequence

import orjson

from ekglog.clients.readers.values import SUMMARY_CHARS
from ekglog.core.events import Event
from ekglog.core.layout import Layout
from ekglog.core.settings import load_settings
from ekglog.core.text import excerpt, one_line
from ekglog.parse.calls.call import describe
from ekglog.parse.calls.outcome import hides_failure
from ekglog.parse.calls.shell_errors import may_hold_shell_error
from ekglog.state.log.append import encode, write_lines
from ekglog.state.log.spare import restore
from ekglog.state.log.window import tail_lines
from ekglog.workspace.sessions.privacy import permitted

# This is more than the log grows while a hook waits for the daemon.
_RECENT_BYTES = 1 << 23


class Recorder:
    """Writes one session's events. `origin` holds the fields that they all share."""

    def __init__(self, layout: Layout, origin: Event, checkout: str) -> None:
        self.layout = layout
        self.checkout = checkout
        self.agent = origin.get("agent", "")
        self._origin = origin
        # This is told of lines just before they are appended.
        self.announce: Callable[[bytes], None] = lambda lines: None
        self._written_before: list[Event] = []
        # Settings that forbid recording must be back from a `git clean` before they are read.
        restore(layout)
        self._settings = load_settings(layout.settings)

    def prompt_event(self, text: str) -> Event:
        return {"kind": "prompt", "summary": one_line(excerpt(text, 5000), SUMMARY_CHARS)}

    def append(self, events: Iterable[Event]) -> list[Event]:
        """Append the events, and return them as they now stand in the log."""
        recorded, lines = [], b""
        for line in map(self.encode, events):
            event = orjson.loads(line)
            if twin := next((each for each in self._written_before if _is_same(each, event)), None):
                self._written_before.remove(twin)
            else:
                lines += line
            recorded.append(twin or event)
        if lines:
            self.announce(lines)
            write_lines(self.layout, lines)
        return recorded

    def take_over(self, announced: Sequence[bytes]) -> None:
        """Carry on from a process that announced these lines and died. Those that reached the log are not repeated."""
        if announced:
            recent = set(tail_lines(self.layout.log, _RECENT_BYTES)[1])
            self._written_before = [orjson.loads(line) for line in announced if line in recent]

    def encode(self, event: Event) -> bytes:
        event = {**self._origin, **event}
        if "tool" in event:
            event["checkout"] = self.checkout
            if event["status"] == "success" and self._hides_failure(event):
                event["status"] = "error"
                event.pop("exit_code", None)
        return encode(permitted(event, self._settings, self.checkout))

    def _hides_failure(self, event: Event) -> bool:
        command = event["args"].get("command") if isinstance(event.get("args"), dict) else None
        if not event.get("log") or not isinstance(command, str) or not any(mark in command for mark in "|;\n"):
            return False
        call = describe(event["tool"], event["args"], self.checkout)
        if call.kind != "check" and not may_hold_shell_error(event["log"]):
            return False
        return hides_failure(call, event["log"])


def _is_same(one: Event, other: Event) -> bool:
    """Tell whether two readings of one input gave the same event. The clock and a transcript move on in between."""
    unsteady = dict.fromkeys(("time", "id", "batch"))
    return {**one, **unsteady} == {**other, **unsteady}
