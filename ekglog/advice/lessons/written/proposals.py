"""Keeps the lessons that agents propose. They stay out of git, and reach no agent until a person accepts them."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypedDict

from msgspec import Struct

from ekglog.advice.lessons.evidence import by_prefix
from ekglog.advice.lessons.written.changes import LessonChange, add_lesson, new_lesson
from ekglog.advice.lessons.written.entries import MOST_TEXT_CHARS
from ekglog.advice.lessons.written.loading import load_written
from ekglog.core.documents import read_lasting, write_record
from ekglog.core.errors import EkglogError
from ekglog.core.files import trying_to
from ekglog.core.layout import Layout
from ekglog.core.system import locked_folder
from ekglog.core.text import one_line, plain_line, safe_name
from ekglog.core.times import format_time
from ekglog.state.log.spare import safeguarding

_MOST_WAITING = 50


@dataclass(kw_only=True)
class Proposal:
    """A lesson that waits for a person. `agent` is the name that its author gave, or ""."""

    id: str
    text: str
    when: str
    agent: str
    time: str
    on_error: str = ""
    # The case of the review that it answers.
    case: str = ""


class Answered(TypedDict):
    """How a case of the review stood when it was answered: its sessions, and when it had last come."""

    sessions: int
    until: float


class _Kept(Struct, forbid_unknown_fields=True):
    proposals: list[Proposal] = []
    # The cases that each proposal has answered, by their ids. They stay when it is accepted or rejected.
    answers: dict[str, dict[str, Answered]] = {}


def waiting_proposals(layout: Layout) -> list[Proposal]:
    """Return the proposals, oldest first."""
    return _read(layout).proposals


def answered_cases(layout: Layout) -> dict[str, Answered]:
    return {case: answer for cases in _read(layout).answers.values() for case, answer in cases.items()}


def _read(layout: Layout) -> _Kept:
    with trying_to("read the proposed lessons"):
        kept = read_lasting(layout.proposals, _Kept, "correct it, or delete it to reject them all")
    for fields in map(vars, kept.proposals):
        fields.update({key: one_line(text, MOST_TEXT_CHARS) for key, text in fields.items()})
    return kept


def propose_lesson(
    layout: Layout,
    text: str,
    when: str | None = None,
    agent: str | None = None,
    on_error: str | None = None,
    case: str | None = None,
    answers: Mapping[str, Answered] = {},
) -> Proposal:
    """Keep a lesson for a person to decide on. It replaces its author's waiting one with the same text and case."""
    lesson = new_lesson(text, when, on_error=on_error)
    if lesson.text != plain_line(text, MOST_TEXT_CHARS):
        raise EkglogError("the text seems to hold a secret, and lessons are meant to be committed; leave it out")
    if any(map(lesson.says_same_as, load_written(layout.root).lessons)):
        raise EkglogError("that lesson has been written down already; there is no need to propose it")
    new = Proposal(
        id=lesson.id,
        text=lesson.text,
        when=lesson.when,
        on_error=lesson.on_error,
        case=case or "",
        agent=safe_name(agent or ""),
        time=format_time(int(time.time())),
    )
    with _changing(layout) as kept:
        for old in list(kept.proposals):
            if old.id != new.id and (old.text, old.case, old.agent) == (new.text, new.case, new.agent):
                kept.proposals.remove(old)
                kept.answers.pop(old.id, None)
        if all(known.id != new.id for known in kept.proposals):
            if len(kept.proposals) >= _MOST_WAITING:
                raise EkglogError(f"{_MOST_WAITING} proposals are waiting; a person must accept or reject some first")
            kept.proposals.append(new)
        if answers:
            kept.answers[new.id] = {**kept.answers.pop(new.id, {}), **answers}
    return new


def accept_proposal(layout: Layout, id: str) -> LessonChange:
    """Move a proposal into the file of written lessons."""
    with _changing(layout) as kept:
        proposal = _take(kept.proposals, id)
        return add_lesson(layout.root, proposal.text, proposal.when, on_error=proposal.on_error or None)


def reject_proposal(layout: Layout, id: str) -> Proposal:
    with _changing(layout) as kept:
        return _take(kept.proposals, id)


def _take(waiting: list[Proposal], prefix: str) -> Proposal:
    ids = [proposal.id for proposal in waiting]
    return waiting.pop(ids.index(by_prefix(prefix, ids, "proposal's id", "`ekglog lessons proposals` lists them")))


@contextmanager
def _changing(layout: Layout) -> Iterator[_Kept]:
    if not layout.exists():
        raise EkglogError(f"no workspace at {layout.root}; run `ekglog init` or pass --workspace")
    with trying_to("keep the proposed lessons"), safeguarding(layout):
        os.makedirs(layout.derived, exist_ok=True)
        with locked_folder(layout.derived):
            yield (kept := _read(layout))
            write_record(layout.proposals, kept, layout.file_mode())
