"""Keeps the ids of the events that have been folded, for good, as 63-bit hashes.

Each stage has its own. Hashes are random, so adding a few to a large table rewrites a page for each. New ones
therefore gather in a small table, and move to the large one together.
"""

from sqlite3 import Connection

from xxhash import xxh3_64_intdigest

from ekglog.core.json_text import to_json

_MOST_LATELY = 100_000
_KNOWN = "SELECT value FROM json_each(?) WHERE value IN {0}_seen_lately OR value IN {0}_seen"


def create_ids(connection: Connection, stage: str) -> None:
    for table in (f"{stage}_seen", f"{stage}_seen_lately"):
        connection.execute(f"CREATE TABLE {table} (hash INTEGER PRIMARY KEY)")


def known_ids(connection: Connection, stage: str, ids: list[str]) -> set[str]:
    by_hash = _by_hash(ids)
    return {by_hash[known] for (known,) in connection.execute(_KNOWN.format(stage), (to_json(list(by_hash)),))}


def admit_ids(connection: Connection, stage: str, ids: list[str]) -> set[str]:
    """Remember the ids, and return those that were new to the stage."""
    by_hash = _by_hash(ids)
    for (known,) in connection.execute(_KNOWN.format(stage), (to_json(list(by_hash)),)).fetchall():
        del by_hash[known]
    connection.execute(f"INSERT INTO {stage}_seen_lately SELECT value FROM json_each(?)", (to_json(list(by_hash)),))
    return set(by_hash.values())


def settle_ids(connection: Connection, stage: str) -> None:
    if connection.execute(f"SELECT count(*) FROM {stage}_seen_lately").fetchone()[0] >= _MOST_LATELY:
        connection.execute(f"INSERT INTO {stage}_seen SELECT hash FROM {stage}_seen_lately")
        connection.execute(f"DELETE FROM {stage}_seen_lately")


def _by_hash(ids: list[str]) -> dict[int, str]:
    return {xxh3_64_intdigest(text.encode(errors="replace")) >> 1: text for text in ids}
