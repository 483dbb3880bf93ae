"""pi's hook input and output. The input is pi's own event, to which `extension.js` adds the session and the reply."""

from ekglog.clients import hooks, script_file
from ekglog.clients.author import Author
from ekglog.clients.hooks import ClientHook, HookInput, Stage
from ekglog.clients.pi import CLIENT
from ekglog.clients.pi.calls import outcome_of, reply_key
from ekglog.clients.readers.results import tool_event
from ekglog.clients.readers.values import Record, as_count, as_object, as_text, fingerprint
from ekglog.core.events import Event
from ekglog.core.times import parse_time

_STAGES: dict[str, Stage] = {
    "session_start": "start",
    "session_compact": "start",
    "before_agent_start": "prompt",
    "tool_call": "before",
    "tool_result": "after",
    "session_shutdown": "end",
}


def recognises(payload: Record) -> bool:
    is_call = _stage(payload) in ("before", "after")
    return bool(as_text(payload.get("type"))) and (not is_call or "toolName" in payload)


def read(payload: Record) -> HookInput:
    author = Author(CLIENT, as_text(payload.get("session_id")))
    hook_input = HookInput(_stage(payload), author.session, author.task)
    tool = as_text(payload.get("toolName"))
    if hook_input.stage == "start":
        # `--continue` and `--fork` both give the reason "startup".
        hook_input.resumed = payload.get("has_history", payload.get("reason") in ("resume", "fork")) is True
        is_new_copy = payload.get("has_parent") is True and payload.get("reason") == "startup"
        hook_input.forked = hook_input.resumed and (is_new_copy or payload.get("reason") == "fork")
    elif hook_input.stage == "prompt":
        hook_input.prompt = as_text(payload.get("prompt"))
    elif hook_input.stage == "before" and tool:
        hook_input.upcoming = {"tool": tool, "args": as_object(payload.get("input"))}
    elif hook_input.stage == "after" and tool:
        hook_input.events.append(_call(payload, author, tool))
    return hook_input


def _stage(payload: Record) -> Stage:
    return _STAGES.get(hooks.event_name(payload) or as_text(payload.get("type")), "other")


def _call(payload: Record, author: Author, tool: str) -> Event:
    """Return the call's event, with the id that an import gives it."""
    call_id, reply = as_text(payload.get("toolCallId")), as_object(payload.get("reply"))
    event_id, batch = call_id and author.event_id(call_id), None
    call_ids = reply.get("call_ids")
    if isinstance(call_ids, list) and call_id in call_ids:
        asked, model = parse_time(reply.get("timestamp")), as_text(reply.get("model"))
        batch = f"{CLIENT}:{reply_key(author.session, asked, 0, model, '', list(map(as_text, call_ids)))}-1"
        # A gateway may give several calls of one reply the same id.
        event_id = f"{CLIENT}:{fingerprint(batch, call_id)}-{as_count(reply.get('occurrence')) or 1}"
    return tool_event(tool, payload.get("input"), outcome_of(payload, tool), id=event_id, batch=batch)


HOOK = ClientHook(recognises, read, script_file.context, deny=script_file.denial)
