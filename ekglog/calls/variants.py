"""Whether one call is another way of doing what a failed call tried to do. In doubt, it is not."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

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


@lru_cache(maxsize=1024)
def attempt_of(call: Call, category: str) -> str:
    """A failed call as one string, to store and to key caches by. `read_attempt` gives its parts."""
    words = main_steps(list(call.steps))[-1].words[:40] if call.steps else (call.target,)
    return "\0".join(part[:300].replace("\0", " ") for part in (call.operations[-1], category, call.tool, *words))


class Attempt(NamedTuple):
    operation: str
    category: str
    tool: str
    # A command's last step, or else just the call's target.
    words: Words


@lru_cache(maxsize=1024)
def read_attempt(stored: str) -> Attempt:
    operation, category, tool, *words = stored.split("\0")
    return Attempt(operation, category, tool, tuple(words))


@lru_cache(maxsize=32768)
def bearing(stored: str, call: Call) -> str:
    """How a call stands to a failed one: the `same` operation, a `variant` of it, a `wider` check, or ""."""
    attempt = read_attempt(stored)
    if any(operation[:300] == attempt.operation for operation in call.operations):
        return "same"
    if attempt.tool != call.tool:
        return ""
    if not call.steps:
        respelt = (
            attempt.category == "not_found" and call.kind != "edit" and _is_respelling(attempt.words[0], call.target)
        )
        return "variant" if respelt else ""
    steps = main_steps(list(call.steps))
    if any(_is_same_intent(attempt.words, step.words, attempt.category) for step in steps):
        return "variant"
    return "wider" if call.kind == "check" and any(_covers(attempt.words, step.words) for step in steps) else ""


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


def _covers(failed: Words, tried: Words) -> bool:
    """Whether a check runs all that the failed one did: `pytest` or `pytest tests` covers `pytest tests/a.py`."""
    old, new = programs.launched(failed), programs.launched(tried)
    if old[0] != new[0] or not programs.DRY_FLAGS.isdisjoint(new) or _does_less_or_other(old, new):
        return False
    within = all(any(name.startswith(part.rstrip("./")) for name in _operands(old)) for part in _operands(new))
    return within and programs.short_name(old) == programs.short_name(new)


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
    (old_stem, _, old_type), (new_stem, _, new_type) = old_name.partition("."), new_name.partition(".")
    if old_stem == new_stem:
        return _is_a_slip(old_type, new_type)
    return old_type == new_type and _is_a_slip(old_stem, new_stem)


def _shared_start(one: str, other: str) -> int:
    differences = (at for at, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(differences, min(len(one), len(other)))


def _is_a_slip(old: str, new: str) -> bool:
    """A letter or two added, dropped or swapped, in a word that is long enough to tell. `test_a` is not `test_b`."""
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    was, now = old[start : len(old) - end], new[start : len(new) - end]
    slipped = not was or not now or was == now[::-1] or {was, now} == {"-", "_"} or was.lower() == now.lower()
    return slipped and max(len(was), len(now)) <= 2 and start + end >= 2
