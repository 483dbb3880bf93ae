"""The default policy: picks the chain that a query is about, and decides what the task should do."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from ekglog.advice.actions import Situation, choose_action
from ekglog.advice.answers import ESCALATED_BACKOFF, MEMORY_LINKED, REPEATED, USUAL_BACKOFF, Advice, Rank
from ekglog.advice.hints import better_strategy, related
from ekglog.advice.notes import Incident, incidents_in, is_remembered, note_paths
from ekglog.advice.ranks import rank_providers
from ekglog.base.config import Settings
from ekglog.base.layout import Layout
from ekglog.base.text import LOG_CHARS, safe_log, safe_name
from ekglog.base.times import format_time
from ekglog.fold.prepare import own_fingerprint
from ekglog.lessons.ranking import known_fix
from ekglog.signatures import Signature, explain, family_of, signature_id
from ekglog.signatures.classic import classic_signature
from ekglog.store.database import Store
from ekglog.store.table import Row
from ekglog.trackers.providers import NEEDS_A_PERSON

MOST_TASKS = 200
_OPEN_TO_STRATEGY = ("retry", "change_approach", "escalate")


class Advisor:
    """Advice from one view of the store, at one time."""

    def __init__(self, store: Store, layout: Layout, settings: Settings, at: float, threshold: int | None = None):
        self.store = store
        self.layout = layout
        self.settings = settings
        self.at = at
        self.threshold = threshold or settings.threshold
        self._incidents: list[Incident] | None = None

    def advise(self, task: str | None, error: str | None = None, candidates: Sequence[str] = ()) -> Advice:
        return self.advise_stored(task and safe_name(task), error, candidates)

    def advise_stored(self, task: str | None, error: str | None, candidates: Sequence[str]) -> Advice:
        """For a task under the name that the store has, which `safe_name` could change again."""
        chains = self.open_chains(task) if task else []
        signature = None
        ids: tuple[str, ...] = ()
        if error is not None and error.strip():
            signature, ids = read_error(error)
            chains = _matching(chains, error, ids)
        if not chains:
            return self._advice({}, signature, candidates, ids)
        chain = chains[0] if len(chains) == 1 else max(chains, key=self._severity)
        advice = self.advise_on(chain, candidates, signature)
        if task and advice.action in _OPEN_TO_STRATEGY:
            self._add_strategy(advice, task)
        return advice

    def _add_strategy(self, advice: Advice, task: str) -> None:
        if better := better_strategy(self.store, self.layout, self.settings, task):
            advice.strategy, evidence = better
            advice.message += f" {evidence}"
            if advice.action == "retry":
                advice.action = "change_approach"

    def advise_on(self, chain: Row, candidates: Sequence[str] = (), asked: Signature | None = None) -> Advice:
        wait = chain["wait"] if chain["wait"] is not None or asked is None else asked.retry_after_sec
        return self._advice(chain, Signature(chain["id"], chain["text"], chain["category"], wait), candidates)

    def open_chains(self, task: str) -> list[Row]:
        """The chains that are inside their window as of the newest event. A session stands for its failing task."""
        row = self.store["chains"][task]
        chains = list(row["open"].values()) if row else []
        streak = self.store["streaks"][task]
        if streak and streak["task"] != task and (row := self.store["chains"][streak["task"]]):
            chains += [chain for chain in row["open"].values() if chain["id"] == streak["id"]]
        newest, window = self.store.progress["last"], self.settings.window
        return [chain for chain in chains if newest - chain["last"] <= window(chain["kind"])]

    def recent_tasks(self) -> list[str]:
        """The tasks with an open chain, most recent first."""
        table, newest, window = self.store["chains"], self.store.progress["last"], self.settings.window
        rows = dict(table.newest(2 * MOST_TASKS, since=newest - window("tool")))
        rows.update(table.newest(2 * MOST_TASKS, since=newest - window("task"), shortlisted=True))
        struck = {}
        for task, row in rows.items():
            times = [chain["last"] for chain in row["open"].values() if newest - chain["last"] <= window(chain["kind"])]
            if times:
                struck[task] = max(times)
                table.setdefault(task, row)
        return sorted(struck, key=lambda task: (-struck[task], task))[:MOST_TASKS]

    def _strikes(self, chain: Row) -> int:
        strikes: int = chain["strikes"]
        streak = self.store["streaks"][chain["session"]] if chain["kind"] == "task" and "session" in chain else None
        if streak and streak["id"] == chain["id"] and chain["last"] >= streak["first"]:
            return max(strikes, streak["strikes"]) if streak["strikes"] >= self.threshold else strikes
        return strikes

    def _reason(self, chain: Row, strikes: int) -> tuple[str, ...]:
        if "reason" in chain:
            return tuple(chain["reason"])
        if strikes >= self.threshold:
            return REPEATED
        if strikes == self.threshold - 1 >= 2:
            if self._incidents is None:
                self._incidents = incidents_in(note_paths(self.layout, self.at))
            if is_remembered(self._incidents, chain["id"], _classic(chain["classic"])):
                return MEMORY_LINKED
        return ()

    def _severity(self, chain: Row) -> tuple[bool, bool, bool, int, float]:
        strikes = self._strikes(chain)
        needs_a_person = chain["kind"] == "llm" and chain["category"] in NEEDS_A_PERSON
        return bool(self._reason(chain, strikes)), needs_a_person, "reason" not in chain, strikes, chain["last"]

    def _is_still_refused(self, chain: Row, ranks: list[Rank]) -> bool:
        """For an error of credentials or quota: whether a provider is known to be behind it, and has not recovered."""
        if row := self.store["providers"][chain["provider"]] if "provider" in chain else None:
            return "alert" in row or row["ok_at"] < chain["last"]
        never_seen = bool(ranks) and all(rank.state == "unknown" for rank in ranks)
        return bool(chain or never_seen or self.store["providers"].newest(1, shortlisted=True))

    def _advice(
        self, chain: Row, signature: Signature | None, candidates: Sequence[str], other_ids: Sequence[str] = ()
    ) -> Advice:
        strikes = self._strikes(chain) if chain else 0
        ids = (signature.id,) if signature else ()
        wants_ranks = candidates or chain.get("kind") == "llm"
        ranks = rank_providers(self.store, candidates, ids, self.at) if wants_ranks else []
        wait = signature.retry_after_sec if signature else None
        last = chain.get("last", self.at)
        waiting = wait if wait is not None and last + wait > self.at else None
        reason = self._reason(chain, strikes) if chain else ()
        fix, leads = None, []
        if signature:
            lesson_ids = (family_of(signature.text)[0], *other_ids)
            fix = known_fix(self.store, lesson_ids, signature.text, chain.get("tried", ()))
            if fix is None and chain.get("kind") != "llm" and signature.category != "loop":
                leads = related(self.store, self.layout, lesson_ids[0], chain)
        refused = bool(signature and signature.category in NEEDS_A_PERSON and self._is_still_refused(chain, ranks))
        situation = Situation(chain, signature, strikes, reason, ranks, waiting, fix, refused)
        action, message, reason = choose_action(situation)
        if action == "escalate":
            backoff = wait = max(ESCALATED_BACKOFF, waiting or 0)
        else:
            backoff = USUAL_BACKOFF if waiting is None else waiting
        return Advice(
            should_escalate=action == "escalate",
            retry_backoff_sec=int(backoff) if backoff == int(backoff) else backoff,
            retry_at=format_time(last + (backoff if wait is None else wait)) if chain or waiting else None,
            reason=list(reason),
            action=action,
            message=f"{message} {leads[0].message}" if leads and leads[0].kind == "fix" else message,
            related=leads,
            strikes=strikes,
            signature=signature,
            fix=fix,
            providers=[rank.name for rank in ranks],
        )


_classic = lru_cache(maxsize=512)(classic_signature)


def read_error(error: str) -> tuple[Signature, tuple[str, ...]]:
    """The signature of a query's error, and the ids it may stand for: as a signature id, an `errsig` or raw text."""
    return _read_error(error if len(error) <= LOG_CHARS else safe_log(error))


@lru_cache(maxsize=256)
def _read_error(error: str) -> tuple[Signature, tuple[str, ...]]:
    error = error.encode(errors="replace").decode()
    signature = explain(error)
    return signature, (error.strip()[:64], signature_id(own_fingerprint(safe_log(error.strip()))), signature.id)


def _matching(chains: list[Row], error: str, ids: tuple[str, ...]) -> list[Row]:
    exact = [chain for chain in chains if chain["id"] in ids]
    return exact or [
        chain for chain in chains if chain.get("text_id") in ids or _classic(chain["classic"]) == error.strip()
    ]
