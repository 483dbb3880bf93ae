"""Keeps the lessons that agents propose. They stay out of git, and reach no agent until a person accepts them."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import orjson

from ekglog.advice.lessons.evidence import by_prefix
from ekglog.advice.lessons.written.changes import LessonChange, add_lesson, new_lesson
from ekglog.advice.lessons.written.entries import MOST_TEXT_CHARS
from ekglog.advice.lessons.written.loading import load_written
from ekglog.core.errors import EkglogError, UnusableFile
from ekglog.core.files import read_text, replace_file
from ekglog.core.layout import Layout
from ekglog.core.system import locked_folder
from ekglog.core.text import one_line, safe_name
from ekglog.core.times import format_time
from ekglog.state.log.spare import restore, safeguard

_MOST_WAITING = 50


@dataclass(kw_only=True)
class Proposal:
    """A lesson that waits for a person. `agent` is the name that its author gave, or ""."""

    id: str
    text: str
    when: str
    agent: str
    time: str


def waiting_proposals(layout: Layout) -> list[Proposal]:
    """Return the proposals, oldest first."""
    try:
        kept = orjson.loads(read_text(layout.proposals) or '{"proposals": []}')["proposals"]
        return [Proposal(**{key: one_line(each[key], MOST_TEXT_CHARS) for key in each}) for each in kept]
    except OSError as error:
        raise UnusableFile("read the proposed lessons", error) from None
    except (ValueError, TypeError, LookupError, AttributeError):
        raise EkglogError(f"{layout.proposals} is damaged; correct it, or delete it to reject them all") from None


def propose_lesson(layout: Layout, text: str, when: str | None = None, agent: str | None = None) -> Proposal:
    """Keep a lesson for a person to accept or reject. Proposing it twice keeps it once."""
    lesson = new_lesson(text, when)
    if any((known.text, known.when) == (lesson.text, lesson.when) for known in load_written(layout.root).lessons):
        raise EkglogError("that lesson has been written down already; there is no need to propose it")
    now = format_time(int(time.time()))
    proposal = Proposal(id=lesson.id, text=lesson.text, when=lesson.when, agent=safe_name(agent or ""), time=now)
    with _changing(layout) as waiting:
        if all(known.id != proposal.id for known in waiting):
            if len(waiting) >= _MOST_WAITING:
                raise EkglogError(f"{_MOST_WAITING} proposals are waiting; a person must accept or reject some first")
            waiting.append(proposal)
    return proposal


def accept_proposal(layout: Layout, id: str) -> LessonChange:
    """Move a proposal into the file of written lessons."""
    with _changing(layout) as waiting:
        proposal = _take(waiting, id)
        return add_lesson(layout.root, proposal.text, proposal.when)


def reject_proposal(layout: Layout, id: str) -> Proposal:
    with _changing(layout) as waiting:
        return _take(waiting, id)


def _take(waiting: list[Proposal], prefix: str) -> Proposal:
    ids = [proposal.id for proposal in waiting]
    return waiting.pop(ids.index(by_prefix(prefix, ids, "proposal's id", "`ekglog lessons proposals` lists them")))


@contextmanager
def _changing(layout: Layout) -> Iterator[list[Proposal]]:
    if not layout.exists():
        raise EkglogError(f"no workspace at {layout.root}; run `ekglog init` or pass --workspace")
    try:
        restore(layout)
        os.makedirs(layout.derived, exist_ok=True)
        with locked_folder(layout.derived):
            waiting = waiting_proposals(layout)
            yield waiting
            replace_file(layout.proposals, orjson.dumps({"proposals": waiting}), layout.file_mode())
        safeguard(layout)
    except OSError as error:
        raise UnusableFile("keep the proposed lessons", error) from None
