"""One Claude Code tool call as an event.

Whatever sees a call, live or in a transcript, builds its event here, so the call has one id and is counted once.
"""

import re
from typing import Any, cast

from ekglog.clients.author import Author, is_denial
from ekglog.clients.claude_code import CLIENT
from ekglog.clients.readers.saved_output import saved_output
from ekglog.clients.readers.values import as_object, as_text, content_text
from ekglog.core.events import DENIAL, Event

_COMMAND_TOOLS = ("Bash", "PowerShell")
OUTPUT_TOOLS = ("BashOutput", "TaskOutput")
SHELL_TOOLS = (*_COMMAND_TOOLS, *OUTPUT_TOOLS)
OUTPUT_FOLDERS = "tool-results|tasks"
# The field in which a call's event keeps the client's name for the command that it left running.
BACKGROUND_ID = "background_id"

# How the client's own message begins when a call was refused, interrupted or dropped for a sibling's failure.
_CANCELLATIONS = (
    "The user doesn't want to proceed",
    "The user doesn't want to take this action",
    "User rejected",
    "User denied",
    "User cancelled",
    "[Request interrupted by user",
    "Interrupted by user",
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
    "Claude requested permission",
    "This command requires approval",
    "This Bash command requires approval",
    "This command contains multiple operations",
    "This Bash command contains multiple operations",
)
# Every result for which `never_ran` is true holds one of these.
NEVER_RAN_MARKS = (
    "<tool_use_error>",
    "PreToolUse:",
    "Permission to use",
    "Permission for this",
    DENIAL,
    *_CANCELLATIONS,
)
_REFUSAL = r"Permission (?:to use|for this) (?s:.){0,2000}?(?:has been|was) (?:auto-)?denied"
_HOOK_REFUSAL = r"(?:Hook )?PreToolUse:\S+ (?:hook (?:blocking )?error|denied)"
_BACKGROUNDED = r"Command (?:running in|[^\n]{0,200}?(?:moved to|backgrounded))[^\n]{0,40}?\bID: ([\w-]+)"
_INTERRUPTION = "[Request interrupted by user for tool use]"
_NO_OUTPUT = "(Bash completed with no output)"


def final_error_id(prompt_id: str) -> str:
    """Return the id of the API error that ended a turn. The prompt's id is all that the hook is told of it."""
    return prompt_id and f"{prompt_id}:failed"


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
    """Return the event for a finished call. The caller adds `time`, `source`, `checkout`, `batch` and `duration_ms`.

    `result` is the text that the model saw. `details` is the structured result, if there is one: a transcript's
    `toolUseResult` or a hook's `tool_response`. Pass `cancelled` when the client says so outside the text.
    """
    details = details or {}
    text = _unwrap(result)
    exit_code = None
    if is_error and (line := re.match(r"Exit code (-?\d{1,10})(?:\r?\n|$)", text)):
        exit_code, text = int(line[1]), text[line.end() :]

    background_id = _background_id(text, details) if name in _COMMAND_TOOLS and not is_error else ""
    interrupted = details.get("interrupted") is True and "Command timed out" not in text
    if is_error and exit_code is None and _is_hook_refusal(text):
        status = "cancelled" if is_denial(text) else "error"
    elif background_id:
        status, text = "suppressed", ""
    elif cancelled or interrupted or (is_error and _is_cancellation(text, ran=exit_code is not None)):
        status = "cancelled"
    elif is_error:
        status = "error"
    elif name in _COMMAND_TOOLS and as_object(args).get("run_in_background"):
        status = "suppressed"
    else:
        status = "success"
    if name in _COMMAND_TOOLS and status in ("success", "error"):
        text = _whole_output(result, details) or text
    # The client also reports success when `grep` exits 1.
    excused = details.get("returnCodeInterpretation") or details.get("exitMeaning")
    if status == "success" and name == "Bash" and not excused:
        exit_code = 0
    author = Author(CLIENT, session, agent_id)
    event = author.call(call_id, name, status, text, is_shell=name in SHELL_TOOLS, args=args, exit_code=exit_code)
    return cast(Event, {**event, BACKGROUND_ID: background_id}) if background_id else event


def never_ran(result: str) -> bool:
    """Return whether the client turned the call down itself, in which case it fires no hook for that call alone."""
    return result.startswith("<tool_use_error>") or _is_hook_refusal(result) or _is_cancellation(result, ran=False)


def _unwrap(text: str) -> str:
    """Return a result without what the client put around it for the model."""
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
    if text.startswith(_CANCELLATIONS) or is_denial(text):
        return True
    return text.startswith("Permission ") and re.match(_REFUSAL, text) is not None


def _is_hook_refusal(text: str) -> bool:
    return text.startswith(("PreToolUse:", "Hook PreToolUse:")) and re.match(_HOOK_REFUSAL, text) is not None


def _background_id(text: str, details: dict[str, Any]) -> str:
    """Return the client's name for a command that is still running. A subagent's result has only the text."""
    stated = as_text(details.get("backgroundTaskId"))
    found = not stated and text.startswith("Command ") and re.match(_BACKGROUNDED, text)
    return found[1] if found else stated


def _whole_output(result: str, details: dict[str, Any]) -> str:
    """Return the output that the client saved to a file for its length, or failing that the most that it kept."""
    path = as_text(details.get("persistedOutputPath"))
    if not path and "<persisted-output>" in result[:100]:
        path = result[:5000].partition("Full output saved to: ")[2].partition("\n")[0]
    return (
        path
        and (
            saved_output(path, OUTPUT_FOLDERS) or content_text([details.get("stdout"), details.get("stderr")])
        ).rstrip()
    )
