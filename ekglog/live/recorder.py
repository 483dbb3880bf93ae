"""Appends what a live session saw, leaving out what the settings say to keep out of the log."""

from __future__ import annotations

from collections.abc import Iterable

from ekglog.base.config import load_settings
from ekglog.base.jsontext import orjson
from ekglog.base.layout import Layout
from ekglog.base.text import excerpt, one_line
from ekglog.events import Event
from ekglog.live.privacy import permitted
from ekglog.log.append import encode, write_lines
from ekglog.log.spare import restore
from ekglog.readers.values import SUMMARY_CHARS

# A longer command may be cut inside a quote before it is read.
_NEVER_CLIPPED = 1000


class Recorder:
    """Writes one session's events. `origin` holds the fields that they all share."""

    def __init__(self, layout: Layout, origin: Event, checkout: str) -> None:
        self.layout = layout
        self.checkout = checkout
        self.agent = origin.get("agent", "")
        self._origin = origin
        # Settings that forbid recording must be back from a `git clean` before they are read.
        restore(layout)
        self._settings = load_settings(layout.settings)

    def prompt_event(self, text: str) -> Event:
        return {"kind": "prompt", "summary": one_line(excerpt(text, 5000), SUMMARY_CHARS)}

    def append(self, events: Iterable[Event]) -> list[Event]:
        """Append the events, and return them as they now stand in the log."""
        lines = [self.encode(event) for event in events]
        if lines:
            write_lines(self.layout, b"".join(lines))
        return [orjson.loads(line) for line in lines]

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
        from ekglog.calls.call import describe
        from ekglog.calls.shell import is_simple
        from ekglog.calls.shell_errors import may_hold_shell_error

        if not may_hold_shell_error(event["log"]) and (len(command) > _NEVER_CLIPPED or not is_simple(command)):
            # The output is quicker to search than the shell's parser is to load.
            from ekglog.signatures import shows_failure

            if not shows_failure(event["log"]):
                return False
        call = describe(event["tool"], event["args"], self.checkout)
        if call.kind != "check" and not may_hold_shell_error(event["log"]):
            return False
        from ekglog.calls.outcome import hides_failure

        return hides_failure(call, event["log"])
