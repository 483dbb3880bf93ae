"""Gemini CLI's hook input and output.

The transcript lists a reply's calls before they run, which gives the batch. It is also the only trace of a call
that was denied or had invalid arguments.
"""

from __future__ import annotations

from ekglog.clients import gemini_results, hooks
from ekglog.clients.author import Author, is_denial
from ekglog.clients.call_digest import CALL_DIGEST, call_digest
from ekglog.clients.gemini_cli import CLIENT
from ekglog.clients.gemini_cli import calls as gemini_cli
from ekglog.clients.hooks import HookInput, Stage
from ekglog.events import Event
from ekglog.readers.values import Record, as_object, as_objects, as_text, content_text

_STAGES: dict[str, Stage] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "SessionEnd": "end",
}
# The events whose added context reaches the model.
_HEARD = ("SessionStart", "BeforeAgent", "AfterTool")
# How the client's message begins when a call's arguments break the tool's schema, or there is no such tool.
_INVALID = ("params must ", "params/", 'Tool "')
_STOPPED = (*_INVALID, gemini_results.HOOK_REFUSAL, gemini_results.POLICY_DENIAL)
_NEEDS = {"BeforeTool": ("tool_name",), "AfterTool": ("tool_name", "tool_response")}
# Clients with like events send these. Gemini CLI may do so one day, so its own transcript outweighs them.
_OTHERS_FIELDS = ("permission_mode", "prompt_id", "turn_id", "tool_use_id")
_OTHERS_EVENTS = ("UserPromptSubmit", "PreToolUse", "PostToolUseFailure", "PostToolBatch", "Stop")


def recognises(payload: Record) -> bool:
    outer, folder, file = hooks.transcript_parts(payload)
    if folder == "chats" and file.startswith("session-"):
        return hooks.has_common_shape(payload, _NEEDS)
    is_others = outer == "projects" or file.startswith("rollout-") or hooks.event_name(payload) in _OTHERS_EVENTS
    return hooks.has_common_shape(payload, _NEEDS) and not is_others and payload.keys().isdisjoint(_OTHERS_FIELDS)


def read(payload: Record) -> HookInput:
    hook_input, author = hooks.read_common_fields(CLIENT, payload, _STAGES)
    hook_input.prompt = gemini_results.without_hook_context(hook_input.prompt).strip()
    # The client leaves what a hook added out of the history that it resumes from.
    hook_input.resumed = hook_input.forked = False
    name = hooks.event_name(payload)
    if name in ("AfterTool", "AfterAgent"):
        records = hooks.transcript_records(as_text(payload.get("transcript_path")), b'"toolCalls"')
        replies = list({as_text(record.get("id")): record for record in records}.values())
        stopped = _never_ran(replies, author)
        if name == "AfterTool":
            hook_input.events.append(_call(payload, author, replies[-1] if replies else {}))
        if hook_input.events and "batch" in hook_input.events[0]:
            # They must precede the call, which may be what mends them. If a sibling repeats them, their ids hold.
            hook_input.events[:0] = stopped
        else:
            hook_input.recovered = stopped
    return hook_input


def tell(payload: Record, text: str) -> Record | None:
    if hooks.event_name(payload) == "AfterTool" and (message := _error_message(payload)) is not None:
        # Context is lost after a result with `error`. The reason replaces the error, so it begins with it.
        return deny(payload, f"{message}\n{text}")
    return hooks.added_context(payload, text, _HEARD)


def deny(payload: Record, reason: str) -> Record:
    return {"decision": "deny", "reason": reason}


def _error_message(payload: Record) -> str | None:
    response = as_object(payload.get("tool_response"))
    if not (error := response.get("error")):
        return None
    return as_text(as_object(error).get("message")) or as_text(error) or content_text(response.get("llmContent"))


def _call(payload: Record, author: Author, reply: Record) -> Event:
    response, error = payload.get("tool_response"), _error_message(payload)
    output = content_text(response.get("llmContent") if isinstance(response, dict) else response)
    status, text = ("success", output) if error is None else ("error", error)
    event = gemini_cli.call_event(
        author, "", as_text(payload.get("tool_name")), payload.get("tool_input"), status, text
    )
    # A subagent's call is not in the reply, and a call that has finished is an earlier one.
    waiting = (call for call in as_objects(reply.get("toolCalls")) if call.get("status") not in gemini_cli.FINISHED)
    keys = {call_digest(call.get("name"), call.get("args")) for call in waiting}
    if event[CALL_DIGEST] in keys and (batch := as_text(reply.get("id"))):
        event["batch"] = batch
    return event


def _never_ran(replies: list[Record], author: Author) -> list[Event]:
    """Return the calls that fired no hook, back to the last reply in which one did."""
    events: list[Event] = []
    for reply in reversed(replies):
        finished = [call for call in gemini_cli.named_calls(reply) if call.get("status") in gemini_cli.FINISHED]
        stopped = [call for call in finished if _was_stopped(call)]
        events[:0] = (gemini_cli.recorded_event(author, reply, call) for call in stopped)
        if len(stopped) < len(finished):
            break
    return events


def _was_stopped(call: Record) -> bool:
    status, text = gemini_cli.recorded_result(call)
    return status != "success" and (text.startswith(_STOPPED) or is_denial(text))
