"""Judges whether one call is another way of doing what a failed call tried to do. In doubt, it is not."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TypedDict

from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.shell import Words, main_steps

# Errors that are about how the call was written, not about the code it ran.
_INVOCATION_ERRORS = ("not_found", "usage")
# An option that starts like this makes a command skip some of its usual work.
_LEAVING_OUT = re.compile(r"-+(?:ignore|deselect|skip|exclude|only|filter|grep|Dskip|passWithNoTests|exit-zero)")


class Attempt(TypedDict):
    """A failed call, in the form that is stored."""

    # The last of the call's operations, which is the one that failed.
    operation: str
    # The category of its error.
    category: str
    tool: str
    # A command's last step, or else just the call's target.
    words: list[str]


@lru_cache(maxsize=1024)
def attempt_of(call: Call, category: str) -> Attempt:
    """Return the failed call in its stored form. The result is shared, so leave it as it is."""
    words = main_steps(call.steps)[-1].words[:40] if call.steps else (call.target,)
    return Attempt(
        operation=call.operations[-1][:300], category=category, tool=call.tool, words=[word[:300] for word in words]
    )


def is_related_to_any(attempts: list[Attempt], call: Call) -> bool:
    """Tell whether the call is the same as one of the failed calls, a variant of one, or a wider check."""
    operations = [done[:300] for done in call.operations] if attempts else []
    for attempt in attempts:
        if attempt["operation"] in operations:
            return True
        if attempt["tool"] == call.tool and _is_other_way(tuple(attempt["words"]), attempt["category"], call):
            return True
    return False


@lru_cache(maxsize=32768)
def _is_other_way(failed: Words, category: str, call: Call) -> bool:
    """Tell whether a call of the same tool is another way of writing the failed one, or a wider check."""
    if not call.steps:
        return category == "not_found" and call.kind != "edit" and is_respelling(failed[0], call.target)
    return any(
        _is_same_intent(failed, step.words, category) or (call.kind == "check" and _covers(failed, step.words))
        for step in main_steps(call.steps)
    )


def _is_same_intent(failed: Words, tried: Words, category: str) -> bool:
    if failed == tried or not failed[0] or not programs.DRY_FLAGS.isdisjoint(tried):
        return False
    if len(tried) > 1 and failed[1:] == tried and failed[0] not in programs.KNOWN:
        return True
    old, new = programs.launched(failed), programs.launched(tried)
    if category not in _INVOCATION_ERRORS and _does_less_or_other(old, new):
        return False
    if old[0] != new[0]:
        related = any(old[0] in family and new[0] in family for family in programs.FAMILIES)
        respelt = category == "not_found" and old[0] not in programs.KNOWN and is_respelling(old[0], new[0])
        return (related or respelt) and _operands(old) == _operands(new)
    before, after = _operands(old), _operands(new)
    if before == after:
        return True
    if category not in _INVOCATION_ERRORS:
        return False
    if len(before) == len(after):
        changed = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        return len(changed) == 1 and is_respelling(*changed[0])
    return category == "usage" and _dropped_an_option(old, new)


def _does_less_or_other(old: Words, new: Words) -> bool:
    """Tell whether a new flag leaves work out, or an option now has another value."""
    added = [word for word in new[1:] if word.startswith("-") and word not in old]
    dropped = {word.partition("=")[0] for word in old if "=" in word and word not in new}
    return any(
        word.partition("=")[0] in dropped or _LEAVING_OUT.match(word) or (old[0], word) == ("make", "-n")
        for word in added
    )


def leaves_work_out(words: Words) -> bool:
    """Tell whether a command has a flag that skips some of its usual work."""
    return any(map(_LEAVING_OUT.match, words))


def _covers(failed: Words, tried: Words) -> bool:
    """Tell whether a check runs all that the failed one did: `pytest` or `pytest tests` covers `pytest tests/a.py`."""
    old, new = programs.launched(failed), programs.launched(tried)
    if old[0] != new[0] or not programs.DRY_FLAGS.isdisjoint(new) or _does_less_or_other(old, new):
        return False
    within = all(any(name.startswith(part.rstrip("./")) for name in _operands(old)) for part in _operands(new))
    return within and programs.short_name(old) == programs.short_name(new)


def _operands(words: Words) -> list[str]:
    return [word.removeprefix("./") for word in words[1:] if not word.startswith("-") and word != "run"]


def _dropped_an_option(old: Words, new: Words) -> bool:
    return any(old[at].startswith("-") and old[:at] + old[at + 2 :] == new for at in range(1, len(old) - 1))


@lru_cache(maxsize=1024)
def is_respelling(old: str, new: str) -> bool:
    """Tell whether this is the same name in another folder, or a typo away. A change of number is no typo."""
    if old == new or not old or not new:
        return False
    old_name, new_name = old.rpartition("/")[2], new.rpartition("/")[2]
    if old_name == new_name:
        return bool(old_name)
    if is_renumbering(old_name, new_name):
        return False
    (old_stem, _, old_type), (new_stem, _, new_type) = old_name.partition("."), new_name.partition(".")
    if old_stem == new_stem:
        return _is_typo(old_type, new_type)
    return old_type == new_type and _is_typo(old_stem, new_stem)


def is_renumbering(old: str, new: str) -> bool:
    return re.sub(r"\d", "", old) == re.sub(r"\d", "", new)


def shared_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """Return how many items the two have in common at their start, and how many more at their end."""
    start = _shared_start(one, other)
    return start, _shared_start(one[start:][::-1], other[start:][::-1])


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    differences = (at for at, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(differences, min(len(one), len(other)))


def _is_typo(old: str, new: str) -> bool:
    """Tell whether a letter or two were added, dropped or swapped. `test_a` is no typo for `test_b`."""
    start, end = shared_ends(old, new)
    was, now = old[start : len(old) - end], new[start : len(new) - end]
    slipped = not was or not now or was == now[::-1] or {was, now} == {"-", "_"} or was.lower() == now.lower()
    return slipped and max(len(was), len(now)) <= 2 and start + end >= 2
