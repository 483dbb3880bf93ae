"""Takes prompts, passing calls' output and the text of edits out of an event, and leaves what lessons are made of."""

import re
from typing import Any
from zlib import crc32

import orjson

from ekglog.advice.lessons.causes import COMPLAINTS
from ekglog.advice.lessons.endings import NOTHING_FOUND
from ekglog.advice.lessons.learn import hidden_cause
from ekglog.advice.lessons.lint import as_listed, broken_rules, may_report_rules
from ekglog.core.events import Event
from ekglog.core.kinds import Status
from ekglog.parse.calls.call import command_line, describe
from ekglog.parse.calls.outcome import is_automatic_denial, true_status
from ekglog.parse.calls.shell import without_here_documents
from ekglog.parse.calls.tools import COMMAND_KEYS, FOLDER_KEYS, PATH_KEYS, TARGET_KEYS, tool_kind, without_commentary
from ekglog.parse.calls.withhold import without_quotation
from ekglog.parse.prepare import prepare

_PLACE_KEYS = frozenset((*TARGET_KEYS, *FOLDER_KEYS, "sql"))
# Whatever the tool, these arguments hold a prompt, a message or a file's text.
_CONTENT_KEY = re.compile(
    r"(?i)(?:^|_|(?-i:(?<=[a-z])(?=[A-Z])))(?:prompt|instruction|task|goal|description|summary|plan|todo|question|answer"
    r"|message|text|content|body|string|str|source|code_edit|edit|patch|diff|chars)s?$|^(?:code|script)$"
)
_EDITOR_MODE = r"[a-z_]{1,20}"
_SHORT_CHARS = 77
_MOST_LINES = 6
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def without_content(event: Event, checkout: str) -> Event:
    """Return the event, which is changed in place, with only what another host needs in order to learn from it."""
    event.pop("summary", None)
    event.pop("metrics", None)
    if event["kind"] == "tool":
        _withhold_call(event, checkout)
        return event
    args = event.pop("args", {})
    if event["kind"] == "shown" and "lessons" in args:
        event["args"] = {"lessons": args["lessons"]}
    if event.get("status") not in ("error", "suppressed"):
        event.pop("log", None)
    return event


def _withhold_call(event: Event, checkout: str) -> None:
    tool, args, log = event.get("tool", "tool"), event.get("args", {}), event.get("log", "")
    command, kind = command_line(tool, args), tool_kind(tool)
    if kind == "other" and not command and "command" in args:
        kind = describe(tool, args, checkout).kind
    is_compound = any(mark in command for mark in "|;\n")
    if event["status"] == "error" or (log and is_compound):
        # The other side cannot judge a call by output that it does not get.
        event["status"] = true_status(
            describe(tool, args, checkout), Status(event["status"]), event.get("exit_code"), log
        ).value
    status = event["status"]
    if status == "error" or (status == "cancelled" and is_automatic_denial(log)):
        if log and kind == "edit":
            event["log"] = without_quotation(log)
    elif log:
        # That a call said something, that a search found nothing, or that a step complained, decides what it proves.
        said = _complaints(event, checkout) if is_compound and status == "success" else []
        if command and may_report_rules(log) and (call := describe(tool, args, checkout)).kind in ("check", "run"):
            said += as_listed(broken_rules(call, log))
        if kind == "search" and log[:20].lower().startswith(NOTHING_FOUND):
            said = ["No matches"]
        event["log"] = "\n".join([*said, f"[withheld {_checksum(log)}]"])
    if args:
        event["args"] = _arguments(tool, args, "shell" if command else kind, has_failed=status == "error")


def _complaints(event: Event, checkout: str) -> list[str]:
    """Return the lines in which a step of a passing command refused a path or an option of that command."""
    log = event["log"]
    if not any(map(log.__contains__, COMPLAINTS)):
        return []
    found = hidden_cause(prepare(event, 0, checkout))
    words = [found.word or found.name] if found else []
    lines = log.splitlines() if words else []
    return [line[:400] for line in lines if any(map(line.__contains__, COMPLAINTS)) or line in words][:_MOST_LINES]


def _arguments(tool: str, args: dict[str, Any], kind: str, *, has_failed: bool) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for key, value in without_commentary(tool, args).items():
        if kind == "shell" and key in COMMAND_KEYS and isinstance(value, str | list):
            kept[key] = _command(value) if isinstance(value, str) else [_command(str(word)) for word in value]
        elif isinstance(value, str) and (
            key in _PLACE_KEYS or (key == "command" and re.fullmatch(_EDITOR_MODE, value))
        ):
            kept[key] = value
        elif kind in ("edit", "code"):
            kept[key] = value if isinstance(value, int | float | None) else _withheld(value)
        else:
            kept[key] = _argument(key, value, depth=3 if has_failed else 0)
    if kind == "edit" and args.keys().isdisjoint(PATH_KEYS) and (files := describe(tool, args, "").written):
        kept["files"] = "\n".join(f"*** Update File: {file}" for file in files)
    return kept


def _command(text: str) -> str:
    return without_here_documents(text) if "<<" in text else text


def _argument(key: str, value: Any, depth: int) -> Any:
    """Keep a number or a short choice. An error may blame a longer or a nested value, so those stay within `depth`."""
    if isinstance(value, int | float | None):
        return value
    if _CONTENT_KEY.search(key[-40:]):
        return _withheld(value)
    if isinstance(value, str):
        return value if len(value) <= (200 if depth else _SHORT_CHARS) else _withheld(value)
    if depth and isinstance(value, dict):
        return {inner: _argument(inner, item, depth - 1) for inner, item in value.items()}
    return [_argument(key, item, depth - 1) for item in value] if depth else _withheld(value)


def _withheld(value: Any) -> dict[str, str]:
    """Return an object to stand for the value. A text would be taken for a short argument, and be offered as a fix."""
    return {"withheld": _checksum(value if isinstance(value, str) else orjson.dumps(value, default=str).decode())}


def _checksum(text: str) -> str:
    """Return enough to tell a repeat and too little to guess the text, in letters, as the fold ignores digits."""
    return f"{crc32(text.encode(errors='replace')) & 0xFFFF:04x}".translate(_AS_LETTERS)
