"""Chains: one task hitting one signature.

`chains[task]` holds the task's open chains by signature id. `streaks[session]` counts the `task` events of a
session that failed in a row with one signature, whatever their task ids.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from ekglog.base.config import Settings
from ekglog.base.text import safe_log, safe_name
from ekglog.base.times import HOUR
from ekglog.calls.outcome import proves_itself
from ekglog.calls.remedies import may_change_things
from ekglog.calls.variants import attempt_of, bearing
from ekglog.events import Event
from ekglog.signatures import says_nothing, sign
from ekglog.signatures.classic import classic_signature
from ekglog.store.table import TableName
from ekglog.trackers import Row, Tables

MOST_CHAINS = 256
_REMEMBERED = 4
_REMEMBERED_BATCHES = 32

CHAINS: TableName[Any] = TableName(
    "chains", lambda settings: 2 * settings.longest_window, shortlists=lambda row: bool(row.get("marked"))
)
STREAKS: TableName[Any] = TableName("streaks", lambda settings: 2 * settings.longest_window)


def strike(event: Event, tables: Tables, settings: Settings) -> Row:
    """Count an error against its task, and return the chain."""
    at, signature, kind = event["at"], event["signature"], event["kind"]
    row = tables["chains"][event["task"]]
    if row is None:
        row = tables["chains"][event["task"]] = {"last": at, "open": {}}
    chain: Row | None = row["open"].get(signature.id)
    if chain is None or at - chain["last"] > settings.window(chain["kind"]):
        _make_room(row["open"], at, settings)
        chain = row["open"][signature.id] = {"id": signature.id, "strikes": 0, "first": at, "last": at, "tried": []}
    elif chain["last"] - at > settings.window(chain["kind"]):
        return chain
    batches = chain.get("batches", ())
    if "batch" not in event or event["batch"] not in batches:
        chain["strikes"] += 1
        if "batch" in event:
            chain["batches"] = [*batches, event["batch"]][-_REMEMBERED_BATCHES:]
    if at >= chain["last"] or "text" not in chain:
        _describe(chain, event)
    if call := event.get("culprit"):
        if (attempt := attempt_of(call, signature.category)) not in chain["tried"]:
            chain["tried"] = [*chain["tried"], attempt][-_REMEMBERED * 2 :]
        if chain["strikes"] >= settings.threshold - 1:
            # The exact calls that failed, for as long as the task changes nothing.
            row["unchanged"] = [*row.get("unchanged", ())[-_REMEMBERED:], [event["fingerprint"], signature.id]]
    row["last"] = max(row["last"], at)
    if kind == "task":
        row["marked"] = True
    return chain


def _describe(chain: Row, event: Event) -> None:
    signature = event["signature"]
    wait = signature.retry_after_sec
    # An earlier wait stands until it has run out.
    if (left := chain["last"] + (chain.get("wait") or 0) - event["at"]) > (wait or 0):
        wait = round(left, 3)
    chain["last"], chain["kind"] = event["at"], event["kind"]
    chain["text"], chain["category"], chain["wait"] = signature.text, signature.category, wait
    chain["word"] = _longest_word(signature.text)
    for key in ("classic", "text_id", "session", "provider", "model"):
        if key in event:
            chain[key] = event[key]


def _make_room(chains: dict[str, Row], at: float, settings: Settings) -> None:
    if len(chains) >= MOST_CHAINS:

        def worth(key: str) -> tuple[bool, int, float]:
            chain = chains[key]
            return at - chain["last"] <= settings.window(chain["kind"]), chain["strikes"], chain["last"]

        for key in sorted(chains, key=worth)[: MOST_CHAINS // 8]:
            del chains[key]


def close(event: Event, tables: Tables) -> None:
    """End the chains that a `success` or `suppressed` event resolves."""
    row = tables["chains"][event["task"]]
    if row is None:
        return
    if "unchanged" in row and "call" in event and may_change_things(event["call"]):
        del row["unchanged"]
    if closed := resolved(event, row["open"]):
        # An earlier success says nothing of a failure. But among live writers, whose clocks differ, order rules.
        latest = event["at"] + (0 if event.get("source") == "import" else HOUR)
        row["open"] = {key: chain for key, chain in row["open"].items() if key not in closed or chain["last"] > latest}
        if not row["open"]:
            tables["chains"][event["task"]] = None


def resolved(event: Event, chains: dict[str, Row]) -> list[str]:
    """The ids of those chains that the event puts an end to."""
    closed = []
    if event["status"] == "success":
        kind = event["kind"]
        if kind == "task":
            return list(chains)
        if kind == "llm":
            for key, chain in chains.items():
                if chain["kind"] == "llm":
                    closed.append(key)
        else:
            call = event["call"]
            for key, chain in chains.items():
                for attempt in chain["tried"]:
                    if bearing(attempt, call) and proves_itself(call, event.get("exit_code")):
                        closed.append(key)
    if "log" in event or "signature" in event:
        closed += (key for key, chain in chains.items() if _has_signature_of(event, chain))
    return closed


def _has_signature_of(event: Event, chain: Row) -> bool:
    if "log" not in event:
        errsig = event.get("errsig")
        return bool(errsig) and (event["signature"].id == chain["id"] or errsig == classic_signature(chain["classic"]))
    if "signature" in event:
        return bool(event["signature"].id == chain["id"])
    # Signing every passing call's output would be slow, so first look for a word of the error in it.
    if chain["word"] is None or chain["word"] not in event["log"]:
        return False
    return sign(safe_log(event["log"])).id == chain.get("text_id", chain["id"]) and not says_nothing(event["log"])


@lru_cache(maxsize=1024)
def _longest_word(text: str) -> str:
    return max((word for word in text.split() if word.isalpha()), key=len, default="")


def follow_streak(event: Event, tables: Tables, settings: Settings) -> int:
    """For a `task` event with a session: how many have now failed in a row with its signature."""
    streaks, session, at = tables["streaks"], event["session"], event["at"]
    if event["status"] != "error":
        streaks[session] = None
        return 0
    streak, signature = streaks[session], event["signature"].id
    if streak is None or streak["id"] != signature or at - streak["last"] > settings.window("task"):
        streak = streaks[session] = {"id": signature, "strikes": 0, "first": at, "last": at, "batch": None}
    if "batch" not in event or event["batch"] != streak["batch"]:
        streak["strikes"] += 1
    streak.update(last=max(at, streak["last"]), batch=event.get("batch"), task=event["task"])
    return int(streak["strikes"])


def note_prompt(task: str, tables: Tables) -> None:
    """The person may have put things right meanwhile."""
    if row := tables["chains"][task]:
        row.pop("unchanged", None)


def note_shown(event: Event, tables: Tables) -> None:
    row = tables["chains"][event["task"]]
    if chain := row and row["open"].get(event.get("item")):
        chain["shown"] = [*chain.get("shown", ()), safe_name(event.get("value", ""))][-_REMEMBERED:]


def reset(task: str, tables: Tables) -> None:
    row = tables["chains"][task]
    for chain in row["open"].values() if row else ():
        if "session" in chain and chain["kind"] == "task":
            tables["streaks"][chain["session"]] = None
    tables["chains"][task] = tables["streaks"][task] = None
