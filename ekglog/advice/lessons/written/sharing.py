"""Copies learned lessons to where a team's agents find them: the file of written lessons, or a Markdown file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from ekglog.advice.lessons.brief import is_worth_telling, lint_rules_line
from ekglog.advice.lessons.evidence import by_prefix
from ekglog.advice.lessons.fixes import proven_fixes
from ekglog.advice.lessons.problems import PATH_PROBLEMS, WORD_PROBLEMS, lesson_id
from ekglog.advice.lessons.ranking import Ranked, State, standing
from ekglog.advice.lessons.written.block import MarkdownFile, block_line, block_text
from ekglog.advice.lessons.written.editing import LessonsFile, changing, render
from ekglog.advice.lessons.written.entries import FILE_NAME, MOST_TEXT_CHARS, WrittenLesson
from ekglog.advice.lessons.written.loading import load_written
from ekglog.advice.lessons.written.portable import local_cause, private_part
from ekglog.core.errors import EkglogError
from ekglog.core.files import read_text, replace_file, rewrite, trying_to
from ekglog.core.layout import Layout
from ekglog.core.system import is_same_path
from ekglog.core.text import digest, one_line

# Unless they are named, only about as many are shared as a brief has room for.
_MOST_UNNAMED = 12
_STATES = {
    "held": "its fix is held back, as it is not known to be harmless",
    "ended": "the call has succeeded since",
    "contradicted": "the checkout shows otherwise",
    "faded": "it has not come for many sessions",
    "hidden": "it is marked unhelpful",
}


@dataclass(kw_only=True)
class SharedLesson:
    id: str
    text: str
    # The file did not have it before.
    is_new: bool


@dataclass(kw_only=True)
class LeftOut:
    id: str
    subject: str
    reason: str


@dataclass(kw_only=True)
class Shared:
    """What `share` wrote to `file`, or in a dry run would write."""

    file: str
    changed: bool = False
    dry_run: bool
    # The new entries, or the whole block.
    text: str = ""
    lessons: list[SharedLesson] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    # The lines that this workspace had put into the block, and that no longer stand.
    dropped: list[str] = field(default_factory=list)


def share_lessons(
    layout: Layout, lessons: list[Ranked], ids: Sequence[str] = (), to: str | None = None, *, dry_run: bool = False
) -> Shared:
    """Share the lessons whose ids start with `ids`, or else the best. `lessons` are all, as `rank_lessons` has them."""
    known, path = [lesson.id for lesson in lessons], os.path.join(layout.root, FILE_NAME)
    named = {by_prefix(each, known, "lesson's id", "`ekglog lessons --all` lists them") for each in ids}
    result = Shared(file=path if to is None else os.path.abspath(os.path.expanduser(to)), dry_run=dry_run)
    is_block = not is_same_path(result.file, path)
    if named:
        asked = [lesson for lesson in lessons if lesson.id in named]
    else:
        asked = [each for each in standing(lessons) if is_block or not each.is_written]
    chosen = _choose(asked, result.left_out, most=None if named else _MOST_UNNAMED)
    if is_block:
        with trying_to(f"write {to}"):
            _into_block(layout, chosen, _choose(lessons, [], most=None), result)
    elif dry_run:
        _into_file(LessonsFile(layout.root), chosen, result)
    else:
        with changing(layout.root) as file:
            _into_file(file, chosen, result)
    return result


def _choose(lessons: list[Ranked], left_out: list[LeftOut], most: int | None) -> list[WrittenLesson]:
    """Return an entry for each lesson that is fit to share, and note why the others are not."""
    chosen: list[WrittenLesson] = []
    rules: list[Ranked] = []
    learned = 0
    for lesson in lessons:
        reason = _objection(lesson)
        if not reason and lesson.problem == "lint_rule" and not lesson.entry:
            rules.append(lesson)
        elif not reason and most and _is_bare_failure(lesson):
            reason = "it has no fix, and may not fail on other machines; name its id to share it"
        elif not reason and not lesson.entry and learned == most:
            reason = f"it is not among the {most} most useful; name its id to share it"
        elif not reason:
            chosen.append(_entry_for(lesson))
            learned += not lesson.entry
            if not lesson.fix and not lesson.entry and proven_fixes(lesson.row) != list(lesson.offered):
                reason = "only its fix, which is held back, as it is not known to be harmless"
        if reason:
            left_out.append(LeftOut(id=lesson.id, subject=one_line(lesson.cause.name, 80), reason=reason))
    # Lint rules share one line, as in the brief. Once it is in the file, that one stands.
    key = lesson_id("lint_rule", "" if most else " ".join(sorted(rule.id for rule in rules)))
    if rules and all(entry.id != key for entry in chosen):
        chosen.append(WrittenLesson(key, lint_rules_line(rules, by_name=True).text, problem="lint_rule"))
    return chosen


def _is_bare_failure(lesson: Ranked) -> bool:
    """Tell whether all that is known is that a command failed here, and no person has vouched for the lesson."""
    is_vouched_for = lesson.entry or lesson.verdict == "helpful"
    return lesson.problem.kind == "step" and not lesson.fix and not is_vouched_for


def _objection(lesson: Ranked) -> str | None:
    # A minor or a documented lesson is still true, so it can be shared by name and its line in a block stays.
    if lesson.state in _STATES:
        return _STATES[lesson.state]
    text = lesson.statement
    if private := private_part(f"{text} {lesson.cause.name}"):
        return private
    if lesson.is_written:
        return None
    if cause := local_cause(lesson):
        return f"it may be true of this machine only: it depends on {cause}"
    if not is_worth_telling(lesson, State.MINOR, State.DOCUMENTED):
        return "agents are not told of it, as it names nothing to avoid"
    return "it is too long; `ekglog lessons edit` can shorten it" if len(text) > MOST_TEXT_CHARS else None


def _entry_for(lesson: Ranked) -> WrittenLesson:
    if lesson.entry and not lesson.entry.only_if_learned:
        return lesson.entry
    cause = lesson.cause
    problem, is_word = cause.problem, cause.problem in WORD_PROBLEMS
    return WrittenLesson(
        lesson.id,
        lesson.statement,
        agents=tuple(sorted(lesson.clients)),
        problem=str(problem),
        subject=cause.name if is_word or problem in PATH_PROBLEMS else one_line(cause.name, 120),
        owner=cause.owner if is_word else "",
        word=cause.word if is_word else "",
        instead="" if lesson.entry else lesson.found_path,
    )


def _into_file(file: LessonsFile, chosen: list[WrittenLesson], result: Shared) -> None:
    """Add the entries that the file lacks. One that it has may have been reworded by a person, and so stays."""
    new = []
    for lesson in sorted(chosen, key=lambda each: each.id):
        entry = file.find(lesson.id)
        is_new = entry is None or bool(entry.lesson and entry.lesson.only_if_learned)
        if entry is None:
            file.add(lesson)
        elif is_new:
            file.change(entry, **msgspec.to_builtins(lesson), only_if_learned=None)
        new += [render(lesson)] * is_new
        text = entry.lesson.text if entry and entry.lesson else lesson.text
        result.lessons.append(SharedLesson(id=lesson.id, text=text, is_new=is_new))
    result.changed, result.text = bool(new), "\n".join(new)


def _into_block(layout: Layout, chosen: list[WrittenLesson], standing: list[WrittenLesson], result: Shared) -> None:
    """Add the chosen lessons to the block. Only a line that this workspace put there is ever taken out again."""
    if problems := load_written(layout.root).problems:
        raise EkglogError(f"{problems[0]}; the block is left as it is, since it could lose a lesson")
    file = MarkdownFile(result.file, layout)
    kept = [lesson for lesson in standing if block_line(lesson) in file.lines]
    by_line = {block_line(lesson): lesson for lesson in (*kept, *chosen)}
    own = set(read_text(layout.shared_lines).split())
    name = os.path.relpath(os.path.realpath(result.file), os.path.realpath(layout.root))
    marks = {line: digest(f"{name}\n{line}") for line in (*file.lines, *by_line)}
    dropped = [line for line in file.lines if line not in by_line and marks[line] in own]
    lines = sorted(marks.keys() - dropped)
    content = file.with_lines(lines)
    if content and not result.dry_run:
        rewrite(file.path, content)
        own |= {marks[line] for line in lines if line not in file.lines}
        own -= {marks[line] for line in dropped}
        if os.path.isdir(layout.derived):
            replace_file(layout.shared_lines, "\n".join(sorted(own)).encode(), layout.file_mode())
    result.lessons = [
        SharedLesson(id=by_line[line].id, text=line, is_new=line not in file.lines) for line in sorted(by_line)
    ]
    result.dropped = [one_line(line, MOST_TEXT_CHARS) for line in dropped]
    result.changed, result.text = content is not None, block_text(lines) if lines else ""
