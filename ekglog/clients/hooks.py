"""What clients' hooks share: the meaning of their input, the usual JSON shapes, and a look at the transcript."""

import os
import re
from collections.abc import Callable, Mapping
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
_TRANSCRIPTS = {
    "claude-code": r"/projects/[^/]*/[^/]*$",
    "codex": r"/rollout-[^/]*$",
    "copilot-cli": r"/events\.jsonl$",
    "gemini-cli": r"/chats/session-[^/]*$",
}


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
    # What `ekglog status` should say of a gap in this input.
    fault: str = ""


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


def is_from(client: str, payload: Record, others_fields: tuple[str, ...]) -> bool:
    """Tell apart clients whose input is alike: by where its transcript lies, or else by fields that only others send.

    The client may send such a field one day, which is why the transcript outweighs it.
    """
    path = f"/{as_text(payload.get('transcript_path'))}"
    owners = [name for name, place in _TRANSCRIPTS.items() if re.search(place, path)]
    return client in owners if owners else payload.keys().isdisjoint(others_fields)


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


def added_context(payload: Record, text: str) -> Record:
    # Codex drops the output if it has any other key.
    return {"hookSpecificOutput": {"hookEventName": event_name(payload), "additionalContext": text}}


def refusal(reason: str) -> Record:
    verdict = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": verdict}


@dataclass(frozen=True)
class ClientHook:
    """Translates one client's hook input and output. The defaults are Claude Code's, which several clients copy."""

    # Whether the input is this client's, and in a shape that `read` understands. No other is recorded.
    # That goes by the input alone, since one client started from another inherits its variables.
    recognises: Callable[[Record], bool]
    # What the input means. Any value in it may be missing or of the wrong type.
    read: Callable[[Record], HookInput]
    # The output that puts a text before the model in answer to an input, and whether it is heard before a call.
    tell: Callable[[Record, str], Record] = added_context
    is_heard_before_call: bool = False
    # The output that stops the call that is about to run, and the one that shows a text to the person, if any can.
    deny: Callable[[str], Record] = refusal
    warn: Callable[[str], Record] | None = None
    # The variable in which the client names the project's folder.
    project_variable: str | None = None
    # The other clients whose installed hooks this one runs too.
    runs_hooks_of: tuple[str, ...] = ()

    def is_heard_at(self, stage: Stage) -> bool:
        return stage in ("start", "prompt", "after") or (stage == "before" and self.is_heard_before_call)


def transcript_records(path: str, *marks: bytes, size: int = TAIL_BYTES, head: bool = False) -> list[Record]:
    """Return the records in a file's last (or first) `size` bytes that hold one of the marks. Empty on a fault."""
    lines = read_edge(path, size + 1, head=head).data.split(b"\n")
    whole = (line for line in lines if line.rstrip().endswith(b"}"))
    return list(filter(None, (parse_object(line) for line in whole if any(mark in line for mark in marks))))
