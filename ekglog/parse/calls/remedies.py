"""Which calls could be the fix for an error."""

import re
from functools import lru_cache

from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call, describe_step
from ekglog.parse.calls.formatters import checks_format, formats
from ekglog.parse.calls.shell import Step, Words, main_steps

_STAYS_SET = ("cd", "source", ".", "export")
_MAKES_SOMETHING = ("fix", "format", "fmt", "write", "build", "compile", "generate", "install", "update", "make")
_ONLY_LOOKS = ("ps", "pgrep", "lsof", "whoami", "id", "date", "df", "uname", "env", "printenv", "man")
_LOOKING_WORDS = frozenset(("list", "ls", "show", "ps", "logs", "status", "view", "get", "info", "version", "-V", "-v"))
_LOOKUP_VERBS = ("get", "list", "search", "find", "read", "calc", "think", "ask")
_NOTE_KEEPING = ("todo", "plan", "toolsearch", "taskcreate", "taskupdate", "tasklist", "taskget")
_EDITING_TOOL = r"edit|(?<!dis)patch|replace|insert_(?:at|after|before)|(?:write|create|move|update)_?(?:text_)?file"


@lru_cache(maxsize=4096)
def changing_steps(call: Call) -> tuple[Step, ...]:
    """Return the steps of a shell call that can have changed something, other than edits of a file's text."""
    return tuple(step for step in main_steps(call.steps) if _can_change(step))


@lru_cache(maxsize=4096)
def may_change_things(call: Call) -> bool:
    if call.steps:
        return bool(call.written or changing_steps(call))
    return call.kind in ("edit", "code", "shell") or (call.kind == "other" and not is_bookkeeping(call.tool))


@lru_cache(maxsize=4096)
def edits_files(call: Call) -> bool:
    """Tell whether a call is a way of editing code: an editing tool, a patch, or a script written for the occasion."""
    if call.steps:
        return bool(call.written) or any(_is_edit(programs.launched(step.words)) for step in call.steps)
    name = call.tool.rpartition("__")[2].lower()
    return call.kind == "edit" or (call.kind == "other" and bool(re.search(_EDITING_TOOL, name)))


def _is_edit(words: Words) -> bool:
    if words[0] == "git":
        return programs.short_name(words)[4:] in ("apply", "am", "checkout", "restore", "revert", "cherry-pick")
    has_own_script = words[0] in programs.INTERPRETERS and any(word.startswith("input:") for word in words)
    return has_own_script or words[0] in ("apply_patch", "applypatch", "patch", "ed")


def is_bookkeeping(tool: str) -> bool:
    """Tell from its name whether a tool only looks something up or keeps the agent's own notes."""
    name = tool.rpartition("__")[2].lower()
    return name.startswith(_LOOKUP_VERBS) or any(word in name for word in _NOTE_KEEPING)


def _can_change(step: Step) -> bool:
    kind, name = describe_step(step)
    words = programs.launched(step.words)
    if formats(words) or checks_format(words):
        return formats(words)
    if kind == "check":
        return any(word in part for part in (name, *(w for w in words if w[:2] == "--")) for word in _MAKES_SOMETHING)
    if words[0] in _STAYS_SET:
        return words != ("cd", ".")
    if kind == "edit":
        return words[0] in programs.FILE_CHANGERS
    looks = words[0] in _ONLY_LOOKS or not _LOOKING_WORDS.isdisjoint(words[1:3])
    return kind == "run" and not looks and programs.DRY_FLAGS.isdisjoint(words)
