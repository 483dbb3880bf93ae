"""Keeps who has written to the log: when each client's hook last did, and which agents call each provider."""

from ekglog.core.times import DAY
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import TableName, Tables, Timed

HOOK = "hook"
# This is more than there are coding clients, so a full list always names some other agent.
_MOST_CALLERS = 32


class _Callers(Timed):
    """The key is the provider's name."""

    # The first agents that called it. Calls that name no agent are under "".
    agents: list[str]


# The key is the client's name.
HEARD: TableName[Timed] = TableName("heard")
CALLERS: TableName[_Callers] = TableName("callers", 365 * DAY)


def note_hook(event: PreparedEvent, tables: Tables) -> None:
    name = event.agent
    row = tables[HEARD][name]
    if row is None or event.at > row["last"]:
        tables[HEARD][name] = {"last": event.at}


def note_caller(event: PreparedEvent, tables: Tables) -> None:
    row = tables[CALLERS][event.provider]
    if row is None:
        row = tables[CALLERS][event.provider] = {"last": event.at, "agents": []}
    elif event.at > row["last"]:
        row["last"] = event.at
    agents = row["agents"]
    if event.agent not in agents and len(agents) < _MOST_CALLERS:
        agents.append(event.agent)


def last_heard(tables: Tables, client: str) -> float | None:
    """Return the time of the newest event that the client's hook wrote, or None if it has written none."""
    row = tables[HEARD][client]
    return row["last"] if row else None


def callers_of(tables: Tables, provider: str) -> list[str]:
    row = tables[CALLERS][provider]
    return row["agents"] if row else []
