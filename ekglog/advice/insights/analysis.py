"""Lists patterns and insights with feedback applied, best first."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property

from ekglog.advice.insights.associations import associations
from ekglog.advice.insights.findings import Insight, Pattern, pattern_id
from ekglog.advice.insights.history import Session, load_sessions
from ekglog.advice.insights.patterns import Names, Tally, describe, tally
from ekglog.advice.insights.time_spent import time_spent
from ekglog.advice.insights.warnings import warnings
from ekglog.advice.lessons.evidence import lesson_ids
from ekglog.advice.lessons.queries import error_record, lessons_of_family
from ekglog.advice.lessons.ranking import rank_lessons
from ekglog.core.errors import EkglogError
from ekglog.core.prefixes import completed
from ekglog.state.store.database import Store
from ekglog.state.trackers.feedback import all_verdicts

USUAL_LENGTH = 3
_LENGTHS = (USUAL_LENGTH, 2, 4, 5)
MIN_FREQUENCY = 5
_HELPFUL_BONUS = 25


class Analysis:
    """One look at the recent sessions, or at the one whose name is or starts with `session`."""

    def __init__(self, store: Store, root: str, consolidated: Iterable[Insight], session: str | None) -> None:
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
        if length not in _LENGTHS:
            raise EkglogError(f"a sequence's length must be from 2 to 5, not {length!r}")
        if (length, min_frequency) not in self._tallies:
            self._tallies[length, min_frequency] = tally(self.sessions, length, min_frequency)
        return self._tallies[length, min_frequency]

    def patterns(
        self, length: int = USUAL_LENGTH, min_frequency: int = MIN_FREQUENCY, *, hidden_too: bool = False
    ) -> Iterator[Pattern]:
        """Yield the helpful first, then by frequency."""
        tallies = self._tally(length, min_frequency)
        verdicts = {names: self._verdicts.get(pattern_id(names), "neutral") for names in tallies}
        for names in sorted(tallies, key=lambda each: (verdicts[each] != "helpful", -len(tallies[each].times), each)):
            if hidden_too or verdicts[names] != "unhelpful":
                yield describe(names, tallies[names], verdicts[names])

    def insights(self, length: int = USUAL_LENGTH, *, hidden_too: bool = False) -> list[Insight]:
        """List the helpful first, then where the time goes, then the rest, each by impact."""
        tables = self._store.tables
        found = [
            *warnings(self._store),
            *associations(self.sessions, self._tally(length, MIN_FREQUENCY)),
            *time_spent(self.sessions, tables, rank_lessons(tables, self._root)),
            *map(copy, self._consolidated),
        ]
        for insight in found:
            of_its_pattern = self._verdicts.get(insight.evidence.get("pattern", ""), "neutral")
            insight.feedback = self._verdicts.get(insight.id, of_its_pattern)
            if insight.feedback == "helpful":
                insight.impact = min(insight.impact + _HELPFUL_BONUS, 100)
        listed = (insight for insight in found if hidden_too or insight.feedback != "unhelpful")
        return sorted(listed, key=lambda i: (i.feedback != "helpful", i.type != "optimization", -i.impact, i.id))

    def full_id(self, prefix: str) -> str:
        """Return the id of the one lesson, pattern, insight or subject of feedback that `prefix` names or starts."""
        tables = self._store.tables
        if prefix in self._verdicts or error_record(tables, prefix) or lessons_of_family(tables, prefix):
            return prefix
        ids = set(lesson_ids(tables, prefix))
        for length in _LENGTHS:
            if prefix.startswith("i") and prefix not in ids:
                ids |= {found.id for found in self.insights(length)}
        # Patterns that are too rare to be listed by default make no listed one ambiguous.
        for fewest in (MIN_FREQUENCY, 1):
            if prefix.startswith("p") and not any(known.startswith(prefix) for known in ids):
                ids |= {pattern_id(names) for length in _LENGTHS for names in self._tally(length, fewest)}
        if whole := completed(prefix, [*self._verdicts, *ids], "id"):
            return whole
        raise EkglogError(f"nothing has the id {prefix!r:.60}; `ekglog lessons`, `patterns` and `insights` list them")
