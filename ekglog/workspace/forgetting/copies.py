"""Finds what ekglog has copied out of events into files that are the user's: incidents in notes, and templates."""

import os
import re
from glob import escape, glob
from pathlib import Path

import orjson

from ekglog.advice.lessons.written import FILE_NAME
from ekglog.advice.lessons.written.block import blocks_near_top
from ekglog.advice.policy.notes import MARKER
from ekglog.core.documents import read_record
from ekglog.core.events import Event, RawEvent, as_event
from ekglog.core.files import drafted, read_text
from ekglog.core.layout import Layout
from ekglog.core.text import safe_name
from ekglog.core.times import parse_time
from ekglog.parse.prepare import prepare
from ekglog.workspace.forgetting.blanking import Blanker
from ekglog.workspace.forgetting.selection import Before, Named, Selection

_BULLET = rb"(?:\xef\xbb\xbf)?- " + re.escape(MARKER).encode()
_INCIDENT = _BULLET + rb" errsig=(.*) task=(.*) sig=(\S+) reason=.* time=(\S+)\s*"


class Copies:
    """Learns which events are going through `note`, and then erases what was made from them."""

    def __init__(self, layout: Layout, selection: Selection, *, templates_too: bool) -> None:
        self._layout = layout
        self._selection = selection
        written = os.path.join(layout.root, FILE_NAME)
        notes = [layout.long_term_notes, written, *glob(f"{escape(layout.memory)}/????-??-??.md")]
        self._notes = list(filter(os.path.isfile, notes))
        templates = glob(f"{escape(layout.templates)}/*.json") if templates_too else []
        # Proposed lessons are blanked as a template of no session is.
        templates += glob(escape(layout.proposals))
        records = {path: read_record(os.path.realpath(path), dict[str, object]) for path in templates}
        self._sessions = {path: str(record.get("session", "")) for path, record in records.items()}
        self._gone_sessions: set[str] = set()
        # These are the ids of the erased errors, each with its task if only that task's incidents are to go.
        self._errors: set[tuple[str, str]] = set()

    def note(self, raw: RawEvent, mtime: float) -> None:
        selection, event = self._selection, as_event(raw)
        if not event:
            return
        if isinstance(selection, Blanker):
            # An incident holds the error in a changed form, in which the text may not be found.
            if selection.finds(orjson.dumps([event.get("log"), event.get("errsig")])):
                self._note_error(event, mtime)
            return
        if event["kind"] == "tool":
            names = {safe_name(event.get("session", "")), safe_name(event.get("task_id", ""))} - {""}
            self._gone_sessions |= names.intersection(self._sessions.values())
        if not isinstance(selection, Before) and (event.get("status") == "error" or "log" in event):
            self._note_error(event, mtime)

    def _note_error(self, event: Event, mtime: float) -> None:
        if (prepared := prepare(event, mtime, self._layout.root)).status == "error":
            task = "" if isinstance(self._selection, Blanker) else _letters(prepared.task)
            self._errors.add((prepared.signature.id, task))

    def changes(self) -> list[str]:
        """Return the paths of the notes and templates that `erase` changes or deletes."""
        notes = [path for path in self._notes if any(map(self._is_erased, _lines(path)))]
        return notes + [path for path in self._sessions if self._template(path) != Path(path).read_bytes()]

    def users_own(self) -> list[str]:
        """Return the files in which the text stays: in the user's own lines, or in a block of shared lessons."""
        if not isinstance(blanker := self._selection, Blanker):
            return []
        kept = {path: (line for line in _lines(path) if not self._is_erased(line)) for path in self._notes}
        notes = [path for path, lines in kept.items() if blanker.finds(b"".join(lines))]
        blocks = blocks_near_top(self._layout)
        shared = [file.path for file in blocks if blanker.finds("\n".join(file.lines).encode())]
        return list(dict.fromkeys([*notes, *shared]))

    def erase(self) -> None:
        for path in self.changes():
            real = os.path.realpath(path)
            if path in self._notes:
                with open(real, "rb") as old, drafted(real, os.stat(real), lambda new: new.write(old.read())) as draft:
                    draft.writelines(line for line in old if not self._is_erased(line))
            elif content := self._template(path):
                with drafted(real, os.stat(real)) as draft:
                    draft.write(content)
            else:
                os.unlink(path)

    def _is_erased(self, line: bytes) -> bool:
        if not (incident := re.fullmatch(_INCIDENT, line)):
            return False
        _, task, error, at = (field.decode(errors="replace") for field in incident.groups())
        selection = self._selection
        if isinstance(selection, Before):
            return (parse_time(at) or selection.time) < int(selection.time)
        if isinstance(selection, Blanker):
            return selection.finds(line) or (error, "") in self._errors
        return selection == Named("task", task.strip("`")) or (error, _letters(task)) in self._errors

    def _template(self, path: str) -> bytes | None:
        """Return what the template's file is to hold, or None if it is to be deleted."""
        selection, session = self._selection, self._sessions[path]
        if isinstance(selection, Blanker):
            if selection.finds(os.fsencode(os.path.basename(path))):
                return None
            content = Path(path).read_bytes()
            if not selection.finds(content):
                return content
            blanked = selection.blank_values(read_text(path).encode())
            return None if selection.finds(blanked) else blanked
        named = selection in (Named("session", session), Named("task", session))
        return None if named or session in self._gone_sessions else Path(path).read_bytes()


def _letters(task: str) -> str:
    """Return a task's name without the spaces and quotes that a note may add to it."""
    return re.sub(r"[\s`']", "", task)


def _lines(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        return file.readlines()
