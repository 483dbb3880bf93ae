"""Lists the lessons that stand, by how much they are expected to save.

A lesson's age is the number of later sessions, by event time. Sessions that were told of it or used its fix never
make it fade, since they show that it is being obeyed and not that it has stopped mattering.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from ekglog.advice.lessons.checkout import contradicts_fix, contradicts_subject
from ekglog.advice.lessons.fixes import fix_text, offered_fixes
from ekglog.advice.lessons.rows import LESSONS, FixRow, LessonRow
from ekglog.advice.lessons.subjects import PROBLEMS, Subject, blame
from ekglog.advice.lessons.tracker import is_lesson, new_row
from ekglog.advice.lessons.wording import lesson_statement, own_words, worded, written_line
from ekglog.advice.lessons.written import WrittenLesson, load_written
from ekglog.core.text import one_line
from ekglog.parse.calls.paths import with_parents
from ekglog.state.store.table import Tables
from ekglog.state.trackers import sessions
from ekglog.state.trackers.feedback import latest_verdict

_MOST_LISTED = 400
# A session's weight halves with every sixty that follow it.
_FADING = 0.5 ** (1 / 60)
# A session that obeyed a lesson might not have needed it, so in the order, though not in fading, it counts for this.
_EXCUSED_SHARE = 0.5
_FADED_AFTER = 120
_MOST_SESSIONS = 2000
# Costs are in calls. A minute counts as one, and a known fix makes a lesson that much more use.
_DEAREST = 6.0
_FIX_FACTOR = 1.25
_SHARED_ORDER = {problem: place for place, problem in enumerate(PROBLEMS)}


class Ranked(NamedTuple):
    id: str
    row: LessonRow
    # The best fix that an agent may be told of.
    fix: FixRow | None
    # The chance that the next session makes the mistake, and that times what the mistake costs.
    chance: float
    saving: float
    verdict: str
    # `current`, or why it is left out: `ended`, `contradicted`, `faded`, `hidden`, or `held` for want of a safe fix.
    state: str
    # Its entry in the file of written lessons, if it has one that holds.
    entry: WrittenLesson | None = None
    # All the fixes that an agent may be told of.
    offered: Sequence[FixRow] = ()

    @property
    def is_written(self) -> bool:
        """Tell whether it comes from the file alone. Its row then has no evidence, and the problem `written`."""
        return self.row["subject"]["problem"] == "written"


def rank_lessons(
    tables: Tables, checkout: str, *, agent: str | None = None, every: bool = False, root: str | None = None
) -> list[Ranked]:
    """Return the current lessons, or with `every` all that have been one. `agent` leaves out other clients' own.

    Written lessons come first. They are those of the workspace at `root`, which by default is the checkout.
    """
    rows = tables[LESSONS].newest(_MOST_LISTED, shortlisted=True)
    times = sessions.latest_times(tables, _MOST_SESSIONS) if rows else []
    entries = entries_of(root or checkout)
    learned = {key: rank(key, row, tables, checkout, times, entries) for key, row in rows if applies_to(row, agent)}
    written = [each for each in written_lessons(root or checkout, checkout, agent) if each.id not in learned]
    ranked = [*written, *sorted(learned.values(), key=_order)]
    return ranked if every else without_covered(ranked)


def without_covered(ranked: list[Ranked]) -> list[Ranked]:
    """Return the lessons that stand, without those that a wider one covers."""
    current = [each for each in ranked if each.state == "current"]
    return [each for each in ranked if each.state in ("current", "held") and not _is_covered(each, current)]


def written_lessons(root: str, checkout: str, agent: str | None) -> list[Ranked]:
    """Return the file's lessons: first those that people wrote, and then the shared ones, by their kind."""
    found = []
    for entry in sorted(entries_of(root).values(), key=lambda entry: _SHARED_ORDER.get(entry.problem, -1)):
        if not entry.only_if_learned and entry.applies_to(agent):
            row = new_row(blame("written", one_line(entry.subject or entry.when), ""), 0)
            state = "contradicted" if _is_untrue(entry, checkout) else "current"
            found.append(Ranked(entry.id, worded(row, written_line(entry)), None, 0, 0, "neutral", state, entry))
    return found


def entries_of(root: str) -> dict[str, WrittenLesson]:
    return {entry.id: entry for entry in load_written(root).lessons} if root else {}


def shared_subject(entry: WrittenLesson) -> Subject:
    return Subject(problem=entry.problem, name=entry.subject, owner=entry.owner, word=entry.word, value="")


def _is_untrue(entry: WrittenLesson, checkout: str) -> bool:
    """Tell whether the checkout shows that a shared lesson, or the file that it points to, is a thing of the past."""
    subject = shared_subject(entry)
    if not entry.subject or "\0" in entry.instead:
        return False
    return contradicts_subject(subject, checkout) or (
        bool(entry.instead) and contradicts_fix(subject, entry.instead, checkout)
    )


def applies_to(row: LessonRow, agent: str | None) -> bool:
    is_per_client = PROBLEMS[row["subject"]["problem"]].per_client
    return not (agent and is_per_client and row["agents"]) or agent in row["agents"]


def rank(
    key: str,
    row: LessonRow,
    tables: Tables,
    checkout: str,
    times: list[float],
    entries: dict[str, WrittenLesson] | None = None,
) -> Ranked:
    """Judge one lesson. `times` are those of the latest sessions, oldest first.

    `entries` are the written lessons, by default the checkout's. The one with this id gives the lesson its words.
    """
    entry = (entries_of(checkout) if entries is None else entries).get(key)
    if entry and _is_untrue(entry, checkout):
        entry = None
    is_shared = entry is not None and not entry.only_if_learned
    later = [len(times) - bisect_right(times, each["at"]) for each in row["occurrences"]]
    excused = [row["excused"] - each["excused"] for each in row["occurrences"]]
    ages = [max(age - (1 - _EXCUSED_SHARE) * count, 0) for age, count in zip(later, excused, strict=True)]
    # One more session than there have been, so that a few prove little.
    every_time = (1 - _FADING ** (len(times) + 1)) / (1 - _FADING)
    chance = min(sum(_FADING**age for age in ages) / every_time, 1.0)
    offered = offered_fixes(row, checkout)
    fix = next((fix for fix in offered if not contradicts_fix(row["subject"], fix_text(fix), checkout)), None)
    cost = 2 + (row["count"] + row["recovery_calls"] + row["seconds"] / 60) / row["sessions"]
    verdict = latest_verdict([key, *row["families"]], tables)
    if verdict == "unhelpful":
        state = "hidden"
    elif not is_lesson(row):
        state = "ended"
    elif contradicts_subject(row["subject"], checkout):
        state = "contradicted"
    elif later[-1] - excused[-1] > _FADED_AFTER and verdict != "helpful" and not is_shared:
        state = "faded"
    else:
        state = "held" if not (fix or entry) and (row["needs_fix"] or row["streak"] < 2) else "current"
    if entry and written_line(entry) != lesson_statement(row, fix):
        row = worded(row, written_line(entry))
    saving = chance * min(cost, _DEAREST) * (_FIX_FACTOR if fix else 1)
    return Ranked(key, row, fix, chance, saving, verdict, state, entry, offered)


def problem_of(lesson: Ranked) -> str:
    """Return the lesson's problem, which for a shared one is the problem that it had where it was learned."""
    return lesson.entry.problem if lesson.entry and lesson.is_written else lesson.row["subject"]["problem"]


def _is_covered(lesson: Ranked, current: list[Ranked]) -> bool:
    """Tell whether a wider lesson says it all: a missing folder above this path, or an inactive environment."""
    subject = lesson.row["subject"]
    if own_words(lesson.row):
        return False
    if subject["problem"] == "missing":
        missing = {each.row["subject"]["name"] for each in current if problem_of(each) == "missing"}
        return not missing.isdisjoint(with_parents(subject["name"])[1:])
    if subject["problem"] == "no_module":
        wider = (each for each in current if each.row["subject"]["problem"] == "inactive_venv" and each.fix)
        return any(each.fix and (not lesson.fix or lesson.fix["marks"] == each.fix["marks"]) for each in wider)
    return False


def _order(lesson: Ranked) -> tuple[bool, bool, bool, float, str]:
    is_etiquette = lesson.row["subject"]["problem"] == "etiquette"
    return is_etiquette, lesson.state != "current", lesson.verdict != "helpful", -lesson.saving, lesson.id
