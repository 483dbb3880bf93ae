"""Keeps what `task` events teach: how each strategy has done, and how each task went.

The quick learner reads the fading sums in `STRATEGIES`. The reinforcement learners train on `EPISODES`, each of which
is one task's attempts in order. `TRYING` points to the episode of each task that has not succeeded yet.
"""

import math
from collections import Counter
from typing import TypedDict

from ekglog.core.events import Event
from ekglog.core.settings import Settings
from ekglog.core.times import DAY, MINUTE
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables

MEMORY = 400 * DAY
HALF_LIFE = 60 * DAY
UNTYPED = "general"
SPEED_WEIGHT = 0.1
_KEPT_PER_TRIAL = 0.5 ** (1 / 100)
_USUAL_MS = 5 * MINUTE * 1000
_MOST_RECORDS = 400
_MOST_ATTEMPTS = 50


class StrategyRecord(Record):
    """How a strategy has done for one agent in one situation."""

    # The agent, or empty.
    agent: str
    # The strategy that had just failed, or empty for a first attempt.
    after: str
    # The strategy that was tried, and how often.
    strategy: str
    trials: int = 0
    # The sum of the trials' weights, which fade with time and with later trials.
    weight: float = 0
    # The weighted sums of the successes, the rewards and the squares of the rewards.
    successes: float = 0
    rewards: float = 0
    reward_squares: float = 0
    # The sum of the squares of the weights.
    weight_squares: float = 0


class _TaskTypeRow(Record):
    """The key is the task type."""

    # How many episodes have begun.
    episodes: int = 0
    # The key only tells one agent, situation and strategy from another.
    records: dict[str, StrategyRecord] = {}


class AgentCounts(Record):
    """What an agent has logged."""

    # This is the row's key too.
    name: str
    # Its tool calls and model calls.
    calls: int = 0
    # Its `task` events, and those of them that name a strategy.
    outcomes: int = 0
    learned: int = 0


class EpisodeAttempt(TypedDict):
    # The strategy that was tried, and what it earned.
    strategy: str
    reward: float
    # The agent that tried it, or empty.
    agent: str


class _EpisodeRow(Record):
    """The keys sort by task type, and then from the oldest episode to the newest."""

    # The type that all its attempts share.
    task_type: str
    # The oldest comes first.
    attempts: list[EpisodeAttempt] = []


class UnsolvedTask(Record):
    """A task whose last attempt had a strategy and failed. The key is the task's id."""

    # The key of its episode, and that episode's type.
    episode: str
    task_type: str
    # How many attempts have failed, in all and for each strategy.
    attempts: int
    failures: dict[str, int]
    # The strategy, the agent (or empty) and the session of the last attempt.
    strategy: str
    agent: str
    session: str


STRATEGIES = TableName("strategies", row=_TaskTypeRow)
AGENTS = TableName("agents", 2 * MEMORY, row=AgentCounts)
EPISODES = TableName("episodes", MEMORY, row=_EpisodeRow)
TRYING = TableName("trying", lambda settings: 2 * settings.longest_window, row=UnsolvedTask)


def reward_of(event: Event) -> float:
    """Return the given reward, else +1 or -1, with up to 0.1 added under five minutes or taken off over them."""
    if "reward" in event:
        return float(event["reward"])
    took = event.get("duration_ms", _USUAL_MS)
    return float((-1 if event["status"] == "error" else 1) + SPEED_WEIGHT * (_USUAL_MS - took) / (_USUAL_MS + took))


def count_for_agent(event: PreparedEvent, tables: Tables) -> None:
    name = event.agent
    row = tables[AGENTS][name]
    if row is None or event.at - row.last > MEMORY:
        row = tables[AGENTS][name] = AgentCounts(event.at, name)
    elif event.at > row.last:
        row.last = event.at
    if event.kind != "task":
        row.calls += 1
    elif event.status != "cancelled":
        row.outcomes += 1
        row.learned += "strategy" in event.written


def learn(event: PreparedEvent, tables: Tables, settings: Settings) -> bool:
    """Take in one attempt, and tell whether it was the first of its episode."""
    task, at, written, passed = event.task, event.at, event.written, event.status != "error"
    trying = tables[TRYING][task] if task else None
    if trying and (at - trying.last > settings.window("task") or trying.attempts >= _MOST_ATTEMPTS):
        trying = None
    if "strategy" not in written:
        if trying and passed:
            tables[TRYING][task] = None
        return False
    strategy, agent = written["strategy"], event.agent
    task_type = trying.task_type if trying else UNTYPED
    if "task_type" in written:
        task_type = written["task_type"]
    if trying and trying.task_type != task_type:
        trying = None
    row = tables[STRATEGIES][task_type] = tables[STRATEGIES][task_type] or _TaskTypeRow(at)
    row.last = max(at, row.last)
    _add_trial(_record_for(row.records, agent, trying.strategy if trying else "", strategy, at), event)
    row.episodes += not trying
    key = trying.episode if trying else f"{_episode_prefix(task_type)}{row.episodes:012}"
    episode = tables[EPISODES][key] = tables[EPISODES][key] or _EpisodeRow(at, task_type)
    episode.attempts.append({"strategy": strategy, "reward": reward_of(written), "agent": agent})
    episode.last = at
    if task and passed:
        tables[TRYING][task] = None
    elif task:
        failures = Counter(attempt["strategy"] for attempt in episode.attempts)
        tables[TRYING][task] = UnsolvedTask(
            at, key, task_type, len(episode.attempts), failures, strategy, agent, event.session or task
        )
    return not trying


def strategy_records(tables: Tables, task_type: str) -> tuple[list[StrategyRecord], float]:
    """Return the records of a task type, and the time of its newest attempt."""
    row = tables[STRATEGIES][task_type]
    return (list(row.records.values()), row.last) if row else ([], 0.0)


def newest_episodes(tables: Tables, task_type: str, limit: int) -> list[list[EpisodeAttempt]]:
    """Return the attempts of each episode of a task type, newest episode first."""
    return [row.attempts for row in tables[EPISODES].under(_episode_prefix(task_type), limit)]


def unsolved_task(tables: Tables, task: str) -> UnsolvedTask | None:
    """Return how the task has gone, if its last attempt had a strategy and failed."""
    return tables[TRYING][task]


def newest_agents(tables: Tables, limit: int) -> list[AgentCounts]:
    return [row for _, row in tables[AGENTS].newest(limit)]


def _episode_prefix(task_type: str) -> str:
    return f"{task_type}\t"


def _record_for(records: dict[str, StrategyRecord], agent: str, after: str, strategy: str, at: float) -> StrategyRecord:
    """Return the record, which is added if it is new, in place of the stalest if there is no room."""
    key = f"{agent}\t{after}\t{strategy}"
    if key not in records:
        if len(records) >= _MOST_RECORDS:
            del records[min(records, key=lambda known: records[known].last)]
        records[key] = StrategyRecord(at, agent, after, strategy)
    return records[key]


def _add_trial(record: StrategyRecord, event: PreparedEvent) -> None:
    reward, age = reward_of(event.written), (event.at - record.last) / HALF_LIFE
    kept, weight = (math.exp2(-age) * _KEPT_PER_TRIAL, 1.0) if age >= 0 else (1.0, math.exp2(age))
    record.weight = kept * record.weight + weight
    record.successes = kept * record.successes + weight * (event.status != "error")
    record.rewards = kept * record.rewards + weight * reward
    record.reward_squares = kept * record.reward_squares + weight * reward**2
    record.weight_squares = kept**2 * record.weight_squares + weight**2
    record.trials += 1
    record.last = max(event.at, record.last)
