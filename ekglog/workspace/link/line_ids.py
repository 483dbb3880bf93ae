"""Gives a lasting id and time to lines that lack them, without changing the log.

The table `lines` has a row for each such line, under a digest of its content. When the log is read again, equal lines
take the rows of their digest in order. `counts` says how many ids each digest has had, and `renames` leads from the
digest of a line to that of its blanked form. An id follows from the origin, the digest and the count, so a ledger that
was lost is mostly made again as it was.
"""

from collections.abc import Iterable, Iterator

import orjson
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from ekglog.core.events import Event, RawEvent
from ekglog.core.times import believed_time, format_time
from ekglog.workspace.link.ledger import Ledger


def is_dated(event: Event, mtime: float) -> bool:
    """Tell whether the fold believes the event's time, in a file that was last changed at `mtime`."""
    return believed_time(event.get("time"), mtime) is not None


class LineIds:
    def __init__(self, ledger: Ledger, origin: str) -> None:
        self._ledger = ledger
        self._db = ledger.db
        self._origin = origin
        self._renames: dict[int, int] = dict(self._db.execute("SELECT old, new FROM renames"))

    def digest(self, raw: RawEvent) -> int:
        digest = xxh3_64_intdigest(orjson.dumps(raw)) >> 1
        return self._renames.get(digest, digest)

    def complete(self, event: Event, raw: RawEvent, mtime: float) -> None:
        """Add whichever of its id and its time the event lacks."""
        dated = is_dated(event, mtime)
        if not dated or "id" not in event:
            digest = self.digest(raw)
            id, time = (self._ledger.state.rereading and self._old_row(digest)) or self._new_row(digest, mtime)
            event.setdefault("id", id)
            if not dated:
                event["time"] = time

    def _old_row(self, digest: int) -> tuple[str, str] | None:
        query = "SELECT serial, id, time FROM lines WHERE waiting AND digest = ? ORDER BY serial LIMIT 1"
        if row := self._db.execute(query, (digest,)).fetchone():
            self._db.execute("UPDATE lines SET waiting = 0 WHERE serial = ?", row[:1])
        return (row[1], row[2]) if row else None

    def _new_row(self, digest: int, mtime: float) -> tuple[str, str]:
        self._db.execute(
            "INSERT INTO counts VALUES (?, 1) ON CONFLICT (digest) DO UPDATE SET count = count + 1", (digest,)
        )
        (count,) = self._db.execute("SELECT count FROM counts WHERE digest = ?", (digest,)).fetchone()
        row = f"line-{xxh3_128_hexdigest(f'{self._origin} {digest} {count}'.encode())[:20]}", format_time(mtime)
        self._db.execute("INSERT INTO lines VALUES (NULL, ?, ?, ?, 0)", (digest, *row))
        return row

    def expect(self, digests: Iterable[int]) -> None:
        """Prepare to meet these lines again. Where some of several equal lines have gone, they were the oldest."""
        self._db.execute("CREATE TEMP TABLE found (digest INTEGER PRIMARY KEY, count INTEGER)")
        self._db.executemany(
            "INSERT INTO found VALUES (?, 1) ON CONFLICT (digest) DO UPDATE SET count = count + 1", zip(digests)
        )
        self._db.execute(
            """DELETE FROM lines WHERE serial IN (
                SELECT serial FROM (
                    SELECT serial, digest, row_number() OVER (PARTITION BY digest ORDER BY serial DESC) AS age
                    FROM lines
                ) LEFT JOIN found USING (digest) WHERE age > coalesce(count, 0))"""
        )
        self._db.execute("UPDATE lines SET waiting = 1")
        self._db.execute("DROP TABLE found")

    def rename(self, new: dict[int, int]) -> None:
        """Let each line keep its rows under its new digest. Both forms work, since the edit may be cut short."""
        if not new:
            return
        self._renames = {old: new.get(then, then) for old, then in self._renames.items()} | new
        self._db.executemany("REPLACE INTO renames VALUES (?, ?)", self._renames.items())
        self._db.execute(
            "UPDATE lines SET digest = (SELECT new FROM renames WHERE old = digest)"
            " WHERE digest IN (SELECT old FROM renames)"
        )

    def ids(self) -> Iterator[str]:
        return (id for (id,) in self._db.execute("SELECT id FROM lines"))

    def recall(self, event: Event, raw: RawEvent, mtime: float, given: set[int]) -> list[Event]:
        """Return the event as `complete` left it. `given` starts empty, and is for one reading of the log.

        Equal lines cannot be told apart, so the first of them gives the events of them all, and the rest give none.
        """
        if (dated := is_dated(event, mtime)) and "id" in event:
            return [event]
        if (digest := self.digest(raw)) in given:
            return []
        self._db.execute("CREATE INDEX IF NOT EXISTS all_lines ON lines (digest)")
        rows = self._db.execute("SELECT id, time FROM lines WHERE digest = ?", (digest,)).fetchall()
        if len(rows) > 1:
            given.add(digest)
        return [{**event, "id": event.get("id", id), "time": event["time"] if dated else at} for id, at in rows]
