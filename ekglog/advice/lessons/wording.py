"""Puts a lesson into one short line of fact, subject first. Text from events stands only in code spans."""

import posixpath
import re
from typing import cast

from ekglog.advice.lessons.fixes import ADDED, CHANGED, fix_text, mentions_address
from ekglog.advice.lessons.repairs import SAME_FILE
from ekglog.advice.lessons.rows import FixRow, LessonRow
from ekglog.advice.lessons.subjects import NO_REASON, PROBLEMS
from ekglog.advice.lessons.written import WrittenLesson
from ekglog.core.redact.outgoing import without_closing_tags
from ekglog.core.text import count, quoted, quoted_error
from ekglog.parse.signatures import family

_ERROR_CHARS = 110
# A longer fix is given by its changed words alone.
_SHORT_FIX_CHARS = 48
_BASH_BUILTINS = ("source", "[[", "pushd", "popd", "shopt", "declare", "mapfile", "readarray", "let", "disown")


class WordedRow(LessonRow):
    """A copy of a row, never stored, with the words that a person has given the lesson."""

    words: str


def worded(row: LessonRow, words: str) -> LessonRow:
    return WordedRow(**row, words=without_closing_tags(words))


def own_words(row: LessonRow) -> str | None:
    """Return the words that a person has given the lesson, if any."""
    return cast(WordedRow, row).get("words")


def written_line(lesson: WrittenLesson) -> str:
    """Return a written lesson's message, which names its command unless the text does."""
    text = without_closing_tags(lesson.text)
    if not lesson.when or (lesson.when in lesson.text and not lesson.deny):
        return text
    return f"{'Do not run' if lesson.deny else 'About'} {quoted(lesson.when, 120, keep_addresses=True)}: {text}"


def lesson_line(row: LessonRow, fix: FixRow | None, note: str = "") -> str:
    """Return the lesson's message. `note` is added to the count of sessions."""
    return own_words(row) or f"{lesson_statement(row, fix)[:-1]} ({count(row['sessions'], 'session')}{note})."


def lesson_statement(row: LessonRow, fix: FixRow | None) -> str:
    """Return the lesson's message without its count, so that it stays the same as sessions pass."""
    if words := own_words(row):
        return words
    subject = row["subject"]
    error = _without_file(row["error"]) if subject["problem"] == "red_check" else row["error"]
    is_joined = subject["problem"] == "bad_value" and subject["value"]
    statement = _template(row).format(
        name=quoted(f"{subject['owner']} {subject['value']}" if is_joined else subject["name"], 120),
        word=quoted(subject["word"], 120),
        owner=quoted(subject["owner"], 60),
        error=quoted_error(error, _ERROR_CHARS),
    )
    if subject["problem"] == "unknown_part" and subject["value"]:
        statement += f" for {quoted(subject['value'], 60)}"
    if subject["problem"] == "client_hook" and row["error"] == NO_REASON:
        statement = statement.rpartition(": ")[0]
    remedy = f"; {_remedy(row, fix)}" if fix else ""
    return f"{statement}{remedy}."


def _template(row: LessonRow) -> str:
    subject = row["subject"]
    if subject["problem"] == "no_program" and subject["name"] in _BASH_BUILTINS:
        return "{name} is built into bash, and the shell here is " + (
            "`sh`" if re.match(r"(?:\S*/)?(?:da|a)?sh:", row["error"]) else "another"
        )
    return PROBLEMS[subject["problem"]].statement


def _without_file(error: str) -> str:
    """Leave out the file that a check happened to complain of last."""
    return re.sub(r"^<file>\S* |:? <file>\S*$", "", family(error)).replace("<file>", "…")


def _remedy(row: LessonRow, fix: FixRow) -> str:
    subject, text = row["subject"], fix_text(fix)
    if fix["kind"] == "first":
        return f"it passed after {quoted(fix['tool'], 40) + ' of ' + text if text == SAME_FILE else quoted(text, 100)}"
    if subject["problem"] == "missing":
        is_folder = any(f"{subject['name']}/" in each["call"] for each in row["occurrences"])
        if subject["name"].startswith(f"{text}/") or (is_folder and "." not in posixpath.basename(text)):
            return f"look in {quoted(text, 120)}"
        if "." not in posixpath.basename(text):
            # Its name does not tell whether it is a file or a folder.
            return f"the path is {quoted(text, 120)}"
        is_beside = posixpath.dirname(text) == posixpath.dirname(subject["name"])
        return f"the file is {quoted(posixpath.basename(text) if is_beside else text, 120)}"
    if text.endswith((ADDED, CHANGED)):
        key, _, change = text.rpartition(" ")
        return f"it passed with {quoted(key, 60)} {change.strip('()')}"
    if subject["problem"] == "bad_argument" and _mended_another_value(row, fix):
        return f"{quoted(text, 100)} worked instead of {quoted(fix['failed_calls'][-1].partition(': ')[2], 60)}"
    if fix["dropped"]:
        return "it works without" + (
            "" if subject["name"].endswith(fix["dropped"]) else f" {quoted(fix['dropped'], 40)}"
        )
    is_vague = len(text) > _SHORT_FIX_CHARS or fix["replacement"] not in text or subject["problem"] == "unquoted_glob"
    is_vague |= mentions_address(fix)
    return f"{quoted(fix['replacement'] if is_vague and fix['replacement'] else text, 100)} worked instead"


def _mended_another_value(row: LessonRow, fix: FixRow) -> bool:
    """Tell whether the fix is for one word, and the latest error quotes another, for which it may be wrong."""
    word, failed = row["subject"]["word"], fix["failed_calls"]
    if not failed or fix["dropped"] or f"{word}: {row['subject']['value']}" in failed:
        return False
    return bool(re.fullmatch(rf'{re.escape(word)}: "[A-Za-z_ -]+"', failed[-1]))


def lint_line(rules: list[str]) -> str:
    return f"Lint rules that new code keeps tripping: {', '.join(quoted(rule, 60) for rule in rules)}."
