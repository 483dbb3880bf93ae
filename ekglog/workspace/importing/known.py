"""Tells which events the log has already."""

from collections.abc import Iterable
from pathlib import Path

import orjson

from ekglog.clients.author import LONG_COUNTER
from ekglog.clients.formats.own_events import DERIVED_ID, DerivedIds
from ekglog.clients.readers.scratch import Scratch
from ekglog.clients.reused_ids import is_counter
from ekglog.core.files import trying_to
from ekglog.core.redact import redact
from ekglog.core.text import NAME_CHARS
from ekglog.state.log.append import encode
from ekglog.state.log.history import LogReader, events_on
from ekglog.workspace.facade import Workspace


class KnownEvents:
    """Tells which ids the log has. Its events that have no id are given the ids that an import would derive."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._log = LogReader(workspace.layout.log)
        self._derived = Scratch()
        # Derives the ids for the part of the log that is being read.
        self._ids: DerivedIds | None = None

    def among(self, ids: list[str]) -> set[str]:
        """Return those of the ids that the log has."""
        written = {each: _as_written(each) for each in ids}
        taskless = {each: _without_task(each) for each in ids if LONG_COUNTER in each}
        stored = self._stored(list({*ids, *written.values(), *taskless.values()}))
        known = {each for each in ids if each in stored or written[each] in stored}
        if derived := [each for each in {*ids} - known if each.startswith(DERIVED_ID) or taskless.get(each) in stored]:
            with trying_to(f"read {self._workspace.layout.log}"):
                self._catch_up()
            known.update(filter(self._derived.get, derived))
        return known

    def close(self) -> None:
        self._derived.close()
        if self._ids:
            self._ids.close()

    def _stored(self, ids: list[str]) -> set[str]:
        return self._workspace.engine.read(lambda store: store.known_ids(ids)) if self._workspace.exists() else set()

    def _catch_up(self) -> None:
        """Read what is new in the log, which may be the very file that is being imported, and growing."""
        for chunk in self._log.new_chunks():
            if self._ids is None or chunk.first_line == 1:
                if self._ids:
                    self._ids.close()
                self._ids = DerivedIds(Path(self._workspace.layout.log).with_name(chunk.file))
            self._note(chunk.lines or (), self._ids)

    def _note(self, lines: Iterable[bytes], ids: DerivedIds) -> None:
        for line in lines:
            for _, event in events_on(line):
                if "id" not in event:
                    self._derived.put(ids.next(event), 1)
                    continue
                client, _, client_id = event["id"].partition(":")
                # Of the lines that share an id, only the first was counted.
                if is_counter(client_id) and not self._derived.get(event["id"]):
                    self._derived.put(event["id"], 1)
                    task = event.get("task_id") or event.get("session")
                    self._derived.put(f"{client}:{task}{LONG_COUNTER}{client_id}", 1)


def _without_task(event_id: str) -> str:
    """Return the id that release 0.1 gave to a call whose id is a long name and a count."""
    return f"{event_id.partition(':')[0]}:{event_id.partition(LONG_COUNTER)[2]}"


def _as_written(event_id: str) -> str:
    """Return the id as the log has it. The writer redacts and clips ids like any other text."""
    if event_id.startswith(DERIVED_ID) or (len(event_id) <= NAME_CHARS and redact(event_id) == event_id):
        return event_id
    return str(orjson.loads(encode({"id": event_id, "status": "success"}))["id"])
