"""A tool event, reduced to what is needed to compare it with another. Nothing here redacts."""

import re
import shlex
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import orjson

from ekglog.core.kinds import CallKind, Category
from ekglog.core.text import clip
from ekglog.parse.calls import programs
from ekglog.parse.calls.formatters import checks_format
from ekglog.parse.calls.shell import Step, main_steps, split_steps
from ekglog.parse.calls.tools import COMMAND_KEYS, PATH_KEYS, TARGET_KEYS, tool_kind, without_commentary

_COMMAND_CHARS = 8000
_TARGET_CHARS = 300
_MOST_STEPS = 12
_KINDS_BY_WEIGHT = tuple(CallKind)
_NAMES_BY_CATEGORY = {
    Category.TEST_FAILURE: ("test", "jest", "spec"),
    Category.LINT_ERROR: ("lint", "ruff", "vet", "clippy"),
    Category.BUILD_ERROR: ("build", "tsc", "type", "compile", "mypy"),
}


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    """One object is shared by all equal calls and hashes by identity, so caches keyed on it are quick."""

    tool: str
    kind: CallKind
    # The file, pattern or command line, relative to the checkout.
    target: str
    # Keys, only ever compared, for what succeeds if the call does. The last is what fails if it fails.
    operations: tuple[str, ...]
    # As patterns name it: `Read`, `Bash:git commit`.
    name: str
    steps: tuple[Step, ...] = ()
    # The command exits 0 whatever becomes of its work, as with `|| true` or `&`.
    muted: bool = False
    # The files whose text the call replaces.
    written: tuple[str, ...] = ()
    # A shell call's whole command line, of which `target` may be only the ends.
    command: str = ""

    @property
    def command_name(self) -> str:
        """Return the short name of a shell call's main step, such as `git commit`, or else the tool's name."""
        return self.name.removeprefix(f"{self.tool}:")


class StepRole(NamedTuple):
    """What one step of a command does, and its short name, such as `git commit`."""

    kind: CallKind
    name: str


def fingerprint(tool: str, args: dict[str, Any] | None) -> int:
    """Return a checksum that is the same for exactly the same call."""
    spelled = orjson.dumps(without_commentary(tool, args or {}), option=orjson.OPT_SORT_KEYS)
    return crc32(spelled, crc32(tool.encode()))


def describe(tool: str, args: dict[str, Any] | None, checkout: str) -> Call:
    """Return the call. Its texts may be stored or shown only if the tool and the arguments were redacted."""
    if not args:
        return _plain_call(tool, tool_kind(tool), "", checkout)
    kind = _kind_with(tool, args)
    if kind == CallKind.SHELL and (command := command_line(tool, args)):
        return _shell_call(tool, clip(command, _COMMAND_CHARS), checkout)
    for key in PATH_KEYS if kind in (CallKind.READ, CallKind.EDIT) else TARGET_KEYS:
        if type(target := args.get(key)) is str:
            return _plain_call(tool, kind, target[:_COMMAND_CHARS], checkout)
    if kind == CallKind.EDIT:
        return _patch_call(tool, args, checkout)
    return _plain_call(tool, kind, _identifier(args), checkout)


def _kind_with(tool: str, args: dict[str, Any]) -> CallKind:
    if (kind := tool_kind(tool)) == CallKind.OTHER and "command" in args:
        # Editors with several modes also have a `command`, but they name a file beside it.
        return CallKind.SHELL if "path" not in args else CallKind.READ if args["command"] == "view" else CallKind.EDIT
    return kind


def command_line(tool: str, args: dict[str, Any]) -> str:
    """Return a shell call's command as it was given, or an empty text for any other call."""
    for key in COMMAND_KEYS if _kind_with(tool, args) == CallKind.SHELL else ():
        command = args.get(key)
        if type(command) is list:
            command = shlex.join(map(str, command))
        if type(command) is str and command.strip():
            return command
    return ""


def relative(text: str, checkout: str) -> str:
    """Return `text` with its paths relative to the checkout, so that two clones or worktrees compare equal."""
    if len(checkout) < 2 or checkout not in text:
        return text
    return re.sub(r"(?<![\w./-])" + re.escape(checkout) + r"(?:(/)(?=[\w.])|/?(?![\w.-]))", _relative_path, text)


def _relative_path(found: re.Match[str]) -> str:
    return "" if found[1] else "."


def _identifier(args: dict[str, Any]) -> str:
    return next(
        (str(value) for key, value in sorted(args.items()) if key.endswith("_id") and type(value) in (str, int)), ""
    )


def _target(text: str, checkout: str) -> str:
    return clip(relative(text, checkout).removeprefix("./"), _TARGET_CHARS)


@lru_cache(maxsize=4096)
def _plain_call(tool: str, kind: CallKind, target: str, checkout: str) -> Call:
    target = _target(target, checkout)
    if kind == CallKind.EDIT and target:
        return Call(tool, kind, target, (f"write {target}",), tool, written=(target,))
    return Call(tool, kind, target, (f"{tool} {target}",), tool)


def _patch_call(tool: str, args: dict[str, Any], checkout: str) -> Call:
    patch = "\n".join(value for value in args.values() if type(value) is str)
    named = re.findall(r"(?m)^(?:\*\*\* (?:Update|Add|Delete) File: |\+\+\+ b/)(.+)", patch)[:_MOST_STEPS]
    files = [_target(file.strip(), checkout) for file in named]
    if not files:
        return _plain_call(tool, CallKind.EDIT, "", checkout)
    return Call(tool, CallKind.EDIT, files[-1], tuple(f"write {file}" for file in files), tool, written=tuple(files))


@lru_cache(maxsize=4096)
def _shell_call(tool: str, command: str, checkout: str) -> Call:
    command = relative(command, checkout).strip()
    steps = tuple(split_steps(command)[-2 * _MOST_STEPS :])
    if not steps:
        return _plain_call(tool, CallKind.SHELL, command, checkout)
    return _call_of_steps(tool, command, steps)


def _call_of_steps(tool: str, command: str, steps: tuple[Step, ...]) -> Call:
    main = main_steps(steps)[-_MOST_STEPS:]
    described = [describe_step(step) for step in main]
    kind, name = min(reversed(described), key=lambda role: _KINDS_BY_WEIGHT.index(role.kind))
    written = tuple(file.removeprefix("./") for step in main for file in _files_written(step))
    ran = [f"run {clip(' '.join(step.words), _TARGET_CHARS)}" for step in main]
    muted = any(
        step.joiner in ("||", "&") or (step.writes and step.joiner in (";", "\n") and step_kind != CallKind.EDIT)
        for step, (step_kind, _) in zip(main, described, strict=True)
        if step_kind == kind
    )
    operations = (*(f"write {file}" for file in written), *ran)
    return Call(tool, kind, clip(command, _TARGET_CHARS), operations, f"{tool}:{name}", steps, muted, written, command)


@lru_cache(maxsize=1024)
def up_to_culprit(call: Call, error: str = "", category: Category = Category.NONE) -> Call:
    """Cut a command off after the step that most likely failed: the one the error names, else the weightiest."""
    main = main_steps(call.steps)
    if len(main) < 2:
        return call

    def suspicion(step: Step) -> tuple[bool, bool, int]:
        kind, name = describe_step(step)
        fits = any(word in name for word in _NAMES_BY_CATEGORY.get(category, ()))
        return f"{step.words[0]}: " in error, fits and kind == CallKind.CHECK, -_KINDS_BY_WEIGHT.index(kind)

    end = call.steps.index(max(reversed(main), key=suspicion)) + 1
    while end < len(call.steps) and call.steps[end].is_filter:
        end += 1
    return _call_of_steps(call.tool, call.command, call.steps[:end])


@lru_cache(maxsize=4096)
def describe_step(step: Step) -> StepRole:
    words = programs.launched(step.words)
    program, name = words[0], programs.short_name(words)
    if programs.is_check(name) or checks_format(words):
        return StepRole(CallKind.CHECK, name)
    if program in programs.FILE_CHANGERS or _files_written(step):
        return StepRole(CallKind.EDIT, name)
    if program in programs.SEARCHERS and not {"-exec", "-execdir", "-delete"}.intersection(words):
        return StepRole(CallKind.SEARCH, name)
    if program in programs.READERS:
        return StepRole(CallKind.READ, name)
    if program in programs.FETCHERS:
        return StepRole(CallKind.WEB, name)
    inspects = program in programs.SET_UP or (program == "git" and name[4:] in programs.GIT_QUERIES)
    return StepRole(CallKind.INSPECT if inspects else CallKind.RUN, name)


def _files_written(step: Step) -> list[str]:
    program, *rest = step.words
    if step.writes and (program in programs.READERS or program in programs.SET_UP):
        return [step.writes]
    in_place = program in ("sed", "perl") and any(word.startswith(("-i", "-pi", "--in-place")) for word in rest)
    return rest[-1:] if in_place else []
