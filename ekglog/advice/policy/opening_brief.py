"""Words what is worth saying to an agent at the start of its session."""

from collections.abc import Collection
from typing import NamedTuple

from ekglog.advice.checks.wording import brief_lines
from ekglog.advice.lessons.brief import HEADING, LESSON_CHARS, Line, lesson_lines, written_section
from ekglog.advice.lessons.ranking import Ranked, rank_lessons, written_lessons
from ekglog.advice.policy.advisor import MOST_OUTAGES_TOLD, Advisor
from ekglog.core.entry import checkout_name
from ekglog.core.layout import checkout_root
from ekglog.core.text import safe_name
from ekglog.core.times import HOUR
from ekglog.state.trackers import handover, sessions

# A client that crashes or is killed reports no end.
_PRESUMED_ENDED = 2 * HOUR
_MOST_HANDED_OVER = 2
_ESCALATION_CHARS = 400


class BriefLessons(NamedTuple):
    # One line for each lesson, and one for all lint rules.
    lines: list[Line]
    # The lessons in the order in which the lines name them.
    lessons: list[Ranked]


class OpeningBrief(NamedTuple):
    text: str
    # These are as in `BriefLessons`, so without the outages and escalations, which soon go stale.
    lines: list[Line]
    lessons: list[Ranked]


def opening_brief(
    advisor: Advisor, checkout: str, session: str | None, *, agent: str | None, known: Collection[str] = ()
) -> OpeningBrief:
    """Return the outages, the open escalations if a `session` is named, and the lessons that are not `known`."""
    stuck = [] if session is None else [line[:_ESCALATION_CHARS] for line in _left_open(advisor, checkout, session)]
    for outage in reversed(advisor.current_outages()[:MOST_OUTAGES_TOLD]):
        if (
            not any(outage.message[:100] in line for line in stuck)
            and len(_listed([outage.message, *stuck])) <= LESSON_CHARS
        ):
            stuck.insert(0, outage.message)
    ranked = _ranked(advisor, checkout, agent)
    lines, lessons = _chosen(ranked, checkout, LESSON_CHARS - len(_listed(stuck)), known)
    if not known and (checks := check_lines(advisor, checkout, lessons)):
        stuck += checks
        lines, lessons = _chosen(ranked, checkout, LESSON_CHARS - len(_listed(stuck)), known)
    return OpeningBrief(brief_text(stuck, lines), lines, lessons)


def check_lines(advisor: Advisor, checkout: str, lessons: list[Ranked]) -> list[str]:
    """Return what the brief says of checks, beside these lessons."""
    explained = {name for lesson in lessons for row in lesson.members.values() for name in row.commands}
    return brief_lines(advisor.store.tables, checkout_name(checkout), explained) if advisor.has_learned else []


def brief_text(stuck: list[str], lines: list[Line]) -> str:
    recorded = _listed(stuck + [line.text for line in lines if not line.is_written])
    return "\n".join(filter(None, (recorded and HEADING + recorded, written_section(lines))))


def brief_lessons(advisor: Advisor, checkout: str | None = None, agent: str | None = None) -> BriefLessons:
    """Choose the lessons that agents are told, by any route. The checkout is by default the workspace's own."""
    checkout = checkout or checkout_root(advisor.layout.root) or advisor.layout.root
    return _chosen(_ranked(advisor, checkout, agent), checkout, LESSON_CHARS, ())


def _ranked(advisor: Advisor, checkout: str, agent: str | None) -> list[Ranked]:
    if advisor.has_learned:
        return rank_lessons(advisor.store.tables, checkout, agent=agent, root=advisor.layout.root)
    return written_lessons(advisor.layout.root, checkout, agent)


def _chosen(ranked: list[Ranked], checkout: str, room: int, known: Collection[str]) -> BriefLessons:
    # A hook that answers a failed call by itself has no use for the audit, which is slow to load.
    from ekglog.advice.lessons.audit import source_notes

    by_id = {lesson.id: lesson for lesson in ranked}
    lines = lesson_lines(ranked, room)
    if notes := source_notes([by_id[key] for line in lines for key in line.lesson_ids], checkout):
        lines = lesson_lines(ranked, room, notes)
    if known:
        # Lessons that did not fit the first time do not move up into the room that the known ones leave.
        unheard = [by_id[key] for line in lines for key in line.lesson_ids if key not in known]
        lines = lesson_lines(unheard, room, notes)
    return BriefLessons(lines, [by_id[key] for line in lines for key in line.lesson_ids])


def _listed(lines: list[str]) -> str:
    return "".join(f"\n- {line}" for line in lines)


def _left_open(advisor: Advisor, checkout: str, session: str) -> list[str]:
    """Describe the escalations that ended sessions left open, newest first. A compacted one hears of its own too."""
    tables = advisor.store.tables
    own = safe_name(session)
    told: dict[str, str] = {}
    # Compaction may have taken the first telling out of the model's context.
    for chain in advisor.escalations(own):
        if advisor.at - chain.last <= advisor.settings.window(chain.kind):
            told[chain.key] = f"This session was stuck. {advisor.advise_on(chain).message}"
    for task, key in handover.stuck_in(tables, checkout):
        for chain in advisor.open_chains(task):
            is_current = chain.key == key and advisor.at - chain.last <= advisor.settings.window(chain.kind)
            ended, last = sessions.last_sign_of(tables, chain.session or task)
            if is_current and chain.session != own and (ended or last < advisor.at - _PRESUMED_ENDED):
                message = advisor.advise_on(chain).message
                told.setdefault(key, f"An earlier session in this checkout ended stuck. {message}")
    return list(told.values())[:_MOST_HANDED_OVER]
