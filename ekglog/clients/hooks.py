"""What clients' hooks share: the meaning of their input, the usual JSON shapes, and a look at the transcript."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, cast

from ekglog.clients.author import Author
from ekglog.clients.readers.records import read_edge
from ekglog.clients.readers.values import Record, as_text, parse_object
from ekglog.core.events import Event

TAIL_BYTES = 1 << 18
Stage = Literal["start", "prompt", "before", "after", "end", "other"]
# The events of Claude Code, which several clients copy, and the fields that those about a call must have.
STAGES: dict[str, Stage] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "PostToolBatch": "after",
    "SessionEnd": "end",
}
NEEDS = {
    "PreToolUse": ("tool_name",),
    "PostToolUse": ("tool_name", "tool_response"),
    "PostToolUseFailure": ("tool_name",),
    "PostToolBatch": ("tool_calls",),
}
# These are the fields of Copilot CLI and of Cursor, which can run the hooks of other clients.
_UNCOMMON_FIELDS = frozenset(("tool_result", "toolResult", "tool_output", "cursor_version", "conversation_id"))


@dataclass
class HookInput:
    """What a client's hook input means, in terms that are the same for every client."""

    stage: Stage
    session: str
    # The session, or the subagent's own task.
    task: str
    # Calls that have just ended. The session adds `source` and `checkout`, and `time` where it is missing.
    events: list[Event] = field(default_factory=list)
    # Calls that an earlier hook may have recorded already. Those whose id is new are appended.
    recovered: list[Event] = field(default_factory=list)
    # At the stage `start`, whether the model still has an earlier context, and whether that is another session's.
    resumed: bool = False
    forked: bool = False
    # At the stage `prompt`, what the user typed.
    prompt: str = ""
    # At the stage `before`, the call's `tool` and `args`, as its event will have them.
    upcoming: Event | None = None


def event_name(payload: Record) -> str:
    return as_text(payload.get("hook_event_name"))


def project_folders(payload: Record, variable: str | None) -> list[str]:
    """Return the agent's folder, and then the project's by the client's variable, since a `cd` may have left that."""
    cwd = payload.get("cwd")
    return list(filter(None, (cwd if isinstance(cwd, str) else ".", variable and os.environ.get(variable))))


def has_common_shape(payload: Record, needs: Mapping[str, tuple[str, ...]] = NEEDS) -> bool:
    """Return whether `read_common_fields` fits the input, and its event has the fields that `needs` lists for it.

    An event that is not listed is harmless, unless it holds a call's result, which would be lost.
    """
    name = event_name(payload)
    if not name or not _UNCOMMON_FIELDS.isdisjoint(payload):
        return False
    return all(each in payload for each in needs[name]) if name in needs else "tool_response" not in payload


def transcript_parts(payload: Record) -> tuple[str, str, str]:
    """Return the last three names in the transcript's path. They tell apart clients whose fields are alike."""
    *_, outer, folder, file = f"//{as_text(payload.get('transcript_path'))}".split("/")
    return outer, folder, file


def read_common_fields(client: str, payload: Record, stages: Mapping[str, Stage] = STAGES) -> tuple[HookInput, Author]:
    """Return the input without its calls, and whose they are."""
    author = Author(client, as_text(payload.get("session_id")), as_text(payload.get("agent_id")))
    hook_input = HookInput(stages.get(event_name(payload), "other"), author.session, author.task)
    if hook_input.stage == "start":
        source = as_text(payload.get("source"))
        hook_input.resumed, hook_input.forked = source in ("resume", "fork"), source == "fork"
    elif hook_input.stage == "prompt":
        hook_input.prompt = as_text(payload.get("prompt"))
    elif hook_input.stage == "before" and (tool := as_text(payload.get("tool_name"))):
        hook_input.upcoming = {"tool": tool, "args": cast("Record", payload.get("tool_input"))}
    return hook_input, author


def added_context(
    payload: Record, text: str, stages: Mapping[str, Stage] = STAGES, unheard: tuple[Stage, ...] = ()
) -> Record | None:
    """Return the output that adds context, if the model hears it at this stage. Codex drops it for any other key."""
    if stages.get(name := event_name(payload), "other") in ("end", "other", *unheard):
        return None
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}


def refusal(reason: str) -> Record:
    verdict = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": verdict}


def transcript_records(path: str, *marks: bytes, size: int = TAIL_BYTES, head: bool = False) -> list[Record]:
    """Return the records in a file's last (or first) `size` bytes that hold one of the marks. Empty on a fault."""
    lines = read_edge(path, size + 1, head=head).data.split(b"\n")
    whole = (line for line in lines if line.rstrip().endswith(b"}"))
    return list(filter(None, (parse_object(line) for line in whole if any(mark in line for mark in marks))))
