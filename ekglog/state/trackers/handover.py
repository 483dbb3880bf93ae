"""The chains that escalated in a checkout, and that no task there has got past since."""

from typing import TypedDict

from ekglog.core.entry import checkout_name
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import TableName, Tables, Timed
from ekglog.state.trackers import chains

_MOST_LISTED = 8


class _StuckChain(TypedDict):
    # The task that the chain belongs to, and the chain's key.
    task: str
    key: str


class _Stuck(Timed):
    # The oldest comes first.
    chains: list[_StuckChain]


# The key is the checkout.
STUCK = TableName[_Stuck]("stuck", chains.chain_retention)


def note_stuck(event: PreparedEvent, key: str, tables: Tables) -> None:
    checkout, entry = event.checkout, _StuckChain(task=event.task, key=key)
    row = tables[STUCK][checkout]
    others = [known for known in row["chains"] if known != entry] if row else []
    tables[STUCK][checkout] = {"last": event.at, "chains": [*others, entry][-_MOST_LISTED:]}


def note_success(event: PreparedEvent, tables: Tables) -> None:
    checkout = event.checkout
    if row := tables[STUCK][checkout]:
        row["chains"] = [
            entry for entry in row["chains"] if chains.survives(entry["task"], entry["key"], event, tables)
        ]
        if not row["chains"]:
            tables[STUCK][checkout] = None


def stuck_in(tables: Tables, checkout: str) -> list[tuple[str, str]]:
    """Return the task and the key of each chain, newest first."""
    row = tables[STUCK][checkout_name(checkout)]
    return [(entry["task"], entry["key"]) for entry in reversed(row["chains"])] if row else []
