"""Keeps the evidence for and against each fix, and says which fixes hold."""

from typing import NamedTuple

from msgspec.structs import replace

from ekglog.advice.lessons.rows import Edit, FixRow, LessonRow, Trial

_MOST_FIXES = 8
_REMEMBERED = 8


class Tried(NamedTuple):
    """Something that an agent did after an error. The fields are those of `FixRow`, except as noted."""

    edit: Edit
    text: str
    harmless: bool
    suggested: bool = False
    # Its share of the credit, where several things were changed.
    share: float = 1.0


def fix_key(tried: Tried) -> str:
    """Return what is the same for one fix. A harmful way of making an edit borrows no standing from a harmless one."""
    return "\t".join(map(str, (*tried.edit, tried.harmless)))


def count_trial(row: LessonRow, tried: Tried, tool: str, trial: Trial) -> None:
    fixes, key = row.fixes, fix_key(tried)
    if key not in fixes:
        earlier = row.misses.pop(key, [])
        if not trial.worked:
            row.misses = dict([*row.misses.items(), (key, _with_trial(earlier, trial))][-_MOST_FIXES:])
            return
        if len(fixes) >= _MOST_FIXES:
            del fixes[min(fixes, key=lambda known: sum(fixes[known].credit.values()))]
        fixes[key] = FixRow(tried.edit, tool, tried.harmless, trials=earlier)
    fix = fixes[key]
    fix.trials = _with_trial(fix.trials, trial)
    if trial.worked:
        share = max(tried.share, fix.credit.get(trial.session, 0))
        fix.credit = dict([*fix.credit.items(), (trial.session, share)][-3 * _REMEMBERED :])
        fix.suggested |= tried.suggested
        # What a person has approved is what they saw.
        fix.texts = fix.texts if fix.approved else [*fix.texts, tried.text][-4:]


def _with_trial(trials: list[Trial], trial: Trial) -> list[Trial]:
    """Return the latest trials. One session's many tries count as one success or one failure."""
    others = [each for each in trials if (each.session, each.worked) != (trial.session, trial.worked)]
    return sorted([*others, trial], key=lambda each: each.at)[-_REMEMBERED:]


def pooled(fixes: list[FixRow]) -> FixRow:
    """Return one fix with the evidence that it has under several causes."""
    return replace(
        fixes[0],
        texts=[text for fix in fixes for text in fix.texts],
        credit={session: share for fix in fixes for session, share in fix.credit.items()},
        trials=sorted((trial for fix in fixes for trial in fix.trials), key=lambda trial: trial.at),
        suggested=any(fix.suggested for fix in fixes),
        approved=any(fix.approved for fix in fixes),
    )


def is_proven(fix: FixRow, unaided: int) -> bool:
    """Tell whether the fix keeps working. Where the call passes as often `unaided`, a step is a coincidence."""
    sessions, outcomes = len(fix.credit), [trial.worked for trial in fix.trials]
    has_credit = sessions >= (1 if fix.suggested else 2) and sum(fix.credit.values()) >= 1
    return has_credit and any(outcomes[-2:]) and sum(outcomes) > 0.6 * len(outcomes) and unaided < sessions


def proven_fixes(row: LessonRow) -> list[FixRow]:
    """Return the fixes that hold, best first, whether or not an agent may be told of them."""
    proven = (fix for fix in row.fixes.values() if is_proven(fix, row.unaided))
    return sorted(proven, key=lambda fix: -sum(fix.credit.values()))
