"""Learns how a background command ended, from its notification or from a call that asks for its output."""

import re
from typing import NamedTuple

from ekglog.clients.author import late_outcome
from ekglog.clients.claude_code.calls import OUTPUT_FOLDERS
from ekglog.clients.claude_code.fields import NOTIFICATIONS
from ekglog.clients.readers.saved_output import saved_output
from ekglog.clients.readers.values import Record, as_object, as_text, content_text
from ekglog.core.events import Event

_EXIT_LINE = r"\[exited with code -?\d+\]\s*\Z"
_STATUSES = {"completed": "success", "failed": "error", "killed": "cancelled", "stopped": "cancelled"}
# The exit codes of a command that was told to stop, as an agent does with a server that it has finished with.
_STOPPED_CODES = (130, 143, 144)


class Ending(NamedTuple):
    background_id: str
    # The client's word for it, one of `_STATUSES`.
    state: str
    exit_code: int | None
    # What the command printed, or else the file that holds it.
    output: str = ""
    output_file: str = ""

    def outcome(self, started: Event) -> Event:
        """Return the event that says how the command of the event `started` ended."""
        output = self.output or re.sub(_EXIT_LINE, "", saved_output(self.output_file, OUTPUT_FOLDERS))
        status = _STATUSES[self.state]
        if status != "cancelled" and self.exit_code:
            status = "cancelled" if self.exit_code in _STOPPED_CODES else "error"
        return late_outcome(started, status, output.strip(), self.exit_code)


def notified(text: str) -> list[Ending]:
    """Return the endings that a prompt tells of."""
    endings = []
    for notice in re.split("|".join(NOTIFICATIONS), text)[1:] if text.lstrip().startswith(NOTIFICATIONS) else ():
        code = re.search(r"exit code (-?\d{1,9})\)?\.?$", _tag(notice, "summary"))
        name, state = _tag(notice, "task-id") or _tag(notice, "shell-id"), _tag(notice, "status")
        if name and state in _STATUSES:
            endings.append(Ending(name, state, int(code[1]) if code else None, "", _tag(notice, "output-file")))
    return endings


def polled(args: object, text: str, details: Record) -> list[Ending]:
    """Return the ending that a call for a command's output saw. The hook has `details`, and an import `text`."""
    task = as_object(details.get("task")) or details
    name = next(filter(None, (as_text(as_object(args).get(key)) for key in ("task_id", "bash_id", "shell_id"))), "")
    header = re.split("<(?:output|stdout|stderr)>", text, maxsplit=1)[0]
    state = as_text(task.get("status")) or _tag(header, "status")
    code = str(task.get("exitCode", _tag(header, "exit_code")))
    streams = ("output", "stdout", "stderr")
    output = content_text([task.get(key) for key in streams]) or content_text([_tag(text, key) for key in streams])
    exit_code = int(code) if re.fullmatch(r"-?[0-9]{1,9}", code) else None
    return [Ending(name, state, exit_code, output)] if name and state in _STATUSES else []


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()
