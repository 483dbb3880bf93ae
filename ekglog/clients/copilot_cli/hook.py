"""Copilot CLI's hook input and output.

Under its own camelCase event names, which ekglog installs, the input does not name the event, and so its fields must
tell. Under PascalCase names, as in Claude Code's settings, it does, and has snake_case fields and Claude's tool names.
"""

from typing import cast

from ekglog.clients.author import Author
from ekglog.clients.copilot_cli import CLIENT, calls, lookup
from ekglog.clients.hooks import ClientHook, HookInput, Stage
from ekglog.clients.readers.values import Record, as_object, as_text, content_text, json_text
from ekglog.clients.recorded_calls import CALL_DIGEST
from ekglog.core.events import Event
from ekglog.core.text import digest
from ekglog.core.times import parse_time

_STAGES: dict[str, Stage] = {
    "sessionStart": "start",
    "subagentStart": "start",
    "userPromptSubmitted": "prompt",
    "userPromptSubmit": "prompt",
    "preToolUse": "before",
    "postToolUse": "after",
    "postToolUseFailure": "after",
    "sessionEnd": "end",
}
# The first of these fields that the input has tells its event.
_EVENT_BY_FIELD = {
    "toolResult": "postToolUse",
    "toolName": "preToolUse",
    "stopReason": "agentStop",
    "prompt": "userPromptSubmitted",
    "agentName": "subagentStart",
    "source": "sessionStart",
    "reason": "sessionEnd",
}
_OWN_TOOL_NAMES = {"Bash": "bash", "Read": "view", "Write": "create", "Edit": "edit", "Grep": "grep", "Glob": "glob"}


def recognises(payload: Record) -> bool:
    fields = _in_camel_case(payload)
    history, name = as_text(fields.get("transcriptPath")), _event(fields)
    if not as_text(fields.get("sessionId")) or (history and not history.endswith("events.jsonl")):
        return False
    if "toolResponse" in fields or ("sessionId" not in payload and "timestamp" not in payload):
        return False
    if name == "postToolUse" and "resultType" not in _result(fields):
        return False
    if name == "preToolUse" and "toolArgs" not in fields and "toolInput" not in fields:
        return False
    return bool(as_text(fields.get("toolName"))) or _STAGES.get(name) not in ("before", "after")


def read(payload: Record) -> HookInput:
    fields = _in_camel_case(payload)
    name, agent = _event(fields), as_text(fields.get("agentId"))
    # In a subagent, `sessionId` is the subagent's own id.
    parent = as_text(fields.get("parentAgentId"))
    author = Author(CLIENT, lookup.session_of(parent) if parent else as_text(fields.get("sessionId")), agent)
    # A start is never marked as resumed, since the client leaves what a hook added out of the history.
    hook_input = HookInput(_STAGES.get(name, "other"), author.session, author.task)
    tool = as_text(fields.get("toolName"))
    tool, args = _OWN_TOOL_NAMES.get(tool, tool), calls.arguments(fields.get("toolArgs", fields.get("toolInput")))
    if hook_input.stage == "prompt":
        hook_input.prompt = as_text(fields.get("prompt"))
        if agent or hook_input.prompt.lstrip().startswith("<system_notification>"):
            hook_input.stage, hook_input.prompt = "other", ""
    elif hook_input.stage == "before" and tool:
        hook_input.upcoming = {"tool": tool, "args": cast("Record", args)}
    elif hook_input.stage == "after":
        _add_call(hook_input, author, fields, tool, args)
    elif hook_input.stage == "end" or name in ("agentStop", "stop"):
        hook_input.recovered = lookup.late_outcomes(author.session)
    return hook_input


def tell(payload: Record, text: str) -> Record:
    return {"additionalContext": text}


def deny(reason: str) -> Record:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def _add_call(hook_input: HookInput, author: Author, fields: Record, tool: str, args: object) -> None:
    result, error = _result(fields), fields.get("error")
    text = content_text(result.get("textResultForLlm") or as_object(error).get("message") or error)
    kind = result.get("resultType")
    status = "success" if kind == "success" else "cancelled" if kind in calls.REFUSALS else "error"
    event = calls.call_event(author, "", tool, args, status, text)
    agent, recent = as_text(fields.get("agentId")), lookup.recent_records(author.session)
    if batch := lookup.batch_of(event[CALL_DIGEST], agent, recent):
        event["batch"] = batch
    if at := fields.get("timestamp"):
        finished = lookup.finished_id(author.session, agent, event[CALL_DIGEST], parse_time(at), recent)
        # Hooks at two scopes get the same input, and so give the call the same id.
        event["id"] = finished or f"hook:{digest(json_text([author.task, at, event[CALL_DIGEST], text]))}"
    hook_input.events.append(cast(Event, event))
    polled = text if tool in calls.POLLS and calls.shell_result(text).exit_code is not None else ""
    if polled or any(record.get("type") == "system.notification" for record in recent):
        hook_input.recovered = lookup.late_outcomes(author.session, polled)


def _event(fields: Record) -> str:
    if name := as_text(fields.get("hookEventName")):
        return name[0].lower() + name[1:]
    if "toolName" in fields and "error" in fields and "toolResult" not in fields:
        return "postToolUseFailure"
    return next((event for field, event in _EVENT_BY_FIELD.items() if field in fields), "")


def _result(fields: Record) -> Record:
    return _in_camel_case(as_object(fields.get("toolResult")))


def _in_camel_case(record: Record) -> Record:
    return {key[:1] + key.title().replace("_", "")[1:] if "_" in key else key: value for key, value in record.items()}


HOOK = ClientHook(
    recognises,
    read,
    tell,
    is_heard_before_call=True,
    deny=deny,
    project_variable="COPILOT_PROJECT_DIR",
    runs_hooks_of=("claude-code",),
)
