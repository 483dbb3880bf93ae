"""`STREAKS` is keyed by session, and the other tables by task."""

from collections.abc import Sequence
from typing import TypedDict

from ekglog.core.settings import Settings
from ekglog.parse.calls.variants import Attempt
from ekglog.state.store.table import TableName, Timed


class Chain(Timed):
    # The chain's key, from `chain_key`.
    key: str
    # The signature's id, text and category.
    id: str
    text: str
    category: str
    # The kind of the latest event.
    kind: str
    strikes: int
    # The time of the first strike.
    first: float
    # The seconds after `last` that the other side asked the task to wait.
    wait: float | None
    # The latest calls that met the error, and the batches that have been counted.
    tried: list[Attempt]
    batches: list[int]
    # The longest words of the text, by which a result that repeats the error is spotted quickly.
    words: Sequence[str]
    # These are as in the latest `PreparedEvent` that had them.
    classic_source: str
    text_id: str
    session: str
    provider: str
    model: str
    # The tool or host that the latest strike's call depended on, if the error is one that an outage gives.
    service: str
    # For a loop, the code that advice gives as its reason. It is empty for an error.
    loop_kind: str
    # The actions that the agent has been told of.
    shown: list[str]
    # The chain has reached the threshold.
    escalated: bool
    # The task has changed something since the first strike.
    changed: bool
    # The fingerprint of the latest strike's call, until the task changes something.
    last_call: int | None
    # The strikes are denials by a rule.
    denied: bool
    # A coding client's hook or history gave the latest strike.
    from_client: bool
    # The name of the test that fails, if the error gives one.
    test: str


class FailedCall(TypedDict):
    # The exact call, and the key of the chain that it struck.
    fingerprint: int
    chain: str


class TaskChains(Timed):
    # The chains are listed by their keys.
    open: dict[str, Chain]
    # The calls that failed since the task last changed anything.
    unchanged: list[FailedCall]
    # A `task` event has failed, and its strikes count for longer than a call's.
    has_failed_outcome: bool


class Streak(Timed):
    """The `task` events of a session that failed in a row with one signature, whatever their task ids."""

    # The signature's id.
    id: str
    strikes: int
    # The time of the first strike.
    first: float
    # The batch and the task of the latest event.
    batch: int | None
    task: str


def chain_retention(settings: Settings) -> float:
    return 2 * settings.longest_window


CHAINS = TableName[TaskChains]("chains", chain_retention, shortlists=lambda row: row["has_failed_outcome"])
STREAKS = TableName[Streak]("streaks", chain_retention)
# The tasks that have escalated, so that a flood of milder ones cannot hide them.
URGENT = TableName[Timed]("urgent", chain_retention)
# When each task last succeeded, so that an older error that is logged late does not count.
SUCCEEDED = TableName[Timed]("succeeded", chain_retention)


def new_chain(key: str, signature_id: str, at: float) -> Chain:
    return {
        "key": key,
        "id": signature_id,
        "text": "",
        "category": "",
        "kind": "",
        "strikes": 0,
        "first": at,
        "last": at,
        "wait": None,
        "tried": [],
        "batches": [],
        "words": (),
        "classic_source": "",
        "text_id": "",
        "session": "",
        "provider": "",
        "model": "",
        "service": "",
        "loop_kind": "",
        "shown": [],
        "escalated": False,
        "changed": False,
        "last_call": None,
        "denied": False,
        "from_client": False,
        "test": "",
    }
