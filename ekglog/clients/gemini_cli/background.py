"""Learns how a background command ended. The client tells only when the agent lists its background processes.

A command that ends at once is reported as moved to the background and is never listed, so its outcome stays unknown.
"""

import os
import re
from dataclasses import dataclass

from ekglog.clients.author import late_outcome, status_after
from ekglog.clients.gemini_cli.calls import LIST_PROCESSES, recorded_result
from ekglog.clients.gemini_results import SHELL, unwrap
from ekglog.clients.readers.records import read_edge
from ekglog.clients.readers.values import Record, as_count, as_object, as_text
from ekglog.core.events import Event
from ekglog.core.times import parse_time

_READ_OUTPUT = "read_background_output"
_CLOCK_SLACK_SECONDS = 2
# The signals by which a command is told to stop.
_STOPPING_SIGNALS = ("1", "2", "9", "15")
_LAUNCH = re.compile(r"Command (?:moved to background \(|is running in background\. )PID: ([0-9]{1,9})\b")
_ENTRY = re.compile(r"(?m)^- \[PID ([0-9]{1,9})\] ([A-Z]+): `")
_ENDING = re.compile(r"`(?: \(Exit Code: (-?[0-9]{1,9})\))?(?: \(Signal: (\w+)\))?\s*\Z")
_OUTPUT_HEADER = re.compile(r"(?:Full Log Output|Showing last [0-9]+ of [0-9]+ lines):\n")


@dataclass
class _Launch:
    started: Event
    # When the model asked for the command.
    asked: float
    # What the agent last read of its output.
    output: str = ""
    # The status of the same command's latest run in the foreground since then.
    rerun_status: str = ""


class BackgroundCommands:
    """Follows the background commands of the chat at `path`, given its finished calls in order."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._launches: dict[int, _Launch] = {}

    def take(self, reply: Record, call: Record, event: Event) -> list[Event]:
        """Note an entry of a reply's `toolCalls`, whose event is `event`, and return the endings that it tells of."""
        name = call.get("name")
        if name == SHELL and event["status"] in ("success", "error"):
            for launch in self._launches.values():
                if _command(launch.started) == _command(event):
                    launch.rerun_status = event["status"]
        elif name == SHELL and (found := _LAUNCH.match(_text(call))):
            self._launches[int(found[1])] = _Launch(event, parse_time(reply.get("timestamp")) or 0)
        elif name == _READ_OUTPUT and (header := _OUTPUT_HEADER.match(text := _text(call))):
            if read := self._launches.get(as_count(as_object(call.get("args")).get("pid")) or 0):
                read.output = text[header.end() :]
        elif name == LIST_PROCESSES:
            return self.endings(_text(call), parse_time(event.get("time")) or 0)
        return []

    def endings(self, listing: str, time: float) -> list[Event]:
        """Return the outcomes of the known commands that a listing, made at `time`, shows as ended."""
        events, parts = [], _ENTRY.split(unwrap(listing))
        for pid, state, rest in zip(map(int, parts[1::3]), parts[2::3], parts[3::3], strict=True):
            launch, ending = self._launches.get(pid), _ENDING.search(rest)
            if not launch or state != "EXITED" or not ending or not any(ending.groups()):
                continue
            status, exit_code = _outcome(*ending.groups())
            # The listing may come long after the end. Old news must not undo what a later run has shown.
            if launch.rerun_status in ("", status):
                output = self._saved_output(pid, launch.asked, time) or launch.output
                events.append(late_outcome(launch.started, status, output.strip(), exit_code) | Event(time=time))
        return events

    def _saved_output(self, pid: int, since: float, until: float) -> str:
        """Return the last whole lines of the client's log of a process, if that was written between the two times."""
        project, found, _ = os.path.abspath(self._path).rpartition(f"{os.sep}chats{os.sep}")
        if not found:
            return ""
        path = os.path.join(os.path.dirname(project), "background-processes", f"background-{pid}.log")
        output, _, written = read_edge(path)
        # All sessions share the folder, and process ids come round again.
        is_its_own = since - _CLOCK_SLACK_SECONDS <= written <= until + _CLOCK_SLACK_SECONDS
        return output.decode(errors="replace") if is_its_own else ""


def _text(call: Record) -> str:
    return unwrap(recorded_result(call)[1])


def _command(event: Event) -> tuple[str, str]:
    args = as_object(event.get("args"))
    return as_text(args.get("command")), as_text(args.get("dir_path"))


def _outcome(code: str | None, signal: str | None) -> tuple[str, int | None]:
    """Return the status and the exit code. In a terminal, the client gives the code 0 to what a signal ended."""
    exit_code = int(code or 0)
    if signal:
        return "cancelled" if signal in _STOPPING_SIGNALS else "error", exit_code or None
    return status_after(exit_code), exit_code
