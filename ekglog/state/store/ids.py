"""Keeps the ids of the events that have been folded, for good, as 63-bit hashes.

Hashes are random, so adding a few to a large table rewrites a page for each. New ones therefore gather in a small
table, and move to the large one together.
"""

from sqlite3 import Connection

from xxhash import xxh3_64_intdigest

from ekglog.core.json_text import to_json

SCHEMA = ("CREATE TABLE seen (hash INTEGER PRIMARY KEY)", "CREATE TABLE seen_lately (hash INTEGER PRIMARY KEY)")
_MOST_LATELY = 100_000
_KNOWN = "SELECT value FROM json_each(?) WHERE value IN seen_lately OR value IN seen"


def known_ids(connection: Connection, ids: list[str]) -> set[str]:
    by_hash = _by_hash(ids)
    return {by_hash[known] for (known,) in connection.execute(_KNOWN, (_as_json(by_hash),))}


def admit_ids(connection: Connection, ids: list[str]) -> set[str]:
    """Remember the ids, and return those that were new."""
    by_hash = _by_hash(ids)
    for (known,) in connection.execute(_KNOWN, (_as_json(by_hash),)).fetchall():
        del by_hash[known]
    connection.execute("INSERT INTO seen_lately SELECT value FROM json_each(?)", (_as_json(by_hash),))
    return set(by_hash.values())


def settle_ids(connection: Connection) -> None:
    if connection.execute("SELECT count(*) FROM seen_lately").fetchone()[0] >= _MOST_LATELY:
        connection.execute("INSERT INTO seen SELECT hash FROM seen_lately")
        connection.execute("DELETE FROM seen_lately")


def _by_hash(ids: list[str]) -> dict[int, str]:
    return {xxh3_64_intdigest(text.encode(errors="replace")) >> 1: text for text in ids}


def _as_json(by_hash: dict[int, str]) -> str:
    return to_json(list(by_hash))
