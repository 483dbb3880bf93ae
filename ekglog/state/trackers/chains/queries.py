"""Answers questions about chains. `newest` is the time of the log's newest event, by which they expire."""

from typing import Any, NamedTuple

from ekglog.core.kinds import Kind
from ekglog.core.settings import Settings
from ekglog.parse.calls.variants import Attempt
from ekglog.state.store.table import Tables
from ekglog.state.trackers.chains.rows import CHAINS, STREAKS, URGENT, Chain


class OpenChain(NamedTuple):
    """A chain that is inside its window. The fields are those of the stored `Chain`, except as noted."""

    key: str
    id: str
    text: str
    category: str
    kind: str
    strikes: int
    first: float
    last: float
    wait: float | None
    tried: list[Attempt]
    classic_source: str
    text_id: str
    session: str
    provider: str
    model: str
    service: str
    loop_kind: str
    shown: list[str]
    changed: bool
    denied: bool
    from_client: bool
    # The task whose row holds the chain.
    task: str
    # The strikes of the session's streak, if this chain is part of one.
    streak: int


def open_chains(tables: Tables, task: str, newest: float, settings: Settings) -> list[OpenChain]:
    """Return the task's open chains. A session stands for the task in it that failed last."""
    row = tables[CHAINS][task]
    found = [(task, chain) for chain in row["open"].values()] if row else []
    streak = tables[STREAKS][task]
    if streak and streak["task"] != task and (row := tables[CHAINS][streak["task"]]):
        found += [(streak["task"], chain) for chain in row["open"].values() if chain["id"] == streak["id"]]
    return [
        _view(owner, chain, tables)
        for owner, chain in found
        if newest - chain["last"] <= settings.window(chain["kind"])
    ]


def _view(task: str, chain: Chain, tables: Tables) -> OpenChain:
    streak = tables[STREAKS][chain["session"]] if chain["kind"] == Kind.TASK and chain["session"] else None
    in_a_row = streak["strikes"] if streak and streak["id"] == chain["id"] and chain["last"] >= streak["first"] else 0
    stored: dict[str, Any] = {name: value for name, value in chain.items() if name in OpenChain._fields}
    return OpenChain(**stored, task=task, streak=in_a_row)


def tasks_with_open_chains(tables: Tables, limit: int, newest: float, settings: Settings) -> list[str]:
    """Return tasks with an open chain, the escalated and then the latest first. It may be more than `limit`."""
    table, window = tables[CHAINS], settings.window
    rows = dict(table.newest(2 * limit, since=newest - window("tool")))
    rows.update(table.newest(2 * limit, since=newest - window("task"), shortlisted=True))
    urgent = {task for task, _ in tables[URGENT].newest(2 * limit, since=newest - settings.longest_window)}
    rows.update((task, row) for task in urgent - rows.keys() if (row := table[task]))
    struck = {}
    for task, row in rows.items():
        times = [chain["last"] for chain in row["open"].values() if newest - chain["last"] <= window(chain["kind"])]
        if times:
            struck[task] = max(times)
            table.setdefault(task, row)
    return sorted(struck, key=lambda task: (task not in urgent, -struck[task], task))


def chain_of_unchanged_call(tables: Tables, task: str, fingerprint: int) -> str | None:
    """Return the key of the chain that exactly this call struck, if the task has changed nothing since."""
    row = tables[CHAINS][task]
    calls = reversed(row["unchanged"]) if row else ()
    return next((call["chain"] for call in calls if call["fingerprint"] == fingerprint), None)
