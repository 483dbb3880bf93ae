"""Keeps the lessons that each chain's latest error belongs to. Chains themselves know nothing of the learner."""

from ekglog.parse.prepared import PreparedEvent
from ekglog.state.store.table import Record, TableName, Tables
from ekglog.state.trackers.chains.identity import chain_key
from ekglog.state.trackers.chains.rows import Chain, chain_retention


class _ChainLessons(Record):
    # The main one comes first.
    lesson_ids: list[str]


# The key is the chain's key and its task.
CHAIN_LESSONS = TableName("chain_lessons", chain_retention, row=_ChainLessons)


def note(event: PreparedEvent, lesson_ids: list[str], tables: Tables) -> None:
    key = f"{chain_key(event)} {event.task}"
    row = tables[CHAIN_LESSONS][key]
    if row is None or event.at >= row.last:
        tables[CHAIN_LESSONS][key] = _ChainLessons(event.at, lesson_ids)


def lessons_of(chain: Chain, tables: Tables) -> list[str]:
    row = tables[CHAIN_LESSONS][f"{chain.key} {chain.task}"]
    return list(row.lesson_ids) if row else []
