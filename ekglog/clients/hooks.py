"""What the three clients' hooks have in common: the input's frame, the output, and a look at the transcript."""

from __future__ import annotations

import os

from ekglog.base.system import open_without_waiting, read_at
from ekglog.clients.author import Author
from ekglog.clients.moment import Moment
from ekglog.readers.values import Record, as_text, parse_object

TAIL_BYTES = 1 << 18
_STAGES = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "BeforeAgent": "prompt",
    "PreToolUse": "before",
    "BeforeTool": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "PostToolBatch": "after",
    "AfterTool": "after",
    "SessionEnd": "end",
}


def event_name(payload: Record) -> str:
    return as_text(payload.get("hook_event_name"))


def begin(client: str, payload: Record) -> tuple[Moment, Author]:
    """The moment without its calls, and whose they are."""
    author = Author(client, as_text(payload.get("session_id")), as_text(payload.get("agent_id")))
    moment = Moment(_STAGES.get(event_name(payload), "other"), author.session, author.task, as_text(payload.get("cwd")))
    if moment.stage == "prompt":
        moment.prompt = as_text(payload.get("prompt"))
    elif moment.stage == "before" and (tool := as_text(payload.get("tool_name"))):
        moment.upcoming = {"tool": tool, "args": payload.get("tool_input")}
    return moment, author


def added_context(payload: Record, text: str, heard: tuple[str, ...]) -> Record | None:
    """Exactly these keys: Codex drops the context if there is one that it does not know."""
    name = event_name(payload)
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if name in heard else None


def refusal(reason: str) -> Record:
    verdict = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": verdict}


def transcript_records(path: str, *marks: bytes, size: int = TAIL_BYTES, head: bool = False) -> list[Record]:
    """The records in a file's last (or first) `size` bytes that hold one of the marks. Empty on a fault."""
    try:
        fd = open_without_waiting(path)
        try:
            start = 0 if head else max(os.fstat(fd).st_size - size - 1, 0)
            lines = read_at(fd, start, size + 1).split(b"\n")
        finally:
            os.close(fd)
    except (OSError, ValueError):
        return []
    whole = (line for line in lines[1 if start else 0 :] if line.rstrip().endswith(b"}"))
    return list(filter(None, (parse_object(line) for line in whole if any(mark in line for mark in marks))))
