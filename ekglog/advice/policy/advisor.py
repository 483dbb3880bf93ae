"""The default policy: picks the chain that a query is about, and decides what the task should do."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import filterfalse, islice

from ekglog.advice.checks.queries import already_failing
from ekglog.advice.checks.wording import evidence
from ekglog.advice.lessons.queries import as_fix, is_self_explanatory, lesson_with_fix, lessons_for_text
from ekglog.advice.lessons.ranking import Ranked
from ekglog.advice.policy.actions import Situation, choose_action
from ekglog.advice.policy.answers import Advice, Outage, Rank
from ekglog.advice.policy.chain_lessons import lessons_of
from ekglog.advice.policy.leads_and_strategies import better_strategy, related
from ekglog.advice.policy.notes import Incident, incidents_in, is_remembered, note_paths
from ekglog.advice.policy.outages import as_outage
from ekglog.advice.policy.ranks import rank_providers
from ekglog.advice.policy.reasons import ESCALATED_BACKOFF, MEMORY_LINKED, REPEATED, USUAL_BACKOFF
from ekglog.advice.strategies.knowledge import Lead
from ekglog.core.kinds import Category
from ekglog.core.layout import Layout
from ekglog.core.settings import Settings
from ekglog.core.text import LOG_CHARS, safe_log, safe_name
from ekglog.core.times import HOUR, format_time
from ekglog.parse.prepare import own_fingerprint
from ekglog.parse.signatures import Signature, explain, signature_id
from ekglog.parse.signatures.classic import classic_signature
from ekglog.state.store.database import Store
from ekglog.state.trackers import outages, sessions
from ekglog.state.trackers.chains import queries as chains
from ekglog.state.trackers.chains.rows import Chain
from ekglog.state.trackers.loops import LOOP_REASONS
from ekglog.state.trackers.providers import queries as providers
from ekglog.state.trackers.providers.updates import NEEDS_A_PERSON

MOST_TASKS = 200
MOST_OUTAGES_TOLD = 3
# After this, a session that has ended, or a client's session that has gone silent, is long over.
_OVER_WHEN_ENDED, _OVER_WHEN_SILENT = 2 * HOUR, 12 * HOUR
_OPEN_TO_STRATEGY = ("retry", "change_approach", "escalate")


class Advisor:
    """Gives advice from one view of the store, at one time."""

    def __init__(self, store: Store, layout: Layout, settings: Settings, at: float, threshold: int | None = None):
        self.store = store
        self.layout = layout
        self.settings = settings
        self.at = at
        self.threshold = threshold or settings.threshold
        # Half way through the log, the slow stage may hold a fix that was withdrawn long ago.
        self.has_learned = store.progress["slow"]["is_built"]
        # Many of the overview's tasks share a lesson or an error.
        self._lessons: dict[tuple[str, ...], Ranked | None] = {}
        self._provider_ranks: dict[tuple[tuple[str, ...], tuple[str, ...]], list[Rank]] = {}

    def advise(self, task: str | None, error: str | None = None, candidates: Sequence[str] = ()) -> Advice:
        return self.advise_stored(task and safe_name(task), error, candidates)

    def advise_stored(self, task: str | None, error: str | None, candidates: Sequence[str]) -> Advice:
        """Advise a task under the name that the store has, which `safe_name` could change again."""
        advice = self._advise(task, error, candidates)
        if task and self.has_learned:
            advice.already_failing = already_failing(self.store.tables, task)
            advice.message = f"{advice.message} {evidence(self.store.tables, task)}".rstrip()
        return advice

    def _advise(self, task: str | None, error: str | None, candidates: Sequence[str]) -> Advice:
        found = self.open_chains(task) if task else []
        signature = None
        ids: tuple[str, ...] = ()
        if error is not None and error.strip():
            signature, ids = read_error(error)
            found = _matching(found, error, ids)
        if not found:
            advice = self._advice(None, signature, candidates, error or "")
            if not advice.outages and (down := self.current_outages()):
                advice.outages = down
                advice.message = " ".join((advice.message, *(each.message for each in down[:MOST_OUTAGES_TOLD])))
            return advice
        chain = max(found, key=self._severity)
        advice = self.advise_on(chain, candidates, signature)
        if task and self.has_learned and advice.action in _OPEN_TO_STRATEGY:
            self._add_strategy(advice, task)
        return advice

    def _add_strategy(self, advice: Advice, task: str) -> None:
        if better := better_strategy(self.store, self.layout, self.settings, task):
            advice.strategy, record = better
            advice.message += f" {record}"
            if advice.action == "retry":
                advice.action = "change_approach"

    def advise_on(self, chain: Chain, candidates: Sequence[str] = (), asked: Signature | None = None) -> Advice:
        wait = chain.wait if chain.wait is not None or asked is None else asked.retry_after_sec
        return self._advice(chain, Signature(chain.id, chain.text, Category(chain.category), wait), candidates)

    def may_have_news(self, chain: Chain) -> bool:
        """Tell cheaply whether the advice for a chain could be an escalation, an outage or a fix."""
        if outages.outage_of(self.store.tables, chain.service, self.at):
            return True
        if chain.kind != "tool" or self._reason(chain, self._strikes(chain)):
            return True
        lesson = self._lesson_with_fix(lessons_of(chain, self.store.tables)) if self.has_learned else None
        # An error that names its own fix needs no remark.
        return bool(lesson and lesson.fix and not is_self_explanatory(lesson))

    def current_outages(self) -> list[Outage]:
        """Return the tools and hosts that are down for everyone, the worst first."""
        return list(map(as_outage, outages.current_outages(self.store.tables, self.at)))

    def _outage_behind(self, chain: Chain | None, signature: Signature | None) -> outages.Service | None:
        """Return the outage that a chain is part of, or else one whose latest error has this signature."""
        if chain:
            return outages.outage_of(self.store.tables, chain.service, self.at)
        found = outages.current_outages(self.store.tables, self.at) if signature else []
        return next((outage for outage in found if signature and outage.id == signature.id), None)

    def open_chains(self, task: str) -> list[Chain]:
        return chains.open_chains(self.store.tables, task, self.store.newest, self.settings)

    def recent_tasks(self) -> list[str]:
        """Return the tasks with an open chain whose sessions are not long over, the escalated ones first."""
        return self._recent_tasks

    @cached_property
    def _recent_tasks(self) -> list[str]:
        found = chains.tasks_with_open_chains(self.store.tables, MOST_TASKS, self.store.newest, self.settings)
        return list(islice(filterfalse(self._is_long_over, found), MOST_TASKS))

    def count_escalated(self) -> int:
        """Count the tasks that should escalate, including those that `recent_tasks` has no room for."""
        tasks = {*self.recent_tasks(), *chains.urgent_tasks(self.store.tables, self.store.newest, self.settings)}
        return sum(bool(self.escalations(task)) and not self._is_long_over(task) for task in tasks)

    def _is_long_over(self, task: str) -> bool:
        """Tell whether the task is a session, or a subagent of one, that nobody is working in any more."""
        chain = max(self.open_chains(task), key=lambda chain: chain.last)
        if chain.kind == "task" or not chain.session or not f"{task}/".startswith(f"{chain.session}/"):
            return False
        ended, last = sessions.last_sign_of(self.store.tables, chain.session)
        silence = self.at - max(last, chain.last)
        return silence > _OVER_WHEN_ENDED if ended else chain.from_client and silence > _OVER_WHEN_SILENT

    def escalations(self, task: str) -> list[Chain]:
        """Return the task's chains that have reached the threshold, and its loop, the worst first."""
        found = [chain for chain in self.open_chains(task) if self._reason(chain, self._strikes(chain))]
        return sorted(found, key=self._severity, reverse=True)

    def _strikes(self, chain: Chain) -> int:
        streak = chains.streak_of(self.store.tables, chain)
        return max(chain.strikes, streak) if streak >= self.threshold else chain.strikes

    def _reason(self, chain: Chain, strikes: int) -> tuple[str, ...]:
        if chain.loop_kind:
            return chain.loop_kind, LOOP_REASONS[chain.loop_kind]
        if strikes >= self.threshold:
            return REPEATED
        # A note names only a signature, which for a chain with a subject may have been about another file or id.
        is_near = strikes == self.threshold - 1 >= 2 and chain.key == chain.id
        is_linked = is_near and is_remembered(self._incidents, chain.id, _classic(chain.classic_source))
        return MEMORY_LINKED if is_linked else ()

    @cached_property
    def _incidents(self) -> list[Incident]:
        return incidents_in(note_paths(self.layout, self.at))

    def _severity(self, chain: Chain) -> tuple[bool, bool, bool, int, float]:
        strikes = self._strikes(chain)
        needs_a_person = chain.kind == "llm" and chain.category in NEEDS_A_PERSON
        return bool(self._reason(chain, strikes)), needs_a_person, not chain.loop_kind, strikes, chain.last

    def _is_still_refused(self, chain: Chain | None, ranks: list[Rank]) -> bool:
        """Tell whether a provider is behind an error of credentials or quota, and has not recovered."""
        tables = self.store.tables
        if chain and providers.is_known(tables, chain.provider):
            return providers.has_refused_since(tables, chain.provider, chain.model, chain.last)
        never_seen = bool(ranks) and all(rank.state == "unknown" for rank in ranks)
        return bool(chain or never_seen or providers.alerts(tables, 1))

    def _advice(
        self, chain: Chain | None, signature: Signature | None, candidates: Sequence[str], asked: str = ""
    ) -> Advice:
        is_model_call = chain is not None and chain.kind == "llm"
        strikes = self._strikes(chain) if chain else 0
        ids = (signature.id,) if signature else ()
        ranks = self._ranks(candidates, ids) if candidates or is_model_call else []
        wait = signature.retry_after_sec if signature else None
        last = chain.last if chain else self.at
        waiting = wait if wait is not None and last + wait > self.at else None
        # Candidates show that an error with no chain is a model call's.
        outage = self._outage_behind(chain, None if candidates else signature)
        down = as_outage(outage) if outage else None
        if outage:
            # The cooldown is shared, so the wait runs from now and not from this task's last failure.
            wait = math.ceil(outage.until) - last
            waiting = math.ceil(outage.until - self.at)
        reason = self._reason(chain, strikes) if chain else ()
        lesson, leads = self._learned(chain, signature, asked) if signature and self.has_learned else (None, [])
        told, down_told = lesson.message() if lesson else None, down.message if down else None
        refused = bool(signature and signature.category in NEEDS_A_PERSON and self._is_still_refused(chain, ranks))
        sibling, is_one_model = None, False
        if chain and is_model_call and chain.category == "quota":
            is_one_model = bool(chain.model) and not providers.alert_of(self.store.tables, chain.provider)
            sibling = providers.working_sibling(self.store.tables, chain.provider, chain.model)
            if sibling and candidates and sibling not in candidates:
                sibling = None
        situation = Situation(
            chain, signature, strikes, reason, ranks, waiting, told, down_told, refused, sibling, is_one_model
        )
        action, message, reason = choose_action(situation)
        if action == "escalate":
            backoff = max(ESCALATED_BACKOFF, waiting or 0)
            wait = max(ESCALATED_BACKOFF, wait or 0) if outage else backoff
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
            outages=[down] if down else [],
            strikes=strikes,
            signature=signature,
            fix=as_fix(lesson.fix) if lesson and lesson.fix else None,
            providers=[rank.name for rank in ranks],
        )

    def _learned(self, chain: Chain | None, signature: Signature, asked: str) -> tuple[Ranked | None, list[Lead]]:
        """Return the lesson that has a fix for the error, or else what is linked with it."""
        lesson_ids = lessons_of(chain, self.store.tables) if chain else []
        if not chain or chain.kind == "task":
            # With no tool call to blame, only the text can lead to what agents have learned.
            lesson_ids += lessons_for_text(self.store.tables, signature, asked or signature.text)
        lesson = self._lesson_with_fix(lesson_ids)
        if lesson or (chain and chain.kind == "llm") or signature.category == "loop":
            return lesson, []
        return None, related(self.store, self.layout, next(iter(lesson_ids), ""), chain.session if chain else "")

    def _lesson_with_fix(self, lesson_ids: Sequence[str]) -> Ranked | None:
        if (key := tuple(lesson_ids)) not in self._lessons:
            self._lessons[key] = lesson_with_fix(self.store.tables, key, self.layout.root)
        return self._lessons[key]

    def _ranks(self, candidates: Sequence[str], ids: tuple[str, ...]) -> list[Rank]:
        if (key := (tuple(candidates), ids)) not in self._provider_ranks:
            self._provider_ranks[key] = rank_providers(self.store, candidates, ids, self.at)
        return self._provider_ranks[key]


_classic = lru_cache(maxsize=512)(classic_signature)


def read_error(error: str) -> tuple[Signature, tuple[str, ...]]:
    """Return an error's signature, and the ids it may stand for as a signature id, an `errsig` or raw text."""
    return _read_error(error if len(error) <= LOG_CHARS else safe_log(error))


@lru_cache(maxsize=256)
def _read_error(error: str) -> tuple[Signature, tuple[str, ...]]:
    error = error.encode(errors="replace").decode()
    signature = explain(error)
    return signature, (error.strip()[:64], signature_id(own_fingerprint(safe_log(error.strip()))), signature.id)


def _matching(found: list[Chain], error: str, ids: tuple[str, ...]) -> list[Chain]:
    exact = [chain for chain in found if chain.id in ids]
    return exact or [
        chain for chain in found if chain.text_id in ids or _classic(chain.classic_source) == error.strip()
    ]
