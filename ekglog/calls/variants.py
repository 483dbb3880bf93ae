"""Whether one call is another way of doing what a failed call tried to do. In doubt, it is not."""

from __future__ import annotations

from ekglog.calls import programs
from ekglog.calls.call import Call
from ekglog.calls.shell import Words, main_steps

# Errors that are about how the call was written, not about the code it ran.
_MISSPOKEN = ("not_found", "usage")
_NARROWING = (
    "ignore",
    "deselect",
    "skip",
    "exclude",
    "only",
    "filter",
    "grep",
    "Dskip",
    "passWithNoTests",
    "exit-zero",
)


def attempt_of(call: Call) -> list[str]:
    """What `is_variant` needs to know of a failed call, as JSON: the tool, then its target or its last step's words."""
    if call.steps:
        return [call.tool, *(word[:200] for word in main_steps(list(call.steps))[-1].words[:40])]
    return [call.tool, call.target]


def is_variant(attempt: list[str], category: str, call: Call) -> bool:
    if attempt[0] != call.tool:
        return False
    if not call.steps:
        return category == "not_found" and call.kind != "edit" and _is_respelling(attempt[1], call.target)
    failed = tuple(attempt[1:])
    return any(_is_same_intent(failed, step.words, category) for step in main_steps(list(call.steps)))


def _is_same_intent(failed: Words, tried: Words, category: str) -> bool:
    if failed == tried or not failed[0] or not programs.DRY_FLAGS.isdisjoint(tried):
        return False
    if len(tried) > 1 and failed[1:] == tried and failed[0] not in programs.KNOWN:
        return True
    old, new = programs.launched(failed), programs.launched(tried)
    if category not in _MISSPOKEN and _does_less_or_other(old, new):
        return False
    if old[0] != new[0]:
        related = any(old[0] in family and new[0] in family for family in programs.FAMILIES)
        respelt = category == "not_found" and old[0] not in programs.KNOWN and _is_respelling(old[0], new[0])
        return (related or respelt) and _operands(old) == _operands(new)
    before, after = _operands(old), _operands(new)
    if before == after:
        return True
    if category not in _MISSPOKEN:
        return False
    if len(before) == len(after):
        changed = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        return len(changed) == 1 and _is_respelling(*changed[0])
    return category == "usage" and _dropped_an_option(old, new)


def _does_less_or_other(old: Words, new: Words) -> bool:
    """A flag that leaves work out, or an option that now has another value."""
    added = [word for word in new[1:] if word.startswith("-") and word not in old]
    dropped = {word.partition("=")[0] for word in old if "=" in word and word not in new}
    return any(
        word.partition("=")[0] in dropped or word.lstrip("-").startswith(_NARROWING) or (old[0], word) == ("make", "-n")
        for word in added
    )


def covers(attempt: list[str], call: Call) -> bool:
    """Whether a check ran all that the failed one did: `pytest` or `pytest tests` covers `pytest tests/a.py`."""
    if call.kind != "check" or attempt[0] != call.tool or not attempt[1]:
        return False
    old = programs.launched(tuple(attempt[1:]))
    for step in main_steps(list(call.steps)):
        new = programs.launched(step.words)
        whole = programs.DRY_FLAGS.isdisjoint(new) and not _does_less_or_other(old, new)
        if whole and programs.short_name(old) == programs.short_name(new):
            had = _operands(old)
            if all(any(name.startswith(part.rstrip("./")) for name in had) for part in _operands(new)):
                return True
    return False


def _operands(words: Words) -> list[str]:
    return [word.removeprefix("./") for word in words[1:] if not word.startswith("-") and word != "run"]


def _dropped_an_option(old: Words, new: Words) -> bool:
    return any(old[at].startswith("-") and old[:at] + old[at + 2 :] == new for at in range(1, len(old) - 1))


def _is_respelling(old: str, new: str) -> bool:
    """The same name in another folder, or a name that is a slip away. A change of number is another thing."""
    if old == new or not old or not new:
        return False
    old_name, new_name = old.rpartition("/")[2], new.rpartition("/")[2]
    if old_name == new_name:
        return bool(old_name)
    if [char for char in old_name if not char.isdigit()] == [char for char in new_name if not char.isdigit()]:
        return False
    from difflib import SequenceMatcher

    (old_stem, _, old_type), (new_stem, _, new_type) = old_name.partition("."), new_name.partition(".")
    if old_stem == new_stem:
        return SequenceMatcher(None, old_type, new_type).ratio() >= 0.8
    return old_type == new_type and SequenceMatcher(None, old_stem, new_stem).ratio() >= 0.8
