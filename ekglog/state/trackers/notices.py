"""What a person may want to hear of at once: each escalation, and each provider that starts to refuse.

Whoever folds the event stores its notice. The daemon posts it, and keeps its own record of what it has posted.
"""

from typing import NamedTuple

from ekglog.core.settings import Settings
from ekglog.core.text import digest
from ekglog.core.times import DAY
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import TableName, Tables, Timed
from ekglog.state.trackers import chains


class _Notice(Timed):
    # These are as in `Notice`.
    cause: str
    name: str
    text: str


# The key is a digest of the task and its chain, or of the provider, so that a repeat takes the earlier one's place.
NOTICES = TableName[_Notice]("notices", 2 * DAY)


class Notice(NamedTuple):
    # It holds no text, and is the same after a rebuild.
    id: str
    at: float
    # For a task, `error`, `denial` or `loop`. For a provider, `auth` or `quota`.
    cause: str
    # The task or the provider.
    name: str
    # The error's signature, or the calls of a loop.
    text: str


def note_chain(event: PreparedEvent, tables: Tables) -> None:
    """Note that the event's chain has just reached the threshold."""
    cause = "denial" if event.is_denial else "error"
    _note(event, tables, chains.chain_key(event), cause, event.task, event.signature.text)


def note_loop(event: PreparedEvent, tables: Tables, settings: Settings) -> None:
    """Note that the event has just completed a loop."""
    for chain in chains.open_chains(tables, event.task, event.at, settings):
        if chain.loop_kind:
            _note(event, tables, chain.key, "loop", event.task, chain.text)


def note_refusal(event: PreparedEvent, tables: Tables) -> None:
    """Note that the event's provider has just begun to refuse over credentials or quota."""
    _note(event, tables, "", event.signature.category, event.provider, event.signature.text)


def _note(event: PreparedEvent, tables: Tables, chain: str, cause: str, name: str, text: str) -> None:
    if event.source == "import" or event.is_replayed_undated or event.is_relayed:
        return
    key = digest(f"{cause} {chain} {name}")
    known = tables[NOTICES][key]
    if known is None or known["last"] < event.at:
        tables[NOTICES][key] = {"last": event.at, "cause": cause, "name": name, "text": text}


def notices_since(tables: Tables, since: float) -> list[Notice]:
    """Return the notices from that time on, oldest first."""
    return [
        Notice(digest(f"{key} {row['last']:.3f}"), row["last"], row["cause"], row["name"], row["text"])
        for key, row in reversed(tables[NOTICES].newest(since=since))
    ]


def fingerprint(tables: Tables) -> int:
    """Return a number that changes whenever a notice is added. It reads no row."""
    return hash(tuple(tables[NOTICES].latest_times(-1)))
