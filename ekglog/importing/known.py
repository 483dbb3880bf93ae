"""Which events the log has already."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from ekglog.base.errors import UnusableFile
from ekglog.events import as_event
from ekglog.importing.own_events import DERIVED_ID, DerivedIds
from ekglog.log.append import encode
from ekglog.log.decode import decode_line
from ekglog.log.parts import rotated_parts
from ekglog.readers.records import open_text
from ekglog.readers.scratch import Scratch
from ekglog.redact import redact
from ekglog.store.database import Store

if TYPE_CHECKING:
    from ekglog.workspace import Workspace

_SHORT_ID_CHARS = 200


class KnownEvents:
    """The store knows the log's ids. Its events that have none are given the ids that an import would derive."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._open = ExitStack()
        self._derived = self._open.enter_context(closing(Scratch()))
        self._live: tuple[Iterable[bytes], DerivedIds] | None = None

    def among(self, ids: list[str]) -> set[str]:
        written = {event_id: _as_written(event_id) for event_id in ids}
        stored = self._workspace.engine.read(partial(Store.known_ids, event_ids=list({*ids, *written.values()})))
        known = {event_id for event_id in ids if event_id in stored or written[event_id] in stored}
        if derived := [event_id for event_id in ids if event_id.startswith(DERIVED_ID) and event_id not in known]:
            try:
                self._catch_up()
            except OSError as error:
                raise UnusableFile(f"read {self._workspace.layout.log}", error.strerror or str(error)) from None
            known.update(filter(self._derived.get, derived))
        return known

    def close(self) -> None:
        self._open.close()

    def _catch_up(self) -> None:
        """The live log stays open, since it may be the very file that is being imported, and growing."""
        if self._live is None:
            log = Path(self._workspace.layout.log)
            for part in map(Path, rotated_parts(str(log))):
                # The fold, too, reads a damaged part as far as it goes.
                with suppress(OSError), open_text(part) as text, closing(DerivedIds(part)) as ids:
                    self._note((line.encode() for line in text), ids)
            lines = self._open.enter_context(log.open("rb")) if log.exists() else ()
            self._live = lines, self._open.enter_context(closing(DerivedIds(log)))
        self._note(*self._live)

    def _note(self, lines: Iterable[bytes], ids: DerivedIds) -> None:
        for line in lines:
            for record in decode_line(line)[0]:
                if (event := as_event(record)) and "id" not in event:
                    self._derived.put(ids.next(event), 1)


def _as_written(event_id: str) -> str:
    """The writer redacts and clips ids like any other text."""
    if event_id.startswith(DERIVED_ID) or (len(event_id) <= _SHORT_ID_CHARS and redact(event_id) == event_id):
        return event_id
    return str(orjson.loads(encode({"id": event_id, "status": "success"}))["id"])
