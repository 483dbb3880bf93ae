"""Lists patterns and insights with feedback applied, best first."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ekglog.advice.insights.associations import associations
from ekglog.advice.insights.findings import Insight, Pattern, pattern_id
from ekglog.advice.insights.history import Session, load_sessions
from ekglog.advice.insights.patterns import Names, Tally, describe, is_run_of_one_tool, tally
from ekglog.advice.insights.time_spent import time_spent
from ekglog.advice.insights.warnings import warnings
from ekglog.advice.lessons.evidence import lesson_ids
from ekglog.advice.lessons.queries import error_record, lessons_of_family
from ekglog.advice.lessons.ranking import rank_lessons
from ekglog.core.prefixes import completed
from ekglog.state.store.database import Store
from ekglog.state.trackers.feedback import all_verdicts

LENGTHS = range(2, 6)
USUAL_LENGTH = 3
MIN_FREQUENCY = 5
_HELPFUL_BONUS = 25


class Analysis:
    """One look at the recent sessions, or at the one whose name is or starts with `session`."""

    def __init__(self, store: Store, root: str, consolidated: Iterable[dict[str, Any]], session: str | None) -> None:
        """Start an analysis. `consolidated` are the insights of the last consolidation."""
        self._consolidated = consolidated
        self._store = store
        self._root = root
        self._only = session
        self._verdicts = all_verdicts(store.tables)
        self._tallies: dict[tuple[int, int], dict[Names, Tally]] = {}

    @cached_property
    def sessions(self) -> list[Session]:
        return load_sessions(self._store, self._only)

    def _tally(self, length: int, min_frequency: int) -> dict[Names, Tally]:
        if (length, min_frequency) not in self._tallies:
            self._tallies[length, min_frequency] = tally(self.sessions, length, min_frequency)
        return self._tallies[length, min_frequency]

    def patterns(
        self,
        length: int = USUAL_LENGTH,
        min_frequency: int = MIN_FREQUENCY,
        *,
        hidden_too: bool = False,
        top_varied: int | None = None,
    ) -> list[Pattern]:
        """List the helpful first, then by frequency. `top_varied` keeps that many, and no runs of one tool."""
        tallies = self._tally(length, min_frequency)
        verdicts = {names: self._verdicts.get(pattern_id(names)) for names in tallies} if self._verdicts else {}
        listed = [
            names
            for names in tallies
            if (hidden_too or verdicts.get(names) != "unhelpful") and not (top_varied and is_run_of_one_tool(names))
        ]
        listed.sort(key=lambda names: (verdicts.get(names) != "helpful", -tallies[names].frequency, names))
        patterns = [describe(names, tallies[names]) for names in listed[:top_varied]]
        for pattern in patterns:
            pattern.feedback = self._verdicts.get(pattern.id, "neutral")
        return patterns

    def insights(self, length: int = USUAL_LENGTH, *, hidden_too: bool = False) -> list[Insight]:
        """List the helpful first, then where the time goes, then the rest, each by impact."""
        tables = self._store.tables
        found = [
            *warnings(self._store),
            *associations(self.sessions, self._tally(length, MIN_FREQUENCY)),
            *time_spent(self.sessions, tables, rank_lessons(tables, self._root)),
            *(Insight(**insight) for insight in self._consolidated),
        ]
        for insight in found:
            of_its_pattern = self._verdicts.get(insight.evidence.get("pattern", ""), "neutral")
            insight.feedback = self._verdicts.get(insight.id, of_its_pattern)
            if insight.feedback == "helpful":
                insight.impact = min(insight.impact + _HELPFUL_BONUS, 100)
        listed = (insight for insight in found if hidden_too or insight.feedback != "unhelpful")
        return sorted(listed, key=lambda i: (i.feedback != "helpful", i.type != "optimization", -i.impact, i.id))

    def knows(self, item: str) -> bool:
        """Tell whether `item` is the id of a lesson, a pattern or an insight, now or when feedback was last given."""
        if (
            item in self._verdicts
            or error_record(self._store.tables, item)
            or lessons_of_family(self._store.tables, item)
        ):
            return True
        lengths = sorted(LENGTHS, key=lambda length: length != USUAL_LENGTH)
        if item.startswith("p-"):
            return any(pattern_id(names) == item for length in lengths for names in tally(self.sessions, length, 1))
        return item.startswith("i-") and any(found.id == item for length in lengths for found in self.insights(length))

    def full_id(self, prefix: str) -> str | None:
        """Return the id of the one lesson, pattern or insight that `prefix` names or starts."""
        if self.knows(prefix):
            return prefix
        ids = [*self._verdicts, *lesson_ids(self._store.tables, prefix)]
        if prefix.startswith("i"):
            ids += [found.id for length in LENGTHS for found in self.insights(length)]
        # Patterns that are too rare to be listed by default make no listed one ambiguous.
        for fewest in (MIN_FREQUENCY, 1) if prefix.startswith("p") else ():
            if not any(known.startswith(prefix) for known in ids if known not in self._verdicts):
                ids += [pattern_id(names) for length in LENGTHS for names in self._tally(length, fewest)]
        return completed(prefix, ids, "id")
