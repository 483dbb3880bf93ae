"""Finds the edits that turn one command into another. It reads no error, and judges nothing."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ekglog.advice.lessons.forms import Form, unquoted_marks
from ekglog.advice.lessons.rows import Change, Edit
from ekglog.parse.calls import programs
from ekglog.parse.calls.shell import Words, unquote
from ekglog.parse.calls.variants import shared_ends

# These change only how much a command prints.
_CHATTER = ("-v", "-vv", "-q", "--verbose", "--quiet", "--silent", "--no-color")


class Difference(NamedTuple):
    edit: Edit
    # The corrected command, with `…` for all but its name and the edit.
    text: str
    # The word before the edit, which is empty where the edit is made to the program itself.
    after: str = ""


@lru_cache(maxsize=64)
def differences(old: Form, new: Form) -> list[Difference]:
    """Return the edits that turn the old command into the new. The list is shared, so leave it as it is."""
    found, chatter = [*_in_setting(old, new)], list[Difference]()
    was, now = ([unquote(word) or "''" for word in form.typed] for form in (old, new))
    for tag, start, end, new_start, new_end in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        if tag == "equal":
            found += _in_quoting(old.typed[start:end], new.typed[new_start:new_end])
        elif not start and (head := _in_head(was[:end], now[:new_end], new)):
            found.append(head)
        else:
            for first, last in _by_option(was, start, end) if tag == "delete" else [(start, end)]:
                is_chatter = {*was[first:last], *now[new_start:new_end]}.issubset(_CHATTER)
                difference = _in_words(old, new, first, was[first:last], now[new_start:new_end], new_start)
                (chatter if is_chatter else found).append(difference)
    # A program may refuse even such an option.
    return found or [each for each in chatter if each.edit.old]


def _by_option(words: list[str], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Split a run of dropped options, so that one of them cannot hide behind another."""
    options = [at for at in range(start + 1, end) if words[start].startswith("-") and words[at].startswith("-")]
    return pairwise((start, *options, end))


def _in_setting(old: Form, new: Form) -> Iterator[Difference]:
    if new.folder != old.folder and new.folder:
        yield Difference(Edit(Change.FOLDER, new.program, "", new.folder), f"cd {new.folder} && …")
    if new.setup != old.setup and new.setup:
        words = " ".join(("source", *new.setup[1:]))
        yield Difference(Edit(Change.PREFIX, "", "", words), f"{words} …")
    for variable in new.variables:
        if variable not in old.variables:
            yield Difference(Edit(Change.VARIABLE, "", "", variable), f"{variable} …")
    for name in {each.partition("=")[0] for each in old.variables} - {each.partition("=")[0] for each in new.variables}:
        yield Difference(Edit(Change.DROP, "", f"{name}=", ""), f"without {name}=")


def _in_quoting(was: Words, now: Words) -> Iterator[Difference]:
    for before, after in zip(was, now, strict=True):
        if before == unquote(before) != after:
            mark = "".join(unquoted_marks(before).values()) or "".join(re.findall(r"[^\w./=-]", before)[:1])
            if mark:
                example = f"'{mark}…'" if mark.startswith("-") else f"'…{mark}…'"
                yield Difference(Edit(Change.QUOTE, "", mark, example), after)


def _in_head(was: list[str], now: list[str], new: Form) -> Difference | None:
    """Return the prefix that was put before the same program, such as `uv run` or `.venv/bin/`."""
    if was and now and programs.program_name(was[-1]) == programs.program_name(now[-1]):
        folder = now[-1].rpartition("/")[0]
        was, now = was[:-1], now[:-1] + [f"{folder}/"] * bool(folder and now[-1] != was[-1])
    if not now or (was and programs.launched((*was, "x")) != ("x",)):
        return None
    words = " ".join(now)
    return Difference(Edit(Change.PREFIX, "", "", words), words + ("…" if words.endswith("/") else " …"))


def _in_words(old: Form, new: Form, at: int, was: list[str], now: list[str], new_at: int) -> Difference:
    after = old.typed[at - 1] if at else ""
    text = _outline(new, range(new_at - after.startswith("-"), new_at + len(now)))
    if len(was) == len(now) == 1 and (parts := _changed_parts(was[0], now[0])):
        after = was[0].partition("=")[0] if was[0].startswith("-") and not was[0].startswith(parts[0] or " ") else after
        was, now, text = parts[:1] * bool(parts[0]), parts[1:] * bool(parts[1]), parts[1]
    # The value of an option that goes belongs to one call only, and so do the arguments of a wrapper.
    gone = was[0].partition("=")[0] if was and (was[0].startswith("-") or not (at or now)) else " ".join(was)
    is_in_launcher = at < len(old.typed) - len(programs.launched(old.step.words))
    program = "" if not at else programs.program_name(old.typed[0]) if is_in_launcher else old.program
    if not now:
        return Difference(Edit(Change.DROP, program, gone, ""), f"without {gone}", after)
    return Difference(Edit(Change.REPLACE if was else Change.ADD, program, gone, " ".join(now)), text, after)


def _changed_parts(old: str, new: str) -> list[str]:
    """Return what differs between two lists or options, as `a` and `b` do in `--json=id,a` and `--json=id,b`."""
    was, now = re.split(r"[=,]", old), re.split(r"[=,]", new)
    start, end = shared_ends(was, now)
    return [",".join(each[start : len(each) - end]) for each in (was, now)] if start or end else []


def _outline(form: Form, kept: range) -> str:
    """Return the command's name and the words at these places, with `…` for the rest."""
    name = {*form.name.split(), *form.typed[: len(form.typed) - len(programs.launched(form.step.words)) + 1]}
    words = (word if at in kept or word in name else "…" for at, word in enumerate(form.typed))
    return re.sub(r"…(?: …)+", "…", " ".join(words))


def outline_with_options(form: Form) -> str:
    """Return the command with `…` for each word that is neither a part of its name nor an option."""
    name = {form.typed[0], *form.name.split()}
    words = (word if word in name or re.fullmatch(r"--?[\w-]+|[A-Z]+", word) else "…" for word in form.typed)
    return re.sub(r"(-\w+ …|…)(?: \1)+", r"\1", " ".join(words))
