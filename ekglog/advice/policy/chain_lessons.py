"""Keeps the lessons that each chain's latest error belongs to. Chains themselves know nothing of the learner."""

from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import TableName, Tables, Timed
from ekglog.state.trackers import chains


class _ChainLessons(Timed):
    # The main one comes first.
    lesson_ids: list[str]


# The key is the chain's key and its task.
CHAIN_LESSONS = TableName[_ChainLessons]("chain_lessons", chains.chain_retention)


def note(event: PreparedEvent, lesson_ids: list[str], tables: Tables) -> None:
    key = f"{chains.chain_key(event)} {event.task}"
    row = tables[CHAIN_LESSONS][key]
    if row is None or event.at >= row["last"]:
        tables[CHAIN_LESSONS][key] = {"last": event.at, "lesson_ids": lesson_ids}


def lessons_of(chain: chains.OpenChain, tables: Tables) -> list[str]:
    row = tables[CHAIN_LESSONS][f"{chain.key} {chain.task}"]
    return list(row["lesson_ids"]) if row else []
