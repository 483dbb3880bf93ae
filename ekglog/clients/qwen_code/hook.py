"""Qwen Code's hook input and output.

A call that ran has a hook event of its own. One that was denied or had invalid arguments shows only in
`PostToolBatch`. The client writes a call to its history before it runs, and the result after both of these events.
"""

import os
import re

from ekglog.clients import hooks
from ekglog.clients.author import Author, is_late_outcome
from ekglog.clients.hooks import ClientHook, HookInput, Stage
from ekglog.clients.qwen_code import CLIENT
from ekglog.clients.qwen_code.calls import call_event, call_name, function_parts, response_text
from ekglog.clients.qwen_code.chat import Chat
from ekglog.clients.readers.values import Record, as_count, as_object, as_objects, as_text, content_text, json_text
from ekglog.clients.reused_ids import WHOLE_TRANSCRIPT_BYTES, is_random
from ekglog.core.events import Event

_STAGES: dict[str, Stage] = {**hooks.STAGES, "SubagentStart": "other"}


def recognises(payload: Record) -> bool:
    lacks_transcript = "timestamp" in payload and "transcript_path" not in payload
    return hooks.has_common_shape(payload) and hooks.is_from(CLIENT, payload, ()) and not lacks_transcript


def read(payload: Record) -> HookInput:
    hook_input, author = hooks.read_common_fields(CLIENT, payload, _STAGES)
    # The client leaves what a hook added at the start out of the history that it resumes from.
    hook_input.resumed = hook_input.forked = False
    name, path = hooks.event_name(payload), _transcript(payload)
    if name == "UserPromptSubmit" and not _is_typed(payload):
        hook_input.stage, hook_input.prompt = "other", ""
    elif name == "UserPromptSubmit":
        hook_input.prompt = as_text(payload.get("submitted_prompt")) or hook_input.prompt
    elif name == "PostToolUse":
        response = payload.get("tool_response")
        text = content_text(response.get("llmContent") if isinstance(response, dict) else response)
        hook_input.events.append(_call(path, author, payload, "success", text))
    elif name == "PostToolUseFailure":
        status = "cancelled" if payload.get("is_interrupt") is True else "error"
        hook_input.events.append(_call(path, author, payload, status, content_text(payload.get("error"))))
    elif name == "PostToolBatch":
        hook_input.recovered = _never_ran(path, author, payload) + _endings(path, author, hooks.TAIL_BYTES)
    elif name in ("Stop", "StopFailure", "SessionEnd"):
        hook_input.recovered = _endings(path, author, WHOLE_TRANSCRIPT_BYTES) + _last_request(path, author)
    return hook_input


def _is_typed(payload: Record) -> bool:
    """Return whether a person spoke. The client also submits an empty prompt after every call, and its own notices."""
    prompt = payload.get("prompt")
    return not isinstance(prompt, str) or bool(prompt.strip() and not prompt.lstrip().startswith("<task-notification>"))


def _transcript(payload: Record) -> str:
    """Return the conversation's file. A subagent's input names that of its session."""
    path = as_text(payload.get("transcript_path"))
    if not (agent := re.sub(r"[^a-zA-Z0-9_-]", "_", as_text(payload.get("agent_id")))):
        return path
    project = os.path.dirname(os.path.dirname(path))
    return os.path.join(project, "subagents", as_text(payload.get("session_id")), f"agent-{agent}.jsonl")


def _replay(path: str, author: Author, *marks: bytes, size: int = hooks.TAIL_BYTES) -> tuple[Chat, list[Event]]:
    """Return the state after the last records that hold one of the marks, and their events."""
    chat = Chat(author)
    return chat, [event for record in hooks.transcript_records(path, *marks, size=size) for event in chat.take(record)]


def _call(path: str, author: Author, call: Record, status: str, text: str) -> Event:
    # `tool_use_id` is made up for the hook, and the history does not have it.
    call_id = as_text(call.get("tool_call_id"))
    name = call_name(call_id)
    if call_id and not is_random(name.partition("#")[0]):
        mark = json_text(call_id).encode(errors="replace")
        name = _replay(path, author, mark, size=WHOLE_TRANSCRIPT_BYTES)[0].next_name(call_id)
    asked = _replay(path, author, b'"assistant"')[0].waiting.get(call_id)
    tool, args, took = as_text(call.get("tool_name")), call.get("tool_input"), as_count(call.get("duration_ms"))
    return call_event(author, name, tool, args, status, text, batch=asked.batch if asked else "", duration_ms=took)


def _never_ran(path: str, author: Author, payload: Record) -> list[Event]:
    events = []
    for call in as_objects(payload.get("tool_calls")):
        response = as_object(call.get("tool_response"))
        if response.get("execution_status") == "not_started" and as_text(call.get("tool_call_id")):
            answers = function_parts(response.get("response_parts"), "functionResponse")
            status = "cancelled" if call.get("status") == "cancelled" else "error"
            events.append(_call(path, author, call, status, content_text(list(map(response_text, answers)))))
    return events


def _endings(path: str, author: Author, size: int) -> list[Event]:
    """Return the outcomes of the background commands that were started in the file's last `size` bytes."""
    results = hooks.transcript_records(path, b"\\nstatus file: ", size=size)
    ids = dict.fromkeys(as_text(as_object(record.get("toolCallResult")).get("callId")) for record in results)
    if not (marks := [json_text(call_id).encode(errors="replace") for call_id in ids if call_id]):
        return []
    return list(filter(is_late_outcome, _replay(path, author, *marks, size=WHOLE_TRANSCRIPT_BYTES)[1]))


def _last_request(path: str, author: Author) -> list[Event]:
    """Return the turn's last model call, with its retries. Without a success, a provider's failure would stand."""
    events = _replay(path, author, b'.api_response"', b'.api_error"', b'"real_user"')[1]
    calls = [event for event in events if event["kind"] == "llm"]
    batch = calls[-1].get("batch") if calls else None
    return [call for call in calls if call.get("batch") == batch] if batch else calls[-1:]


HOOK = ClientHook(recognises, read, project_variable="QWEN_PROJECT_DIR")
