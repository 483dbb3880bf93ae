"""Chooses which strategy a task should try."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ekglog.advice.strategies.evidence import Evidence, Scores, UsualReward, pooled
from ekglog.advice.strategies.reinforcement import state_after, train, transitions_of
from ekglog.core.text import count, quoted
from ekglog.state.store.database import Store
from ekglog.state.trackers.experience import UnsolvedTask, newest_episodes, strategy_records

_ALONE_TRIALS = 10
_FEWEST_VISITS = 5
_MOST_EPISODES = 3000


@dataclass(kw_only=True)
class Option:
    """A strategy's record. `trials` counts borrowed ones too; `value` is what the algorithm ranks by."""

    strategy: str
    success_rate: float
    interval: list[float]
    trials: int
    value: float


@dataclass(kw_only=True)
class Strategy:
    """`confidence` is the chance that the next attempt with `strategy` succeeds; 0 where none is named."""

    strategy: str | None = None
    confidence: float = 0.0
    expected_improvement: float = 0.0
    reasoning: str
    alternatives: list[Option] = field(default_factory=list)
    borrowed: bool = False
    # The query ran out of time, and the log has events that this answer does not take in.
    behind: bool = False


class Strategist:
    """The record of one task type, as seen by one agent (or by all) in one task's situation (or in any)."""

    def __init__(self, store: Store, task_type: str, agent: str | None, trying: UnsolvedTask | None) -> None:
        self._store = store
        self._type = task_type
        self._agent = agent
        self._trying = trying
        self._records, self._newest = strategy_records(store.tables, task_type)
        self._own, self._others = self._gather(own=True), self._gather(own=False)
        self._table, self._here = self._own.blended(self._others), Scores()
        if trying:
            own, others = (self._gather(own=own, after=trying.strategy) for own in (True, False))
            self._here = own.blended(others)
            self._table = self._here.blended(self._table)

    def _gather(self, *, own: bool, after: str | None = None) -> Scores:
        found = Scores()
        for record in self._records:
            if (self._agent in (None, record.agent)) == own and after in (None, record.after):
                found[record.strategy] = pooled((found[record.strategy], Evidence.of(record, self._newest)))
        return found

    def by_counts(self) -> Strategy:
        values = self._table.mean_rewards()
        if not values:
            return self._abstain(values, "No attempt with a strategy is on record for this task type.")
        # Whatever its record, a strategy that has failed this task twice has had its chance.
        spent = {name for name, times in self._trying.failures.items() if times > 1} if self._trying else set()
        table, own, others = (each.only(values.keys() - spent) for each in (self._table, self._own, self._others))
        best = max((name for name in table if not table[name].is_thin), key=values.__getitem__, default=None)
        if best and len(table) == 1:
            evidence = pooled((own[best], others[best]))
            if evidence.size >= _ALONE_TRIALS and table[best].rate > 0.5 < evidence.interval()[0]:
                return self._name(best, values, f"It is the only strategy {'left' if spent else 'on record'}.")
        elif best and (table.stands_out(best) or own.stands_out(best) or _may_borrow(best, own, others)):
            rival = max((name for name in table if name != best), key=values.__getitem__)
            close = "" if table.only((best, rival)).stands_out(best) else ", which may be as good"
            answer = self._name(best, values, f"The next is {quoted(rival, 60)} at {table[rival].rate:.0%}{close}.")
            answer.expected_improvement = round(max(values[best] - values[rival], 0) / 2, 3)
            return answer
        return self._abstain(values, "No strategy stands out from the others by more than chance.")

    def by_exploring(self, untried: Sequence[str]) -> Strategy:
        """Pick each strategy as often as it is likely to be the best (Thompson sampling)."""
        self._table = Scores(dict.fromkeys(untried, Evidence()) | self._table)
        if not self._table:
            return self.by_counts()
        mean, variance = self._table.usual()
        # Outcomes that have all been alike say nothing of how an untried strategy could differ.
        usual = UsualReward(mean, max(variance, mean**2))
        draws = {name: random.gauss(*evidence.reward(usual)) for name, evidence in self._table.items()}
        drawn = max(draws, key=draws.__getitem__)
        return self._name(drawn, self._table.mean_rewards(), "It was drawn so as to keep learning.")

    def by_learner(self, algorithm: str) -> Strategy:
        episodes = newest_episodes(self._store.tables, self._type, _MOST_EPISODES)
        state = state_after(self._trying.attempts, self._trying.strategy) if self._trying else state_after(0, "")
        own = [episode for episode in episodes if self._agent in (None, episode[0]["agent"])]
        for chosen in (own, episodes):
            transitions = [step for episode in chosen for step in transitions_of(episode)]
            visits = Counter(step.action for step in transitions if step.state == state)
            if len(tried := [action for action, times in visits.items() if times >= _FEWEST_VISITS]) > 1:
                values = train(algorithm, transitions, state)
                best = max(sorted(tried), key=values.__getitem__)
                answer = self._name(best, values, f"{algorithm} ranks it first, from {len(chosen):,} whole tasks.")
                # The actor's preferences are no rewards, so its choice is priced by Q-learning.
                worth = train("q-learning", transitions, state) if algorithm == "actor-critic" else values
                gain = worth[best] - sum(worth[action] for action in tried if action != best) / (len(tried) - 1)
                answer.expected_improvement, answer.borrowed = round(gain / 2, 3), len(chosen) > len(own)
                return answer
        why = f"{algorithm} needs two strategies with {_FEWEST_VISITS} trials in this situation."
        return self._abstain(self._table.mean_rewards(), why)

    def _name(self, name: str, values: dict[str, float], why: str) -> Strategy:
        evidence, own, borrowed = self._table[name], self._own[name].trials, self._others[name].trials
        basis = count(own, "trial") + (f" of its own and {borrowed:,} borrowed from other agents" if borrowed else "")
        if self._trying and name in self._here:
            basis += f", {self._here[name].trials:,} of them after {quoted(self._trying.strategy, 60)} had failed"
        return Strategy(
            strategy=name,
            confidence=round(evidence.rate, 3),
            reasoning=f"{quoted(name, 60)} succeeds about {evidence.rate:.0%} of the time, by {basis}. {why}",
            alternatives=[option for option in self._options(values) if option.strategy != name],
            borrowed=bool(borrowed),
        )

    def _abstain(self, values: dict[str, float], why: str) -> Strategy:
        return Strategy(reasoning=why, alternatives=self._options(values))

    def _options(self, values: dict[str, float]) -> list[Option]:
        return [
            Option(
                strategy=name,
                success_rate=round(self._table[name].rate, 3),
                interval=self._table[name].interval(),
                trials=self._own[name].trials + self._others[name].trials,
                value=round(values[name], 3),
            )
            for name in sorted(values, key=lambda name: (-values[name], name))[:20]
        ]


def _may_borrow(name: str, own: Scores, others: Scores) -> bool:
    """Tell whether other agents' evidence settles it, and the agent's own does not say otherwise."""
    return others.stands_out(name) and own[name].interval()[1] >= others[name].interval()[0]
