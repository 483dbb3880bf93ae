"""`STREAKS` is keyed by session, and the other tables by task."""

from typing import NamedTuple

from ekglog.core.settings import Settings
from ekglog.parse.calls.variants import Attempt
from ekglog.state.store.table import Record, TableName


class Chain(Record):
    # The task, the chain's key from `chain_key`, and the time of the first strike.
    task: str
    key: str
    first: float
    # The signature's id, text and category.
    id: str
    text: str = ""
    category: str = ""
    # The kind of the latest event.
    kind: str = ""
    strikes: int = 0
    # The seconds after `last` that the other side asked the task to wait.
    wait: int | float | None = None
    # The latest calls that met the error, and the batches that have been counted.
    tried: list[Attempt] = []
    batches: list[int] = []
    # The longest words of the text, by which a result that repeats the error is spotted quickly.
    words: tuple[str, ...] = ()
    # These are as in the latest `PreparedEvent` that had them.
    classic_source: str = ""
    text_id: str = ""
    session: str = ""
    provider: str = ""
    model: str = ""
    # The tool or host that the latest strike's call depended on, if the error is one that an outage gives.
    service: str = ""
    # For a loop, the code that advice gives as its reason. It is empty for an error.
    loop_kind: str = ""
    # The actions that the agent has been told of.
    shown: list[str] = []
    # The chain has reached the threshold.
    escalated: bool = False
    # The task has changed something since the first strike.
    changed: bool = False
    # The fingerprint of the latest strike's call, until the task changes something.
    last_call: int | None = None
    # The strikes are denials by a rule.
    denied: bool = False
    # A coding client's hook or history gave the latest strike.
    from_client: bool = False
    # The name of the test that fails, if the error gives one.
    test: str = ""


class FailedCall(NamedTuple):
    # The exact call, and the key of the chain that it struck.
    fingerprint: int
    chain: str


class TaskChains(Record):
    # The chains are listed by their keys.
    open: dict[str, Chain] = {}
    # The calls that failed since the task last changed anything.
    unchanged: list[FailedCall] = []
    # A `task` event has failed, and its strikes count for longer than a call's.
    has_failed_outcome: bool = False


class Streak(Record):
    """The `task` events of a session that failed in a row with one signature, whatever their task ids."""

    # The signature's id, and the time of the first strike.
    id: str
    first: float
    strikes: int = 0
    # The batch and the task of the latest event.
    batch: int | None = None
    task: str = ""


def chain_retention(settings: Settings) -> float:
    return 2 * settings.longest_window


CHAINS = TableName("chains", chain_retention, row=TaskChains, shortlists=lambda row: row.has_failed_outcome)
STREAKS = TableName("streaks", chain_retention, row=Streak)
# The tasks that have escalated, so that a flood of milder ones cannot hide them.
URGENT = TableName("urgent", chain_retention, row=Record)
# When each task last succeeded, so that an older error that is logged late does not count.
SUCCEEDED = TableName("succeeded", chain_retention, row=Record)
