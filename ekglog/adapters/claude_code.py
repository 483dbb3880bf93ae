"""One Claude Code tool call as an event.

Whatever sees a call, live or in a transcript, builds its event here, so the call has one id and is counted once.
This module is on a hook's path: keep its imports light.
"""

from __future__ import annotations

import re
from typing import Any

from ekglog.events import Event
from ekglog.redact import redact
from ekglog.text import clip, digest, safe_name

CLIENT = "claude-code"
SHELL_TOOLS = ("Bash", "PowerShell", "BashOutput", "TaskOutput")
EXCERPT_CHARS = 600
# A pipe can hide a failing status, and then only the output shows it.
SHELL_EXCERPT_CHARS = 2000
_RANDOM_ID_CHARS = 24

# How the client's own message begins when a call was refused, interrupted or dropped for a sibling's failure.
_CANCELLATIONS = (
    r"The user doesn't want to (?:proceed|take this action)",
    r"User (?:rejected|denied|cancelled)",
    r"\[Request interrupted by user",
    r"Interrupted by user",
    r"Sibling tool call errored",
    r"Cancelled: parallel tool call",
    r"Permission (?:to use|for this) (?s:.){0,2000}?(?:has been|was) (?:auto-)?denied",
    r"Claude requested permissions? to",
    r"This (?:Bash )?command (?:requires approval|contains multiple operations)",
    r"(?:Hook )?PreToolUse:\S+ (?:hook error|denied)",
)
_INTERRUPTION = "[Request interrupted by user for tool use]"
_NO_OUTPUT = "(Bash completed with no output)"


def task_of(session: str, agent_id: str | None) -> str:
    return f"{session}/{agent_id}" if agent_id else session


def event_id(session: str, agent_id: str | None, client_id: str) -> str:
    """The id for a call, a reply or a record.

    The API's long random ids stand alone, so history copied into a forked session is not counted again.
    Gateways and local models hand out short ones, such as `call_1`, which mean something only within a task.
    """
    scope = "" if len(client_id) >= _RANDOM_ID_CHARS else f"{task_of(session, agent_id)}:"
    # An id that the writer had to redact or clip would not be found again.
    return safe_name(f"{CLIENT}:{scope}{client_id}")


def new_event(session: str, agent_id: str | None, client_id: str, **fields: object) -> Event:
    """An event that says who it is from. Fields that are None or empty are left out."""
    event = {"id": event_id(session, agent_id, client_id), "session": session, "agent": CLIENT}
    if agent_id:
        event["task_id"] = task_of(session, agent_id)
    return event | {name: value for name, value in fields.items() if value not in (None, "", {})}


def call_event(
    *,
    session: str,
    call_id: str,
    name: str,
    args: object,
    result: str,
    is_error: bool,
    agent_id: str | None = None,
    details: dict[str, Any] | None = None,
    cancelled: bool = False,
) -> Event:
    """The event for a finished call. The caller adds `time`, `source`, `checkout`, `batch` and `duration_ms`.

    `result` is the text that the model saw. `details` is the structured result, if there is one: a transcript's
    `toolUseResult` or a hook's `tool_response`. Pass `cancelled` when the client says so outside the text.
    """
    details = details or {}
    text = _unwrap(result)
    exit_code = None
    if is_error and (line := re.match(r"Exit code (-?\d{1,10})(?:\r?\n|$)", text)):
        exit_code, text = int(line[1]), text[line.end() :]

    interrupted = details.get("interrupted") is True and "Command timed out" not in text
    if cancelled or interrupted or (is_error and _is_cancellation(text, ran=exit_code is not None)):
        status = "cancelled"
    else:
        status = "error" if is_error else "success"
    if status == "success" and name == "Bash" and _exited_zero(args, details):
        exit_code = 0
    if status != "error":
        text = clip(redact(text), SHELL_EXCERPT_CHARS if name in SHELL_TOOLS else EXCERPT_CHARS)
    return new_event(
        session, agent_id, call_id, kind="tool", status=status, tool=name, args=args, exit_code=exit_code, log=text
    )


def content_text(content: object) -> str:
    """The text of a message or a result, which is a string or a list of blocks."""
    blocks = content if isinstance(content, list) else [content]
    return "\n".join(filter(None, map(_block_text, blocks)))


def _block_text(block: object) -> str:
    if not isinstance(block, dict):
        return block if isinstance(block, str) else ""
    if isinstance(text := block.get("text"), str):
        return text
    source = block.get("source")
    if isinstance(source, dict) and isinstance(data := source.get("data"), str):
        # Two different screenshots must not look like the same result again.
        return f"[attachment {digest(data)}]"
    return ""


def _unwrap(text: str) -> str:
    """A result without what the client put around it for the model."""
    text = text.rstrip()
    while text.endswith("</system-reminder>") and (start := text.rfind("<system-reminder>")) >= 0:
        text = text[:start].rstrip()
    for tag in ("tool_use_error", "error", "persisted-output"):
        if text.startswith(f"<{tag}>"):
            text = text.removeprefix(f"<{tag}>").removesuffix(f"</{tag}>").strip()
    if text.startswith("Output too large"):
        # The file has a new name on every call.
        text = re.sub(r" Full output saved to: .*", "", text, count=1)
    return "" if text == _NO_OUTPUT else text


def _is_cancellation(text: str, *, ran: bool) -> bool:
    if ran:
        # The rest is the command's own output, which may say anything.
        return text.startswith(_INTERRUPTION) or text.endswith(_INTERRUPTION)
    return re.match("|".join(_CANCELLATIONS), text) is not None


def _exited_zero(args: object, details: dict[str, Any]) -> bool:
    """The client also calls it a success when a command is still running, or when `grep` exits 1."""
    if isinstance(args, dict) and args.get("run_in_background"):
        return False
    return not any(details.get(key) for key in ("backgroundTaskId", "returnCodeInterpretation", "exitMeaning"))
