"""Leaves out what would change nothing that a careful agent does: ordinary work, trivia, and what it has been told."""

import os
import re
from functools import lru_cache

from ekglog.advice.lessons.contrast.definitions import project_file
from ekglog.advice.lessons.forms import is_named_in
from ekglog.advice.lessons.problems import DEFINITE, Problem
from ekglog.advice.lessons.rows import Change, FixRow, LessonRow
from ekglog.clients.instructions import instruction_files
from ekglog.core.files import Stamp, stamp
from ekglog.parse.calls.paths import is_inside

# Two sessions that are further apart than this have only happened to guess alike.
_CLOSE_SESSIONS = 12
# So many sessions have made the mistake that whatever the instructions say of it is not enough.
_KEEPS_HAPPENING = 5
# An agent looks for these to learn whether they are there.
_OPTIONAL_FILE = (
    r"(?i)(?:^|/)(?:[\w.-]*[.-]lock\w*(?:\.\w+)?|\.env[\w.]*|[\w.-]*\.local\.\w+|MEMORY\.md|node_modules/.*)$"
)
_OFTEN_CHANCE = (Problem.NO_MODULE, Problem.UNKNOWN_WORD, Problem.BAD_URL, Problem.MOVED_SHELL)
_ONE_OFF_ID = r"(?<![a-z\d])(?=[a-z]*\d)[a-f\d]{7,}\b|\d{4,}"


def needs_no_fix(row: LessonRow, causes: int) -> bool:
    """Tell whether the mistake is a lesson even with no fix. One that edits to the code mended was ordinary work."""
    problem = row.cause.problem
    # Little is known of a tool's own error, or of modules that each came once.
    is_vague = problem == Problem.FAILING_TOOL or (problem == Problem.NO_MODULE and causes == row.sessions)
    mended = 0 if (problem in DEFINITE and problem != Problem.NO_MODULE) or problem == Problem.ETIQUETTE else row.edited
    is_flaky = problem in (Problem.FAILING_COMMAND, Problem.FAILING_TOOL) and 2 * row.unaided >= row.sessions
    return not row.needs_fix and not is_flaky and row.sessions - mended >= (3 if is_vague else 2)


def is_minor(row: LessonRow, fix: FixRow | None, span: int) -> bool:
    """Tell whether a lesson is trivia. `span` is the number of sessions from its first occurrence to its last."""
    problem, name = row.cause.problem, row.cause.name
    is_rare = row.sessions == 2 and (span > _CLOSE_SESSIONS or row.chances > _CLOSE_SESSIONS)
    if problem == Problem.CLIENT_HOOK and not row.cause.word and row.longest_lull > 1:
        # The hook lets most such calls through, and what it objects to is not known.
        return True
    if problem == Problem.FAILING_COMMAND and row.sessions == 2 and not fix:
        return span + row.chances > _CLOSE_SESSIONS // 4
    if problem == Problem.FOLDER or (problem in DEFINITE and not fix and re.search(_ONE_OFF_ID, name)):
        return True
    if problem in (Problem.MISSING, Problem.TOO_BIG):
        is_guess = not is_inside(name) or re.search(_OPTIONAL_FILE, name) or is_rare
        return bool(is_guess) and not (fix and problem == Problem.MISSING and is_inside(name))
    return is_rare and not fix and problem in _OFTEN_CHANCE


def is_documented(row: LessonRow, fix: FixRow | None, checkout: str) -> bool:
    """Tell whether the instruction files give the fix already, and agents have not gone on to make the mistake."""
    if not fix or row.sessions >= _KEEPS_HAPPENING or row.repeated:
        return False
    edit = fix.edit
    words = (edit.new or edit.old).removeprefix("source ").removesuffix(" &&")
    # A command in a list of commands does not say that another needs it first.
    also = r"(?i)first|before|after|prerequisite" if fix.is_first else re.escape(edit.program)
    if edit.change == Change.DROP:
        also = r"(?i)\b(?:not|never|no|without|avoid)\b|n't"
    elif edit.change == Change.PATH:
        also = re.escape(edit.old)
    elif edit.change == Change.REPLACE and not edit.program:
        # The right program may be named for some other job.
        also = "|".join(map(re.escape, (edit.old, fix.text.removesuffix(" …"))))
    for name in instruction_files():
        known = stamp(path) if os.path.isfile(path := os.path.join(checkout, name)) else None
        lines = _lines(checkout, name, known) if known and known.mtime_ns / 1e9 > row.last else []
        if any(is_named_in(line, words) and re.search(also, line) for line in lines):
            return True
    return False


@lru_cache(maxsize=32)
def _lines(checkout: str, name: str, _: Stamp) -> list[str]:
    return project_file(checkout, name).splitlines()
