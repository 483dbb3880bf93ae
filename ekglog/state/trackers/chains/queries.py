"""Answers questions about chains. `newest` is the time of the log's newest event, by which they expire."""

from ekglog.core.kinds import Kind
from ekglog.core.settings import Settings
from ekglog.state.store.table import Tables
from ekglog.state.trackers.chains.rows import CHAINS, STREAKS, URGENT, Chain


def open_chains(tables: Tables, task: str, newest: float, settings: Settings) -> list[Chain]:
    """Return the task's open chains. A session stands for the task in it that failed last."""
    row = tables[CHAINS][task]
    found = list(row.open.values()) if row else []
    streak = tables[STREAKS][task]
    if streak and streak.task != task and (row := tables[CHAINS][streak.task]):
        found += [chain for chain in row.open.values() if chain.id == streak.id]
    return [chain for chain in found if newest - chain.last <= settings.window(chain.kind)]


def streak_of(tables: Tables, chain: Chain) -> int:
    """Return the strikes of the session's streak, if the chain is part of one."""
    streak = tables[STREAKS][chain.session] if chain.kind == Kind.TASK and chain.session else None
    return streak.strikes if streak and streak.id == chain.id and chain.last >= streak.first else 0


def tasks_with_open_chains(tables: Tables, limit: int, newest: float, settings: Settings) -> list[str]:
    """Return tasks with an open chain, the escalated and then the latest first. It may be more than `limit`."""
    table, window = tables[CHAINS], settings.window
    rows = dict(table.newest(2 * limit, since=newest - window("tool")))
    rows.update(table.newest(2 * limit, since=newest - window("task"), shortlisted=True))
    urgent = {task for task, _ in tables[URGENT].newest(2 * limit, since=newest - settings.longest_window)}
    rows.update((task, row) for task in urgent - rows.keys() if (row := table[task]))
    struck = {}
    for task, row in rows.items():
        times = [chain.last for chain in row.open.values() if newest - chain.last <= window(chain.kind)]
        if times:
            struck[task] = max(times)
            table.setdefault(task, row)
    return sorted(struck, key=lambda task: (task not in urgent, -struck[task], task))


def urgent_tasks(tables: Tables, newest: float, settings: Settings) -> set[str]:
    """Return the tasks that have escalated, without most of those whose strikes have expired. It reads no row."""
    urgent, outcomes_since = tables[URGENT], newest - settings.window(Kind.TASK)
    with_outcome = tables[CHAINS].keys_since(outcomes_since, shortlisted=True)
    return urgent.keys_since(newest - settings.window(Kind.TOOL)) | (urgent.keys_since(outcomes_since) & with_outcome)


def chain_of_unchanged_call(tables: Tables, task: str, fingerprint: int) -> str | None:
    """Return the key of the chain that exactly this call struck, if the task has changed nothing since."""
    row = tables[CHAINS][task]
    calls = reversed(row.unchanged) if row else ()
    return next((call.chain for call in calls if call.fingerprint == fingerprint), None)
