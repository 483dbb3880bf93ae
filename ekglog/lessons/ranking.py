"""Lists the lessons that stand, by how much they are expected to save.

A lesson's age is the number of later sessions, by event time. Sessions that were told of it or used its fix never
make it fade, since they show that it is being obeyed and not that it has stopped mattering.
"""

from bisect import bisect_right
from typing import NamedTuple

from ekglog.calls.paths import with_parents
from ekglog.lessons.checkout import contradicts_fix, contradicts_subject
from ekglog.lessons.fixes import fix_text, offered_fixes
from ekglog.lessons.rows import LESSONS, FixRow, LessonRow
from ekglog.lessons.subjects import PROBLEMS
from ekglog.lessons.tracker import is_lesson
from ekglog.store.table import Tables
from ekglog.trackers import sessions
from ekglog.trackers.feedback import latest_verdict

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


def rank_lessons(tables: Tables, checkout: str, *, agent: str | None = None, every: bool = False) -> list[Ranked]:
    """Return the current lessons, or with `every` all that have been one. `agent` leaves out other clients' own."""
    rows = tables[LESSONS].newest(_MOST_LISTED, shortlisted=True)
    times = sessions.latest_times(tables, _MOST_SESSIONS) if rows else []
    ranked = [rank(key, row, tables, checkout, times) for key, row in rows if applies_to(row, agent)]
    current = [each for each in ranked if each.state == "current"]
    kept = (
        ranked
        if every
        else [each for each in ranked if each.state in ("current", "held") and not _is_covered(each, current)]
    )
    return sorted(kept, key=_order)


def applies_to(row: LessonRow, agent: str | None) -> bool:
    is_per_client = PROBLEMS[row["subject"]["problem"]].per_client
    return not (agent and is_per_client and row["agents"]) or agent in row["agents"]


def rank(key: str, row: LessonRow, tables: Tables, checkout: str, times: list[float]) -> Ranked:
    """Judge one lesson. `times` are those of the latest sessions, oldest first."""
    later = [len(times) - bisect_right(times, each["at"]) for each in row["occurrences"]]
    excused = [row["excused"] - each["excused"] for each in row["occurrences"]]
    ages = [max(age - (1 - _EXCUSED_SHARE) * count, 0) for age, count in zip(later, excused, strict=True)]
    # One more session than there have been, so that a few prove little.
    every_time = (1 - _FADING ** (len(times) + 1)) / (1 - _FADING)
    chance = min(sum(_FADING**age for age in ages) / every_time, 1.0)
    fix = next(
        (fix for fix in offered_fixes(row) if not contradicts_fix(row["subject"], fix_text(fix), checkout)), None
    )
    cost = 2 + (row["count"] + row["recovery_calls"] + row["seconds"] / 60) / row["sessions"]
    verdict = latest_verdict([key, *row["families"]], tables)
    if verdict == "unhelpful":
        state = "hidden"
    elif not is_lesson(row):
        state = "ended"
    elif contradicts_subject(row["subject"], checkout):
        state = "contradicted"
    elif later[-1] - excused[-1] > _FADED_AFTER and verdict != "helpful":
        state = "faded"
    else:
        state = "held" if fix is None and (row["needs_fix"] or row["streak"] < 2) else "current"
    return Ranked(key, row, fix, chance, chance * min(cost, _DEAREST) * (_FIX_FACTOR if fix else 1), verdict, state)


def _is_covered(lesson: Ranked, current: list[Ranked]) -> bool:
    """Tell whether a wider lesson says it all: a missing folder above this path, or an inactive environment."""
    subject = lesson.row["subject"]
    if subject["problem"] == "missing":
        missing = {each.row["subject"]["name"] for each in current if each.row["subject"]["problem"] == "missing"}
        return not missing.isdisjoint(with_parents(subject["name"])[1:])
    if subject["problem"] == "no_module":
        wider = (each for each in current if each.row["subject"]["problem"] == "inactive_venv" and each.fix)
        return any(each.fix and (not lesson.fix or lesson.fix["marks"] == each.fix["marks"]) for each in wider)
    return False


def _order(lesson: Ranked) -> tuple[bool, bool, bool, float, str]:
    is_etiquette = lesson.row["subject"]["problem"] == "etiquette"
    return is_etiquette, lesson.state != "current", lesson.verdict != "helpful", -lesson.saving, lesson.id
