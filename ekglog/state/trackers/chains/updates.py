"""Opens, strikes and closes chains."""

import math
from functools import lru_cache

from ekglog.core.kinds import CallKind, Category
from ekglog.core.settings import Settings
from ekglog.core.times import HOUR
from ekglog.parse.calls.checks import may_have_run, name_of_test, reports_passing, runs_tests, selections_of
from ekglog.parse.calls.outcome import proves_itself
from ekglog.parse.calls.programs import launched
from ekglog.parse.calls.remedies import may_change_things
from ekglog.parse.calls.variants import attempt_of, is_related_to_any
from ekglog.parse.prepared import ENVIRONMENTAL, NO_SIGNATURE, PreparedEvent
from ekglog.parse.signatures import id_of, says_nothing
from ekglog.parse.signatures.classic import classic_signature
from ekglog.state.store.table import Record, Table, Tables
from ekglog.state.trackers.chains.rows import CHAINS, STREAKS, SUCCEEDED, URGENT, Chain, FailedCall, Streak, TaskChains
from ekglog.state.trackers.outages import is_outage_like

_MOST_CHAINS = 256
_CLIENT_SOURCES = ("hook", "import")
_REMEMBERED = 4
_REMEMBERED_BATCHES = 32


def strike(event: PreparedEvent, key: str, tables: Tables, settings: Settings) -> int:
    """Count an error against its task's chain of this key, and return the chain's strikes."""
    at, signature = event.at, event.signature
    if signature.category == Category.TEST_FAILURE:
        _close_other_tests(event, key, tables)
    row = _row_of(event, tables)
    chain = row.open.get(key)
    if chain is None or at - chain.last > settings.window(chain.kind):
        _make_room(row.open, at, settings)
        chain = row.open[key] = Chain(last=at, task=event.task, key=key, first=at, id=signature.id)
    elif chain.last - at > settings.window(chain.kind):
        return chain.strikes
    if (event.batch is None or event.batch not in chain.batches) and not _is_another_look(event, chain):
        chain.strikes += 1
        if event.batch is not None:
            chain.batches = [*chain.batches, event.batch][-_REMEMBERED_BATCHES:]
    if at >= chain.last:
        _describe(chain, event)
    if event.kind == "tool":
        chain.last_call = event.fingerprint
        if (attempt := attempt_of(event.culprit, signature.category)) not in chain.tried:
            chain.tried = [*chain.tried, attempt][-_REMEMBERED * 2 :]
        if chain.strikes >= settings.threshold - 1:
            row.unchanged = [*row.unchanged[-_REMEMBERED:], FailedCall(event.fingerprint, key)]
    row.last = max(row.last, at)
    row.has_failed_outcome |= event.kind == "task"
    return chain.strikes


def _is_another_look(event: PreparedEvent, chain: Chain) -> bool:
    """Tell whether a check is run again only to see another part of its output, as with `| grep` or `| tail`."""
    if event.call.kind != CallKind.CHECK or chain.last_call in (None, event.fingerprint):
        return False
    return any(step.is_filter for step in event.call.steps)


def _close_other_tests(event: PreparedEvent, key: str, tables: Tables) -> None:
    """End the chains of the tests that this failing run covered and does not name."""
    row = tables[CHAINS][event.task]
    for chain in list(row.open.values()) if row and "[clipped " not in event.log else ():
        if chain.key != key and chain.test and chain.test not in event.log and _has_run(event, chain):
            drop(event.task, chain.key, tables)


def is_outdated(event: PreparedEvent, tables: Tables) -> bool:
    """Tell whether an error happened before a success of its task that was logged earlier."""
    row = tables[SUCCEEDED][event.task]
    # Writers differ in the precision of their times.
    return row is not None and event.at < math.floor(row.last)


def note_urgent(event: PreparedEvent, tables: Tables) -> None:
    """Keep the event's task among those that are listed first."""
    _note_time(event, tables[URGENT])


def _note_time(event: PreparedEvent, table: Table[Record]) -> None:
    row = table[event.task]
    table[event.task] = Record(max(event.at, row.last) if row else event.at)


def note_escalation(event: PreparedEvent, key: str, tables: Tables) -> bool:
    """Note that a chain has escalated, and return whether it had not before."""
    note_urgent(event, tables)
    chain = _row_of(event, tables).open[key]
    is_new, chain.escalated = not chain.escalated, True
    return is_new


def _row_of(event: PreparedEvent, tables: Tables) -> TaskChains:
    row = tables[CHAINS][event.task] = tables[CHAINS][event.task] or TaskChains(event.at)
    return row


def _describe(chain: Chain, event: PreparedEvent) -> None:
    signature = event.signature
    wait = signature.retry_after_sec
    # An earlier wait stands until it has run out.
    if (left := chain.last + (chain.wait or 0) - event.at) > (wait or 0):
        wait = round(left, 3)
    chain.last, chain.kind = event.at, event.kind
    chain.text, chain.category, chain.wait = signature.text, signature.category, wait
    chain.words, chain.classic_source = _telling_words(signature.text), event.classic_source
    chain.denied, chain.from_client = event.is_denial, event.source in _CLIENT_SOURCES
    chain.test = name_of_test(signature.text) if signature.category == Category.TEST_FAILURE else ""
    chain.service = event.service if event.service and is_outage_like(event) else ""
    chain.text_id = event.text_id or chain.text_id
    chain.session = event.session or chain.session
    chain.provider = event.provider or chain.provider
    chain.model = event.model or chain.model


@lru_cache(maxsize=1024)
def _telling_words(text: str) -> tuple[str, ...]:
    """Return the longest word of a signature, and the next two unless they are as short as one that it may add."""
    words = sorted(filter(str.isalpha, dict.fromkeys(text.split())), key=len, reverse=True)
    return (*words[:1], *(word for word in words[1:3] if len(word) > len("HTTP")))


def _make_room(chains: dict[str, Chain], at: float, settings: Settings) -> None:
    if len(chains) >= _MOST_CHAINS:

        def worth(key: str) -> tuple[bool, int, float]:
            chain = chains[key]
            return at - chain.last <= settings.window(chain.kind), chain.strikes, chain.last

        for key in sorted(chains, key=worth)[: _MOST_CHAINS // 8]:
            del chains[key]


def close(event: PreparedEvent, tables: Tables) -> None:
    """End the chains that a `success` or `suppressed` event resolves."""
    if event.kind == "task" and event.status == "success" and not event.is_undated:
        _note_time(event, tables[SUCCEEDED])
    if row := tables[CHAINS][event.task]:
        _close(event, row, tables)
    # A subagent works in its session's checkout, so what it gets past is over for the session too.
    is_subagents = event.task != event.session and event.task.startswith(f"{event.session}/")
    if is_subagents and event.kind == "tool" and (row := tables[CHAINS][event.session]):
        _close(event, row, tables)


def _close(event: PreparedEvent, row: TaskChains, tables: Tables) -> None:
    kind, chains = event.kind, list(row.open.values())
    # Starting the failed call again in the background is a retry.
    is_retry = event.status == "suppressed" and any(chain.last_call == event.fingerprint for chain in chains)
    if kind == "tool" and not is_retry and may_change_things(event.call):
        row.unchanged = []
        for chain in chains:
            chain.changed, chain.last_call = True, None
    # An earlier success says nothing of a failure. But among live writers, whose clocks differ, order rules.
    latest = event.at + (0 if event.source == "import" else HOUR)
    # With no text, a call can get past only a chain of calls like itself.
    weighs_all = kind == "task" or event.log or event.errsig
    for chain in chains:
        is_alike = chain.tried if kind == "tool" else chain.kind == kind
        if (weighs_all or is_alike) and chain.last <= latest and _resolves(event, chain):
            drop(chain.task, chain.key, tables)


def survives(task: str, key: str, event: PreparedEvent, tables: Tables) -> bool:
    """Tell whether a chain is open, and is not one that this tool call, perhaps another task's, gets past."""
    row = tables[CHAINS][task]
    chain = row.open.get(key) if row else None
    return chain is not None and not (event.kind == "tool" and _resolves(event, chain))


def _resolves(event: PreparedEvent, chain: Chain) -> bool:
    if event.status == "success":
        if event.kind == "task" or event.kind == chain.kind == "llm":
            return True
        if event.kind == "tool" and chain.tried:
            if chain.test and reports_passing(event.log, chain.test):
                return True
            is_rerun = is_related_to_any(chain.tried, event.call) or _has_run(event, chain)
            if is_rerun and proves_itself(event.call, event.exit_code):
                return True
    return _has_signature_of(event, chain)


def _has_run(event: PreparedEvent, chain: Chain) -> bool:
    """Tell whether the chain is a failing test, and the call, by whatever command, ran that test."""
    if not event.call.steps or not chain.tried or not selections_of(event.call):
        return False
    words = tuple(chain.tried[-1]["words"])
    is_test = chain.category == Category.TEST_FAILURE or (
        chain.category not in ENVIRONMENTAL and runs_tests(launched(words))
    )
    return is_test and may_have_run(event.call, " ".join((chain.text, *words)))


def _has_signature_of(event: PreparedEvent, chain: Chain) -> bool:
    if not event.log:
        return bool(event.errsig) and (
            event.signature.id == chain.id or event.errsig == classic_signature(chain.classic_source)
        )
    if event.signature is not NO_SIGNATURE:
        return event.signature.id == chain.id
    # Signing every passing call's output would be slow, so first look for the error's words in it.
    if chain.loop_kind or not all(map(event.log.__contains__, chain.words)):
        return False
    return id_of(event.log) == (chain.text_id or chain.id) and not says_nothing(event.log)


def loop_chain(event: PreparedEvent, loop_id: str, tables: Tables) -> Chain:
    """Return the chain that stands for a loop which the event goes on with, so that advice treats both alike."""
    row = _row_of(event, tables)
    row.last = max(event.at, row.last)
    new = Chain(last=event.at, task=event.task, key=loop_id, first=event.at, id=loop_id, category=Category.LOOP)
    chain = row.open.setdefault(loop_id, new)
    chain.last, chain.kind = event.at, event.kind
    chain.session, chain.from_client = event.session, event.source in _CLIENT_SOURCES
    note_urgent(event, tables)
    return chain


def drop(task: str, key: str, tables: Tables) -> None:
    if row := tables[CHAINS][task]:
        row.open.pop(key, None)
        if not row.open:
            tables[CHAINS][task] = tables[URGENT][task] = None


def follow_streak(event: PreparedEvent, tables: Tables, settings: Settings) -> int:
    """Take in a `task` event with a session, and return how many have now failed in a row with its signature."""
    streaks, at, signature = tables[STREAKS], event.at, event.signature.id
    if event.status != "error":
        streaks[event.session] = None
        return 0
    streak = streaks[event.session]
    if streak is None or streak.id != signature or at - streak.last > settings.window("task"):
        streak = streaks[event.session] = Streak(last=at, id=signature, first=at)
    if event.batch is None or event.batch != streak.batch:
        streak.strikes += 1
    streak.last, streak.batch, streak.task = max(at, streak.last), event.batch, event.task
    return streak.strikes


def note_prompt(task: str, tables: Tables) -> None:
    """Allow denied calls again after a prompt, since the person may have mended the cause."""
    if row := tables[CHAINS][task]:
        row.unchanged = []


def note_shown(event: PreparedEvent, tables: Tables) -> None:
    """Remember which advice the agent has been given for a chain."""
    row = tables[CHAINS][event.task]
    if row and (chain := row.open.get(event.written.get("item", ""))):
        chain.shown = [*chain.shown, event.written.get("value", "")][-_REMEMBERED:]


def reset(task: str, tables: Tables) -> None:
    row = tables[CHAINS][task]
    for chain in row.open.values() if row else ():
        if chain.session and chain.kind == "task":
            tables[STREAKS][chain.session] = None
    tables[CHAINS][task] = tables[STREAKS][task] = tables[URGENT][task] = None
