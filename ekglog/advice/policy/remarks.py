"""Words what is worth saying to an agent about a prompt or a call."""

from collections.abc import Collection
from typing import NamedTuple

from ekglog.advice.checks.wording import unheard
from ekglog.advice.lessons.brief import is_worth_telling
from ekglog.advice.lessons.ranking import State, rank_lessons
from ekglog.advice.lessons.written import load_written
from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.chain_lessons import lessons_of
from ekglog.advice.policy.reasons import ESCALATED_BACKOFF
from ekglog.advice.review.history import is_failure
from ekglog.advice.review.triggers import is_triggered
from ekglog.advice.strategies.similar import similar_tasks
from ekglog.core.events import Event, as_event
from ekglog.core.redact.outgoing import without_closing_tags
from ekglog.core.text import quoted, safe_name
from ekglog.core.times import format_span
from ekglog.parse.prepare import prepare
from ekglog.state.trackers import sessions
from ekglog.state.trackers.chains.queries import chain_of_unchanged_call

_REMARK_CHARS = 590
_MOST_WRITTEN = 3
_CLOSE_MATCH = 0.5


class Remark(NamedTuple):
    # The text for the model.
    text: str
    # The fields of the `shown` event that keeps it from being said again.
    item: str
    value: str


def similar_task_reminder(
    advisor: Advisor, task: str, prompt: str, agent: str, checkout: str, known: Collection[str] = ()
) -> Remark | None:
    """Recall the past task that is most like the prompt, if it is close and met a lesson that has not been told."""
    store, task = advisor.store, safe_name(task)
    past = [found for found in similar_tasks(store, prompt, 2, strict=True) if found.task_id != task]
    if not past or past[0].score < _CLOSE_MATCH:
        return None
    met, heard = {error["id"] for error in past[0].errors}, {*sessions.lessons_shown(store.tables, task), *known}
    for lesson in rank_lessons(store.tables, checkout, agent=agent, every=True, root=advisor.layout.root):
        if not met.isdisjoint(lesson.members) and lesson.id not in heard and is_worth_telling(lesson, State.FADED):
            line = lesson.message()
            return Remark(
                f"ekglog: a similar task, {quoted(past[0].summary, 100)}, met this: {line}", lesson.id, "similar"
            )
    return None


def failure_remark(advisor: Advisor, task: str, since: float | None) -> Remark | None:
    """Give the fix, outage or escalation for a chain that was struck at or after `since`, unless it was given."""
    open_chains = advisor.open_chains(safe_name(task))
    struck = [chain for chain in open_chains if since and chain.last >= since]
    advised = [(advisor.advise_on(chain), chain) for chain in struck if advisor.may_have_news(chain)]
    for advice, chain in sorted(advised, key=lambda pair: pair[0].action != "escalate"):
        # Two files in one missing folder are two chains with one fix.
        main = lessons_of(chain, advisor.store.tables)[:1]
        alike = [each for each in open_chains if lessons_of(each, advisor.store.tables)[:1] == main]
        is_urgent = advice.action == "escalate" or advice.outages
        heard = [chain] if is_urgent else alike
        if (is_urgent or advice.fix) and all(advice.action not in each.shown for each in heard):
            return Remark(f"ekglog: {advice.message}"[:_REMARK_CHARS], chain.key, advice.action)
    return None


def written_remarks(advisor: Advisor, session: str, agent: str, recorded: list[Event]) -> list[Remark]:
    """Give the written lessons whose `on_error` one of these calls has met, unless the session has heard them."""
    root = advisor.layout.root
    if not (lessons := [each for each in load_written(root).lessons if each.on_error and each.applies_to(agent)]):
        return []
    calls = (prepare(event, advisor.at, root) for event in filter(None, map(as_event, recorded)))
    failed, heard = list(filter(is_failure, calls)), sessions.lessons_shown(advisor.store.tables, safe_name(session))
    return [
        Remark(
            f"ekglog: this repository's lesson for that error: {without_closing_tags(each.text)}", each.id, "on_error"
        )
        for each in lessons
        if each.id not in heard and any(is_triggered(each.on_error, each.when, call) for call in failed)
    ][:_MOST_WRITTEN]


def check_remarks(advisor: Advisor, task: str, session: str, since: float | None) -> list[Remark]:
    """Tell of old and flaky failures, and of a wasted rerun, in a check that ran at or after `since`."""
    if not since or not advisor.has_learned:
        return []
    news = unheard(advisor.store.tables, safe_name(task), safe_name(session), since)
    return [Remark(f"ekglog: {text}", item, "checks") for item, text in news.items()]


def repeat_refusal(advisor: Advisor, task: str, fingerprint: int) -> str | None:
    """Say why a call should not run, if it is an exact, unchanged repeat of one that has escalated."""
    task = safe_name(task)
    struck = chain_of_unchanged_call(advisor.store.tables, task, fingerprint)
    for chain in advisor.open_chains(task):
        left = chain.last + ESCALATED_BACKOFF - advisor.at
        if chain.key == struck and left > 0 and (advice := advisor.advise_on(chain)).action == "escalate":
            allowed = f"It can run again after a change, or in {format_span(left)}."
            return f"nothing has changed since it last failed. {advice.message} {allowed}"
    return None
