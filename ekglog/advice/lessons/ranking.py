"""Lists the lessons that stand, by how much they are expected to save in the next session."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from ekglog.advice.lessons.checkout import contradicts_fix, contradicts_subject
from ekglog.advice.lessons.contrast.definitions import declares_package
from ekglog.advice.lessons.contrast.steps import is_harmless_step
from ekglog.advice.lessons.fixes import proven_fixes
from ekglog.advice.lessons.grouping import Group, grouped
from ekglog.advice.lessons.problems import REFUSALS, Cause, Problem
from ekglog.advice.lessons.rows import LESSONS, Change, FixRow, LessonRow
from ekglog.advice.lessons.wording import rule_name, statement, written_line
from ekglog.advice.lessons.worth import is_documented, is_minor, needs_no_fix
from ekglog.advice.lessons.written import WrittenLesson, load_written
from ekglog.core.text import count, one_line, quoted
from ekglog.parse.calls import programs
from ekglog.parse.calls.paths import with_parents
from ekglog.parse.calls.remedies import is_bookkeeping
from ekglog.state.store.table import Tables
from ekglog.state.trackers import sessions
from ekglog.state.trackers.feedback import latest_verdict

_MOST_LISTED = 600
_MOST_SESSIONS = 2000
# A session's weight halves with every sixty that follow it.
_FADING = 0.5 ** (1 / 60)
_CHANCES_TO_FADE = 60
# Costs are in calls, and this many seconds count as one.
_SECONDS_A_CALL = 20
_DEAREST = 12.0
# A known fix spares the recovery too. Naming a lint rule seldom keeps new code from tripping it.
_FIX_FACTOR, _LINT_FACTOR = 1.5, 0.25


class State(StrEnum):
    """Says whether agents are told of a lesson, and if not, why."""

    CURRENT = auto()
    # It is of no use without a fix that is not known to be harmless.
    HELD = auto()
    ENDED = auto()
    CONTRADICTED = auto()
    FADED = auto()
    HIDDEN = auto()
    MINOR = auto()
    DOCUMENTED = auto()


@dataclass(kw_only=True)
class Ranked(Group):
    """A lesson as it stands now."""

    state: State = State.CURRENT
    # The fixes that an agent may be told of, best first.
    offered: Sequence[FixRow] = ()
    # The chance that the next session makes the mistake, and that times what the mistake costs.
    chance: float = 0.0
    saving: float = 0.0
    verdict: str = "neutral"
    # Its entry in the file of written lessons, and the words that a person has given it there.
    entry: WrittenLesson | None = None
    words: str = ""

    @property
    def fix(self) -> FixRow | None:
        return self.offered[0] if self.offered else None

    @property
    def found_path(self) -> str:
        """Return the path that was found in place of a missing one, or an empty text."""
        return self.fix.text if self.fix and self.fix.edit.change == Change.PATH else ""

    @property
    def cause(self) -> Cause:
        return self.row.cause

    @property
    def problem(self) -> Problem:
        return self.row.cause.problem

    @property
    def is_plain_rule(self) -> bool:
        """Tell whether it is a lint rule to which no person has given other words."""
        return self.problem == Problem.LINT_RULE and not self.words

    @property
    def is_written(self) -> bool:
        """Tell whether it comes from the file alone, and so has no evidence here."""
        return self.problem == Problem.WRITTEN

    @property
    def statement(self) -> str:
        """Return its message without the count, which stays the same as sessions pass."""
        return self.words or statement(self.row, self.fix, list(self.members.values()))

    def message(self, note: str = "") -> str:
        """Return what an agent is told. `note` is added to the count of sessions."""
        return self.words or f"{self.statement[:-1]} ({count(self.row.sessions, 'session')}{note})."

    @property
    def ids(self) -> list[str]:
        """Return every id by which it has been known."""
        return [self.id, *self.members, *(each for row in self.members.values() for each in row.former_ids)]

    @property
    def clients(self) -> list[str]:
        """Return the clients whose own tools or rules it is about, or nothing if it holds for any client."""
        is_of_tool = not self.row.commands and self.problem.kind not in ("path", "lint") and self.row.tool
        is_own = is_of_tool or self.problem in (*REFUSALS, Problem.TOO_BIG, Problem.BAD_URL, Problem.MOVED_SHELL)
        return self.row.agents if is_own and self.problem != Problem.GIT_HOOK else []


def rank_lessons(
    tables: Tables, checkout: str, *, agent: str | None = None, every: bool = False, root: str | None = None
) -> list[Ranked]:
    """Return the lessons that stand, or with `every` all that have been one. `agent` leaves out other clients' own.

    Written lessons come first. They are those of the workspace at `root`, which by default is the checkout.
    """
    groups = grouped(dict(tables[LESSONS].newest(_MOST_LISTED, shortlisted=True)))
    times = sessions.latest_times(tables, _MOST_SESSIONS) if groups else []
    entries = entries_of(root or checkout)
    judged = (rank(group, tables, checkout, entries, times) for group in groups)
    learned = [each for each in judged if each and (not agent or not each.clients or agent in each.clients)]
    taken = {key for each in learned for key in each.ids}
    written = [each for each in written_lessons(root or checkout, checkout, agent) if each.id not in taken]
    _leave_to_written(learned, written)
    ranked = written + sorted(learned, key=_order)
    return ranked if every else standing(ranked)


def _leave_to_written(learned: list[Ranked], written: list[Ranked]) -> None:
    """Mark as documented each lesson that a written one tells already, as the shared line of lint rules may."""
    told = {each.words: each.entry for each in written if each.entry and each.state == State.CURRENT}
    said = {words for words, entry in told.items() if not entry.on_error}
    rules = " ".join(words for words in said if told[words].problem == Problem.LINT_RULE)
    for lesson in (each for each in learned if said and each.state == State.CURRENT):
        if lesson.statement in said or (lesson.is_plain_rule and quoted(rule_name(lesson.cause.name), 60) in rules):
            lesson.state = State.DOCUMENTED


def standing(ranked: list[Ranked]) -> list[Ranked]:
    """Return the lessons that stand, without the paths below a folder that is missing too."""
    kept = [each for each in ranked if each.state in (State.CURRENT, State.HELD)]
    causes = (each.entry.cause if each.is_written and each.entry else each.cause for each in kept)
    missing = {cause.name for cause in causes if cause.problem == Problem.MISSING}
    return [
        each
        for each in kept
        if each.words or each.problem != Problem.MISSING or missing.isdisjoint(with_parents(each.cause.name)[1:])
    ]


def rank(
    group: Group, tables: Tables, checkout: str, entries: dict[str, WrittenLesson], times: Sequence[float] = ()
) -> Ranked | None:
    """Judge a group, or return None if it is no lesson. `times` are those of the latest sessions, oldest first."""
    row, proven = group.row, proven_fixes(group.row)
    if not proven and not needs_no_fix(row, len(group.members)):
        return None
    lesson = Ranked(group.id, row, group.members, group.has_ended)
    lesson.offered = [fix for fix in proven if _may_offer(fix, row.cause, checkout)]
    lesson.verdict = latest_verdict(lesson.ids, tables)
    own = (entries[key] for key in lesson.ids if key in entries)
    lesson.entry = next((entry for entry in own if not _is_untrue(entry, checkout)), None)
    if lesson.entry and written_line(lesson.entry) != lesson.statement:
        lesson.words = written_line(lesson.entry)
    ages = [len(times) - bisect_right(times, each.at) for each in row.occurrences]
    # The sessions that were told of it could not have been expected to make the mistake.
    weight = sum(_FADING ** max(age - row.told / 2, 0) for age in ages)
    # One more session than there have been, so that a few prove little.
    lesson.chance = min(weight * (1 - _FADING) / (1 - _FADING ** (len(times) + 1)), 1.0)
    cost = 1 + (row.count + row.recovery_calls + row.seconds / _SECONDS_A_CALL) / row.sessions
    factor = _LINT_FACTOR if lesson.problem == Problem.LINT_RULE else _FIX_FACTOR if lesson.fix else 1
    lesson.saving = lesson.chance * min(cost, _DEAREST) * factor
    lesson.state = _state(lesson, checkout, max(ages) - min(ages))
    return lesson


def _state(lesson: Ranked, checkout: str, span: int) -> State:
    row, is_wanted = lesson.row, lesson.verdict == "helpful" or lesson.entry is not None
    if lesson.verdict == "unhelpful":
        return State.HIDDEN
    if lesson.has_ended:
        return State.ENDED
    if contradicts_subject(row.cause, checkout) and len(lesson.members) == 1:
        return State.CONTRADICTED
    is_shared = lesson.entry is not None and not lesson.entry.only_if_learned
    if row.chances > _CHANCES_TO_FADE and lesson.verdict != "helpful" and not is_shared:
        return State.FADED
    if not lesson.fix and not lesson.entry and not needs_no_fix(row, len(lesson.members)):
        return State.HELD
    if not is_wanted and is_minor(row, lesson.fix, span):
        return State.MINOR
    return State.DOCUMENTED if not is_wanted and is_documented(row, lesson.fix, checkout) else State.CURRENT


def _may_offer(fix: FixRow, cause: Cause, checkout: str) -> bool:
    if fix.edit.change == Change.PATH:
        return not contradicts_fix(cause, fix.text, checkout)
    if fix.approved or not fix.harmless:
        return fix.approved
    if re.match(r"(?:npx|bunx|uvx) ", fix.text) and not fix.edit.program:
        # These fetch a package of that name if the project has none.
        name = cause.name if fix.edit.change == Change.PREFIX else fix.edit.new
        if name.split()[0] not in programs.KNOWN and not declares_package(name.split()[0], checkout):
            return False
    is_command = fix.is_first and not is_bookkeeping(fix.edit.new)
    return not is_command or all(is_harmless_step(text, checkout) for text in fix.texts)


def written_lessons(root: str, checkout: str, agent: str | None) -> list[Ranked]:
    """Return the file's lessons: first those that people wrote, and then the shared ones."""
    found, entries = [], entries_of(root).values()
    for entry in sorted(entries, key=lambda entry: (bool(entry.problem), entry.problem == Problem.LINT_RULE)):
        if not entry.only_if_learned and entry.applies_to(agent):
            row = LessonRow(0, Cause(Problem.WRITTEN, one_line(entry.subject or entry.when)))
            state = State.CONTRADICTED if _is_untrue(entry, checkout) else State.CURRENT
            found.append(Ranked(entry.id, row, {}, False, state=state, entry=entry, words=written_line(entry)))
    return found


def entries_of(root: str) -> dict[str, WrittenLesson]:
    return {entry.id: entry for entry in load_written(root).lessons} if root else {}


def _is_untrue(entry: WrittenLesson, checkout: str) -> bool:
    """Tell whether the checkout shows that a shared lesson, or the file that it points to, is a thing of the past."""
    if not entry.subject or "\0" in entry.instead:
        return False
    return contradicts_subject(entry.cause, checkout) or contradicts_fix(entry.cause, entry.instead, checkout)


def _order(lesson: Ranked) -> tuple[bool, bool, bool, float, str]:
    is_etiquette = lesson.problem == Problem.ETIQUETTE
    return is_etiquette, lesson.state != State.CURRENT, lesson.verdict != "helpful", -lesson.saving, lesson.id
