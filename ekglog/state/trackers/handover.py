"""The chains that escalated in a checkout, and that no task there has got past since."""

from ekglog.core.entry import checkout_name
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables
from ekglog.state.trackers.chains.rows import chain_retention
from ekglog.state.trackers.chains.updates import survives

_MOST_LISTED = 8


class _Stuck(Record):
    # The task and the key of each chain, oldest first.
    chains: list[tuple[str, str]]


# The key is the checkout.
STUCK = TableName("stuck", chain_retention, row=_Stuck)


def note_stuck(event: PreparedEvent, key: str, tables: Tables) -> None:
    row, entry = tables[STUCK][event.checkout], (event.task, key)
    others = [known for known in row.chains if known != entry] if row else []
    tables[STUCK][event.checkout] = _Stuck(event.at, [*others, entry][-_MOST_LISTED:])


def note_success(event: PreparedEvent, tables: Tables) -> None:
    if row := tables[STUCK][event.checkout]:
        row.chains = [(task, key) for task, key in row.chains if survives(task, key, event, tables)]
        if not row.chains:
            tables[STUCK][event.checkout] = None


def stuck_in(tables: Tables, checkout: str) -> list[tuple[str, str]]:
    """Return the task and the key of each chain, newest first."""
    row = tables[STUCK][checkout_name(checkout)]
    return row.chains[::-1] if row else []
