"""Keeps the evidence for and against each fix of a lesson."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ekglog.advice.lessons.matching import paths_needed, small_arguments
from ekglog.advice.lessons.rows import FixRow, LessonRow, Trial
from ekglog.advice.lessons.safety.project import is_vouched_for
from ekglog.core.text import has_address, without_addresses
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.formatters import checks_format
from ekglog.parse.calls.programs import launched
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.prepared import PreparedEvent

# A fix that names an argument, but no value for it, ends in one of these.
ADDED, CHANGED = " (added)", " (changed)"
_MOST_FIXES = 8
_MOST_TEXTS = 4
_REMEMBERED = 8


class TriedFix(NamedTuple):
    """Something that an agent did after an error. The fields are those of `FixRow`, except as noted."""

    # This is the same for two ways of writing one fix.
    key: str
    kind: str
    tool: str
    text: str
    marks: list[str]
    harmless: bool
    keyword: str
    suggested: bool = False
    replacement: str = ""
    dropped: str = ""
    failed_call: str = ""
    # Its share of the credit, where several steps were taken.
    share: float = 1.0
    # A step that is not known to be harmless was taken too, and may be what really helped.
    is_in_doubt: bool = False


def count_trial(row: LessonRow, tried: TriedFix, event: PreparedEvent, *, worked: bool) -> None:
    session = event.session or event.task
    # A harmful way of writing a fix must neither borrow the standing of a harmless one nor spoil it.
    fixes, key = row["fixes"], f"{tried.kind} {tried.harmless} {tried.key}"
    if key not in fixes:
        if len(fixes) >= _MOST_FIXES:
            del fixes[min(fixes, key=lambda known: fixes[known]["sessions"])]
        fixes[key] = {
            "kind": tried.kind,
            "tool": tried.tool,
            "replacement": tried.replacement,
            "dropped": tried.dropped,
            "texts": {},
            "failed_calls": [],
            "keyword": tried.keyword,
            "marks": tried.marks,
            "sessions": 0,
            "worked_in": [],
            "trials": [],
            "credit": 0.0,
            "suggested": False,
            "harmless": False,
            "approved": False,
        }
    fix, trial = fixes[key], Trial(at=event.at, session=session, worked=worked)
    fix["harmless"] |= tried.harmless and worked and not tried.is_in_doubt
    # Another host's trial may have been made before some that are known here.
    later = [each for each in fix["trials"] if each["at"] > event.at] if event.is_relayed else []
    earlier = [each for each in fix["trials"] if each not in later]
    # One session's many tries count as one success or one failure in a row.
    if not earlier or (earlier[-1]["session"], earlier[-1]["worked"]) != (session, worked):
        fix["trials"] = [*earlier, trial, *later][-_REMEMBERED:]
    if worked and session not in fix["worked_in"]:
        fix["sessions"] += 1
        fix["worked_in"] = [*fix["worked_in"], session][-3 * _REMEMBERED :]
        fix["credit"] += tried.share
        if not any(each["worked"] for each in later):
            fix["suggested"], fix["replacement"] = tried.suggested, tried.replacement
        if tried.failed_call:
            fix["failed_calls"] = [*fix["failed_calls"], tried.failed_call][-_MOST_TEXTS:]
        # What a person has approved is what they saw.
        if not fix["approved"] or tried.text in fix["texts"]:
            texts = fix["texts"]
            texts[tried.text] = texts.pop(tried.text, 0) + 1
            if len(texts) > _MOST_TEXTS:
                del texts[min(texts, key=texts.__getitem__)]


def proven_fixes(row: LessonRow) -> list[FixRow]:
    """Return the fixes that hold, best first, whether or not an agent may be told of them."""
    if not row["fixes"]:
        return []
    return sorted((fix for fix in row["fixes"].values() if _holds(fix, row)), key=lambda fix: -fix["credit"])


def uses_proven_fix(row: LessonRow, call: Call, args: Mapping[str, Any], checkout: str, *, is_same: bool) -> bool:
    """Tell whether a call uses a fix that holds. If it `is_same` as the mistake, it has dropped nothing."""
    for fix in row["fixes"].values():
        if (
            _has_credit(fix)
            and not (is_same and fix["dropped"])
            and is_in_use(fix, call, args, checkout)
            and _holds(fix, row)
        ):
            return True
    return False


def offered_fixes(row: LessonRow, checkout: str) -> list[FixRow]:
    """Return the fixes that hold and that an agent may be told of, best first."""
    allowed = (fix for fix in proven_fixes(row) if fix["approved"] or (fix["harmless"] and _is_vouched(fix, checkout)))
    return [fix for fix in allowed if not _needs_address(fix)]


def _is_vouched(fix: FixRow, checkout: str) -> bool:
    meant = " ".join(fix["failed_calls"]) if fix["kind"] == "instead" else ""
    is_path = fix["marks"] == [fix["keyword"]] == list(fix["texts"]) and fix["kind"] == "instead"
    return is_path or all(is_vouched_for(text, checkout, meant) for text in fix["texts"])


def mentions_address(fix: FixRow) -> bool:
    return any(map(has_address, fix["texts"]))


def _needs_address(fix: FixRow) -> bool:
    """Tell whether the fix cannot be told without an e-mail address. One that the failed call had too is incidental."""
    changed = fix["replacement"] or fix["dropped"]
    if not mentions_address(fix):
        return has_address(changed)
    new_words = set(" ".join(fix["texts"]).split()).difference(*(call.split() for call in fix["failed_calls"]))
    return fix["kind"] == "first" or not changed or any(map(has_address, (changed, *new_words)))


def _has_credit(fix: FixRow) -> bool:
    return fix["sessions"] >= (1 if fix["suggested"] else 2) and fix["credit"] >= 1


def _holds(fix: FixRow, row: LessonRow) -> bool:
    if not _has_credit(fix):
        return False
    outcomes = [trial["worked"] for trial in fix["trials"]]
    # Where the call passes as often with no step in between, the step is a coincidence.
    is_coincidence = fix["kind"] == "first" and row["unaided"] >= fix["sessions"]
    return any(outcomes[-2:]) and sum(outcomes) > 0.6 * len(outcomes) and not is_coincidence


def is_in_use(fix: FixRow, call: Call, args: Mapping[str, Any], checkout: str) -> bool:
    """Tell whether a call does what the fix says."""
    if not fix["marks"]:
        return False
    if call.steps:
        return _marks_of_command(call, checkout).issuperset(fix["marks"]) and not (
            fix["kind"] == "first" and all(checks_format(launched(step.words)) for step in main_steps(list(call.steps)))
        )
    unmet = set(fix["marks"]).difference(paths_needed(call, args, checkout), args if fix["kind"] == "instead" else ())
    # Values must be redacted to be compared, which is spared where no mark could be one.
    if not all(": " in mark for mark in unmet):
        return False
    return not unmet or unmet <= {f"{key}: {value}" for key, value in small_arguments(args).items()}


@lru_cache(maxsize=1024)
def _marks_of_command(call: Call, checkout: str) -> frozenset[str]:
    words = (word for step in call.steps for word in (*step.raw, step.joiner))
    return frozenset((*words, *paths_needed(call, {}, checkout)))


def fix_text(fix: FixRow) -> str:
    """Return the fix as it was usually written, or else what its forms have in common."""
    texts = fix["texts"]
    text = max(reversed(texts), key=texts.__getitem__)
    return without_addresses(text if texts[text] >= 2 else in_common(text, list(texts)), "…")


def in_common(text: str, others: list[str]) -> str:
    """Return `python3 …` for `python3 a.py` and `python3 b.py`."""
    shared = set.intersection(*(set(other.split()) for other in others))
    words: list[str] = []
    for word in text.split():
        if word in shared or words[-1:] != ["…"]:
            words.append(word if word in shared else "…")
    return " ".join(words) if shared else text
