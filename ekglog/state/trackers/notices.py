"""What a person may want to hear of at once: each escalation, and each provider that starts to refuse.

Whoever folds the event stores its notice. The daemon posts it, and keeps its own record of what it has posted.
"""

from ekglog.core.settings import Settings
from ekglog.core.text import digest
from ekglog.core.times import DAY
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables
from ekglog.state.trackers.chains.queries import open_chains


class Notice(Record):
    # It holds no text, and is the same after a rebuild.
    id: str
    # For a task, `error`, `denial` or `loop`. For a provider, `auth` or `quota`.
    cause: str
    # The task or the provider.
    name: str
    # The error's signature, or the calls of a loop.
    text: str

    @property
    def at(self) -> float:
        return self.last


# The key is a digest of the task and its chain, or of the provider, so that a repeat takes the earlier one's place.
NOTICES = TableName("notices", 2 * DAY, row=Notice)


def note_chain(event: PreparedEvent, key: str, tables: Tables) -> None:
    """Note that the event's chain has just reached the threshold."""
    cause = "denial" if event.is_denial else "error"
    _note(event, tables, key, cause, event.task, event.signature.text)


def note_loop(event: PreparedEvent, tables: Tables, settings: Settings) -> None:
    """Note that the event has just completed a loop."""
    for chain in open_chains(tables, event.task, event.at, settings):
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
    if known is None or known.last < event.at:
        tables[NOTICES][key] = Notice(event.at, digest(f"{key} {event.at:.3f}"), cause, name, text)


def notices_since(tables: Tables, since: float) -> list[Notice]:
    """Return the notices from that time on, oldest first."""
    return [notice for _, notice in reversed(tables[NOTICES].newest(since=since))]


def fingerprint(tables: Tables) -> int:
    """Return a number that changes whenever a notice is added. It reads no row."""
    return hash(tuple(tables[NOTICES].latest_times(-1)))
