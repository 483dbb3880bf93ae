"""Tells how a later call corrects a failed one: in its path, its words, its tool's arguments, or as another command."""

import posixpath
import re
from collections.abc import Iterator

from ekglog.advice.lessons.contrast.edits import Difference, differences, outline_with_options
from ekglog.advice.lessons.contrast.harm import is_alarming, is_harmless, is_harmless_argument
from ekglog.advice.lessons.contrast.same_job import is_hinted, is_other_path, keeps_job, stands_in
from ekglog.advice.lessons.fixes import Tried
from ekglog.advice.lessons.forms import Form, forms_of, is_named_in, paths_needed, short_arguments
from ekglog.advice.lessons.personal import date_form, is_personal
from ekglog.advice.lessons.problems import DEFINITE, TRANSIENT, Problem
from ekglog.advice.lessons.rows import Change, Edit, OpenFailure
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call
from ekglog.parse.prepared import PreparedEvent

_NO_OTHER_WAY = (
    Problem.FOLDER,
    Problem.TOO_BIG,
    Problem.IGNORED,
    Problem.ETIQUETTE,
    Problem.MOVED_SHELL,
    Problem.BAD_URL,
)
_BAD_REQUEST = r"(?i)bad request|\b4(?:00|22)\b"
_MOST_EDITS = 2
_CALLS_FOR_ANOTHER_COMMAND = 3
# A retry passes these whatever it changes.
_PASSING = (*TRANSIENT, "auth", "permission", "quota")


def corrections(failure: OpenFailure, failed: Call, event: PreparedEvent) -> list[Tried]:
    """Return the ways in which the call corrects the `failed` one. There are none if it is no correction."""
    problem, call = failure.cause.problem, event.call
    if problem == Problem.MISSING and (path := _other_path(failure, event)):
        return [path]
    if problem in _NO_OTHER_WAY:
        return []
    if not failed.steps or not call.steps:
        is_retry = call.tool == failure.tool and problem != Problem.MISSING
        return [*_of_line(failure, failed, call), *(_of_arguments(failure, event) if is_retry else ())]
    olds, news = forms_of(failed, event.base_folder), forms_of(call, event.base_folder)
    old = olds[failure.step]
    news = tuple(new for new in news if new.program not in programs.SET_UP and new.step.is_filter == old.step.is_filter)
    if not _is_changed(old, news):
        # The error does not always tell which step failed, but a line that differs in one step does.
        changed = [each for each in olds if len(olds) == len(call.steps) and _is_changed(each, news)]
        if len(changed) != 1:
            return _of_line(failure, failed, call)
        old = changed[0]
    if any(failure.error.startswith(f"{each.program}: ") for each in olds if each.program != old.program):
        return []
    found = [tried for new in news if (tried := _of_command(old, new, failure))]
    if found or failure.calls > _CALLS_FOR_ANOTHER_COMMAND:
        return min(found, key=len, default=[])
    return [_as_other_command(old, new, failure) for new in news if stands_in(old, new, failure)][:1]


def _is_changed(old: Form, news: tuple[Form, ...]) -> bool:
    return old.program not in programs.SET_UP and all(differences(old, new) for new in news)


def _of_command(old: Form, new: Form, failure: OpenFailure) -> list[Tried]:
    found, word = differences(old, new), failure.cause.word or failure.cause.name
    if any(each.edit == Edit(Change.FOLDER, new.program, "", ".") for each in found):
        # The shell had been left in another folder, which is no fault of this command.
        return []
    # Where the error names a word, what else the agent changed is beside the point.
    is_kept = old.name == new.name or len(found) == 1
    if failure.cause.problem in DEFINITE and is_kept:
        found = [each for each in found if each.edit.old == word] or found
    if failure.cause.problem == Problem.NO_MODULE and is_named_in(" ".join(new.typed), word.partition(".")[0]):
        # Inline code is written anew each time, and does the job so long as it imports the module.
        found = [each for each in found if each.edit.change in (Change.PREFIX, Change.VARIABLE)] or found
    if not 0 < len(found) <= _MOST_EDITS or not all(keeps_job(each, old, new, failure) for each in found):
        return []
    harmless = all(is_harmless(each, old, new, failure) for each in found)
    return [Tried(each.edit, each.text, harmless, _is_suggested(each, failure), 1 / len(found)) for each in found]


def _is_suggested(difference: Difference, failure: OpenFailure) -> bool:
    new = difference.edit.new
    is_named_option = new.startswith("--") and len(new) > 3 and is_named_in(failure.error[:300], new)
    return is_named_option or is_hinted(failure.error, new)


def _as_other_command(old: Form, new: Form, failure: OpenFailure) -> Tried:
    difference = Difference(Edit(Change.COMMAND, "", old.name, new.name), outline_with_options(new))
    is_suggested = is_hinted(failure.error, new.name.split()[-1])
    return Tried(difference.edit, difference.text, is_harmless(difference, old, new, failure), is_suggested)


def _of_line(failure: OpenFailure, failed: Call, call: Call) -> list[Tried]:
    """Find an edit to the line and not to one command: one token replaced throughout, or quotes that let it parse."""
    old, new = (re.findall(r"\w+|&&|\|\||\S", each.command or each.target) for each in (failed, call))
    if failed.kind == "shell" and call.steps and [word for word in new if word not in "'\""] == old != new:
        return [Tried(Edit(Change.QUOTE, "", "(", "'…(…'"), "'…(…'", True)] if "(" in old else []
    pairs = {pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]}
    if len(old) != len(new) or len(pairs) != 1 or not call.steps:
        return []
    ((was, now),) = pairs
    is_joiner, is_variable = (was, now) == ("&&", ";"), f"{was}=" in failed.command and now.islower()
    if not (is_joiner or is_variable) or was not in failure.error:
        return []
    # After `;` a step runs even if the one before it has failed.
    return [Tried(Edit(Change.REPLACE, "", was, now), now, is_variable or not is_alarming(call.command))]


def _other_path(failure: OpenFailure, event: PreparedEvent) -> Tried | None:
    blamed, wanted, call = failure.cause.name, failure.path, event.call
    is_same_search = call.kind == "search" and not call.steps and call.target == failure.target
    for path in paths_needed(call, event.written.get("args", {}), event.base_folder):
        is_above = is_same_search and path == posixpath.dirname(wanted) != ""
        if (is_above or is_other_path(wanted, path)) and (call.kind != "edit" or call.tool == failure.tool):
            # A missing folder is put right by the folder in which its file turned up.
            right = path if blamed == wanted else path.removesuffix(wanted.removeprefix(blamed))
            if right != blamed and (blamed == wanted or right != path):
                is_suggested = is_hinted(failure.error, right) or is_hinted(failure.error, posixpath.basename(right))
                return Tried(Edit(Change.PATH, "", blamed, right), right, True, is_suggested)
    return None


def _of_arguments(failure: OpenFailure, event: PreparedEvent) -> Iterator[Tried]:
    cause, tool, error = failure.cause, failure.tool, failure.error
    args = event.written.get("args", {})
    old, new = failure.arguments, short_arguments(args)
    if cause.problem == Problem.UNKNOWN_WORD:
        was, now = (re.findall(r"[A-Za-z_]\w*", text) for text in (failure.target, query_in(args)))
        pairs = {pair for pair in zip(was, now, strict=False) if pair[0].lower() != pair[1].lower()}
        if len(was) == len(now) and len(pairs) == 1 and (pair := pairs.pop())[0] == cause.word:
            yield Tried(Edit(Change.REPLACE, tool, *pair), pair[1], True)
        return
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    named = [key for key in changed if key == cause.word] or [key for key in changed if is_named_in(error, key)]
    is_same_target = event.call.target == failure.target or event.call.kind == "other"
    if len(keys := named or changed) != 1 or failure.category in _PASSING or not (named or is_same_target):
        return
    key, value = keys[0], new.get(keys[0])
    harmless = is_harmless_argument(key, old.get(key), value) and cause.problem != Problem.CLIENT_HOOK
    if value is None:
        renamed = [each for each in changed if each not in old and new[each] == old[key]]
        made = Edit(Change.REPLACE, tool, key, renamed[0]) if renamed else Edit(Change.DROP, tool, key, "")
        yield Tried(made, made.new or f"without {key}", harmless)
    elif key not in old:
        yield Tried(Edit(Change.ADD, tool, "", key), f"{key} added", harmless, bool(named))
    elif (form := date_form(value.strip('"'))) != date_form(old[key].strip('"')) and form:
        yield Tried(Edit(Change.REPLACE, tool, key, f"{key}: {form}"), f"{key}: {form}", harmless)
    elif value and not is_personal(key, args.get(key)):
        # Without a complaint, an error that another value gets past may only say how things stand.
        is_complaint = named or is_named_in(error, old[key].strip('"')) or re.search(_BAD_REQUEST, error)
        if is_complaint:
            text = f"{key}: {value}"
            yield Tried(Edit(Change.REPLACE, tool, key, text), text, harmless, is_named_in(error, value.strip('"')))


def query_in(args: dict[str, object]) -> str:
    """Return a tool's longest text, without the data that is quoted in it."""
    texts = (value for value in args.values() if isinstance(value, str))
    return re.sub(r"'(?:[^']|'')*'", "", max(texts, key=len, default="")[:2000])
