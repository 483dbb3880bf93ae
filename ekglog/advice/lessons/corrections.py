"""Tells whether a call is the failed one put right, and what was changed. In doubt, it is not."""

import posixpath
import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from ekglog.advice.lessons.argument_fixes import fixes_of_retry, other_name
from ekglog.advice.lessons.fixes import TriedFix
from ekglog.advice.lessons.matching import command_name, is_about, paths_needed, small_arguments, spell, written_form
from ekglog.advice.lessons.rows import OpenFailure
from ekglog.advice.lessons.safety import (
    drops_only_refused_options,
    is_harmless_argument,
    is_harmless_variant,
    is_safeguard,
    respects_refusal,
)
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call
from ekglog.parse.calls.shell import Step
from ekglog.parse.calls.variants import Relation, is_respelling, relation_to_failure
from ekglog.parse.prepared import PreparedEvent

# With these problems, the subject is one word of the command, and the fix is whatever takes its place.
_ONE_WORD = ("no_program", "no_subcommand", "bad_option", "bad_value", "unquoted_glob", "bsd_sed", "unknown_word")
WHOLE_COMMAND = ("no_joiner", "reserved_variable")
_NO_OTHER_WAY = ("folder", "ignored", "etiquette", "moved_shell", "bad_url", "no_tool", "hook_rewrote")
_PURPOSES = {
    "test": r"test|spec|jest|mocha",
    "types": r"type-?check|types|tsc|mypy|pyright",
    "format": r"format|fmt|prettier|black",
    "lint": r"lint|ruff|clippy|vet|rubocop",
    "build": r"build|compile",
    "install": r"install|\bci\b|\bsync\b",
    "start": r"\b(?:dev|start|serve)\b",
}
_CALLS_FOR_A_REPLACEMENT = 3
_GUARDS = ("client_hook", "git_hook", "sandbox")
_LOOKING = ("read", "search", "inspect")


def find_corrections(failure: OpenFailure, event: PreparedEvent) -> list[TriedFix]:
    """Return the ways in which the call's change can be told. There are none if it is no correction."""
    exact, call = _exact_correction(failure, event), event.call
    is_retry = call.kind == "other" and call.tool == failure["attempt"]["tool"]
    if is_retry and failure["subject"]["problem"] in ("bad_argument", "unknown_name", "failing_tool"):
        return fixes_of_retry(failure, exact, call.tool, event.written.get("args", {}))
    return [exact] if exact else []


def _exact_correction(failure: OpenFailure, event: PreparedEvent) -> TriedFix | None:
    problem, call, args = failure["subject"]["problem"], event.call, event.written.get("args", {})
    if problem in _NO_OTHER_WAY:
        return None
    if problem == "missing":
        return _other_path(failure, call, paths_needed(call, args, event.base_folder))
    if problem == "unknown_part":
        return other_name(failure, call.tool, args) if call.tool == failure["attempt"]["tool"] else None
    if not call.steps:
        return _other_argument(failure, call, args) if call.tool == failure["attempt"]["tool"] else None
    if not failure["written"]:
        return None
    if problem in WHOLE_COMMAND:
        new = [word for step in call.steps for word in (*step.raw, step.joiner) if word]
        is_close = SequenceMatcher(None, failure["written"], new).ratio() >= 0.6
        return (
            _variant(failure, call, call.steps[0], new)
            if is_close and not is_about(failure["subject"], call, args, "")
            else None
        )
    return _other_command(failure, call, event.base_folder)


def _other_path(failure: OpenFailure, call: Call, paths: list[str]) -> TriedFix | None:
    """Find the right file or folder: the same name elsewhere, a near name in the same folder, or the folder above."""
    blamed, wanted = failure["subject"]["name"], failure["path"]
    for path in paths if call.kind != "edit" or failure["attempt"]["tool"] == call.tool else ():
        is_same_search = call.kind == "search" and not call.steps and call.target == failure["attempt"]["words"][0]
        if (
            is_respelling(wanted, path)
            or _is_near_name(wanted, path)
            or _is_same_module(wanted, path)
            or (is_same_search and path == posixpath.dirname(wanted) != "")
        ):
            # A missing folder is put right by the folder in which its file turned up.
            right = path if blamed == wanted else path.removesuffix(wanted.removeprefix(blamed))
            if right != blamed and (blamed == wanted or right != path):
                is_named = (
                    posixpath.basename(right) != posixpath.basename(blamed)
                    and posixpath.basename(right) in failure["error"]
                )
                return TriedFix(
                    right,
                    "instead",
                    call.tool,
                    right,
                    [right],
                    True,
                    right,
                    is_named or right in failure["error"].split(),
                    failed_call=blamed,
                )
    return None


@lru_cache(maxsize=1024)
def _is_near_name(wanted: str, path: str) -> bool:
    (folder, old), (other_folder, new) = posixpath.split(wanted), posixpath.split(path)
    if folder != other_folder or old == new or bool(re.search("test|spec", old)) != bool(re.search("test|spec", new)):
        return False
    (old_stem, old_type), (new_stem, new_type) = posixpath.splitext(old), posixpath.splitext(new)
    if old_stem == new_stem:
        return True
    has_other_number = re.sub(r"\d", "", old) == re.sub(r"\d", "", new)
    return old_type == new_type and not has_other_number and SequenceMatcher(None, old_stem, new_stem).ratio() >= 0.6


@lru_cache(maxsize=1024)
def _is_same_module(wanted: str, path: str) -> bool:
    """Tell whether one is a module as a file and the other the same as a folder, as `a.rs` and `a/mod.rs` are."""
    old, new = (re.sub(r"(?:/(?:mod|index|__init__|init))?\.\w+$", "", each) for each in (wanted, path))
    return old == new and wanted.count("/") != path.count("/") and new != path and old != wanted


def _other_argument(failure: OpenFailure, call: Call, args: Mapping[str, Any]) -> TriedFix | None:
    old, new = {key: value for key, value in failure["arguments"].items() if value}, small_arguments(args)
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    subject = failure["subject"]
    if subject["problem"] == "too_big":
        changed = ["limit"] if "limit" in changed and call.target == failure["attempt"]["words"][0] else []
    elif subject["word"] in changed:
        renamed = [key for key in changed if key not in old and new[key] == old.get(subject["word"])]
        changed = renamed[:1] or [subject["word"]]
    elif subject["word"] or call.target != failure["attempt"]["words"][0]:
        return None
    if len(changed) != 1 or ((key := changed[0]) not in new and key in args):
        return None
    harmless = is_harmless_argument(key, old.get(key), new.get(key))
    failed = f"{key}: {old[key]}" if key in old else ""
    if key not in new:
        return TriedFix(
            f"-{key}", "instead", call.tool, f"without {key}", [], harmless, call.tool, dropped=key, failed_call=failed
        )
    if key not in old and subject["word"] not in ("", key):
        return TriedFix(key, "instead", call.tool, key, [], harmless, call.tool)
    text = f"{key}: {new[key]}"
    return TriedFix(text, "instead", call.tool, text, [text], harmless, call.tool, failed_call=failed)


def _other_command(failure: OpenFailure, call: Call, checkout: str) -> TriedFix | None:
    subject, old = failure["subject"], tuple(failure["attempt"]["words"])
    is_word = subject["problem"] in _ONE_WORD
    for step in call.steps:
        if step.words[0] in programs.SET_UP or (step.is_filter != failure["is_filter"] and step.words[0] != old[0]):
            continue
        relation = relation_to_failure(failure["attempt"], _step_alone(call, step))
        new = written_form(call, step, checkout)
        if new == failure["written"]:
            return None
        if subject["problem"] == "red_check":
            # Anything but the same check under another wrapper, variable or package manager may simply check less.
            is_sibling = (
                relation is Relation.VARIANT and step.words[0] != old[0] and failure["attempt"]["category"] == "unknown"
            )
            if (relation is Relation.SAME or is_sibling) and "cd" not in (new[0], failure["written"][0]):
                return _variant(failure, call, step, new)
            continue
        inner, was = programs.launched(step.words), programs.launched(old)
        is_close = inner[0] == was[0] and command_name(inner) == command_name(was) and is_word
        is_close |= subject["problem"] == "not_executable" and _is_interpreted(list(old), list(step.words))
        if relation in (Relation.SAME, Relation.VARIANT) or (is_close and programs.DRY_FLAGS.isdisjoint(inner)):
            return _variant(failure, call, step, new)
        if _replaces(failure, call, step):
            name, text = command_name(inner), spell(new)
            harmless = _is_allowed(failure, new)
            return TriedFix(
                name,
                "instead",
                call.tool,
                text,
                name.split(),
                harmless,
                inner[0],
                name in failure["error"] and " " in name,
                failed_call=spell(failure["written"]),
            )
    return None


@lru_cache(maxsize=1024)
def _step_alone(call: Call, step: Step) -> Call:
    return Call(call.tool, call.kind, "", (f"run {' '.join(step.words)}",), call.name, (step,))


def _is_interpreted(old: list[str], new: list[str]) -> bool:
    """Tell whether the only change is an interpreter before the script, as in `sh gradlew` for `./gradlew`."""
    was, words = ([word.removeprefix("./") for word in each] for each in (old, new))
    return any(
        programs.program_name(word) in programs.INTERPRETERS and words[:at] + words[at + 1 :] == was
        for at, word in enumerate(words)
    )


def _is_suggested(failure: OpenFailure, old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """Tell whether the error offers the new subcommand or script in place of the one that does not exist."""
    hint = re.search(r"(?is)(?:did you mean|similar)(.{0,160})", failure["error"])
    *_, word = command_name(new).split()
    if not hint or failure["subject"]["problem"] != "no_subcommand" or old[0] != new[0]:
        return False
    return word not in (new[0], "run", "help", "list") and word in re.findall(r"[\w:-]*\w", hint[1])


def _replaces(failure: OpenFailure, call: Call, step: Step) -> bool:
    """Tell whether another command does the failed one's job: it has the same purpose, or works on the same thing."""
    old, new = programs.launched(tuple(failure["attempt"]["words"])), programs.launched(step.words)
    if (
        failure["calls"] > _CALLS_FOR_A_REPLACEMENT
        or not programs.DRY_FLAGS.isdisjoint(new)
        or command_name(old) == command_name(new)
    ):
        return False
    if failure["subject"]["problem"] in ("bad_option", "bad_value") and old[0] != new[0]:
        return False
    if _is_suggested(failure, old, new):
        return True
    if _purpose(old) or _purpose(new):
        return _purpose(old) == _purpose(new)
    if (call.kind in _LOOKING or re.search(r" (?:view|list|show|get)$", command_name(new))) and not failure[
        "only_looks"
    ]:
        return False
    things = [word for word in old[len(command_name(old).split()) :] if not word.startswith("-") and len(word) > 1]
    return any(thing in re.split(r"[\s/=@]", " ".join(new[1:])) or thing in new for thing in things)


@lru_cache(maxsize=1024)
def _purpose(words: tuple[str, ...]) -> str:
    name = command_name(words)
    return next((purpose for purpose, pattern in _PURPOSES.items() if re.search(pattern, name)), "")


def _variant(failure: OpenFailure, call: Call, step: Step, new: list[str]) -> TriedFix | None:
    subject, old = failure["subject"], failure["written"]
    edits = [
        (old[a:b], new[c:d]) for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes() if tag != "equal"
    ]
    word = subject["word"] or subject["name"]
    if subject["problem"] in (*_ONE_WORD, *WHOLE_COMMAND):
        edits = [edit for edit in edits if any(word in each for each in edit[0])][:1] or edits
    removed = [each for edit in edits for each in edit[0] if each not in new]
    added = [each for edit in edits for each in edit[1] if each not in old]
    if subject["problem"] == "inactive_venv" and not is_activation(added):
        return None
    replacement, dropped = spell([each for each in added if each != "&&"]), ""
    if subject["problem"] == "bad_value" and added:
        replacement = ",".join(part for part in re.split("[=,]", added[0]) if part not in re.split("[=, ]", spell(old)))
    elif subject["problem"] == "bad_option":
        # An option's value is not part of the lesson, and a file that comes after it is no replacement.
        replacement = spell([each.partition("=")[0] for each in added if each.startswith("-")])
        replacement = f"-- {word}" if replacement == "--" else replacement
    if not replacement:
        if not removed:
            return None
        dropped, added = word if any(word in each for each in removed) else removed[0], []
    is_quoting = subject["problem"] == "unquoted_glob" and any(
        each.replace("'", "").replace('"', "") == word for each in added
    )
    key = "quotes" if is_quoting else re.sub(r"\b\d+\b", "", replacement) or f"-{dropped}"
    program = programs.launched(step.words)[0]
    marks = added or command_name(programs.launched(step.words)).split()
    suggested = len(replacement) > 3 and replacement in failure["error"] and subject["problem"] != "bad_value"
    return TriedFix(
        key,
        "instead",
        call.tool,
        spell(new),
        marks,
        _is_allowed(failure, new),
        program,
        suggested,
        replacement,
        dropped,
        spell(old),
    )


def is_activation(words: list[str]) -> bool:
    return bool(re.search(r"venv|activate|\b(?:uv|poetry|pipenv|pdm|hatch|conda) run", " ".join(words)))


def _is_allowed(failure: OpenFailure, new: list[str]) -> bool:
    subject, old, error = failure["subject"], failure["written"], failure["error"]
    problem, failed, tried = subject["problem"], " ".join(old), " ".join(new)
    if problem in _GUARDS and not respects_refusal(failed, tried, error, by_sandbox=problem == "sandbox"):
        return False
    if problem == "bad_option" and drops_only_refused_options(failed, tried, error):
        return True
    if problem == "not_executable" and _is_interpreted(old, new):
        return True
    wrapper = {"no_subcommand": subject["owner"], "no_program": subject["name"]}.get(problem)
    if wrapper and wrapper in old[:-1] and wrapper not in programs.KNOWN and not is_safeguard(wrapper):
        # Leaving out a wrapper that is missing, or that does not know the program, turns nothing off.
        bare = [word for word in old if word != wrapper]
        old = bare if problem == "no_subcommand" or bare == new else old
    meant = next((word for word in new if programs.program_name(word) in programs.KNOWN), "")
    if problem == "no_program" and is_respelling(subject["name"], programs.program_name(meant)):
        old = [meant if word == subject["name"] else word for word in old]
    return is_harmless_variant(" ".join(old), " ".join(new))
