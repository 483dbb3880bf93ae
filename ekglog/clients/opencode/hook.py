"""OpenCode's hook input and output.

The input is one of the client's events, or the `input` and `output` of one of its handlers. `plugin.js` adds what
the client told it earlier: the session at the `root`, and the `part` or the `reply` that is under way.
"""

from ekglog.clients import hooks, script_file
from ekglog.clients.hooks import ClientHook, HookInput, Stage
from ekglog.clients.opencode import calls
from ekglog.clients.readers.values import Record, as_object, as_objects, as_text

_STAGES: dict[str, Stage] = {
    "session.created": "start",
    "session.resumed": "start",
    "session.compacted": "start",
    "chat.message": "prompt",
    "tool.execute.before": "before",
    "tool.execute.after": "after",
    "message.part.updated": "after",
    "dispose": "end",
}


def recognises(payload: Record) -> bool:
    name, given = _name(payload), as_object(payload.get("input"))
    if name.startswith("tool.execute."):
        return "tool" in given
    return bool(name) and ("sessionID" in given or isinstance(payload.get("properties"), dict))


def read(payload: Record) -> HookInput:
    given, output, properties = (as_object(payload.get(name)) for name in ("input", "output", "properties"))
    name, info, part = _name(payload), as_object(properties.get("info")), as_object(properties.get("part"))
    session = as_text(given.get("sessionID") or properties.get("sessionID") or part.get("sessionID") or info.get("id"))
    author = calls.author_of(session, as_text(payload.get("root") or info.get("parentID")))
    hook_input = HookInput(_STAGES.get(name, "other"), author.session, author.task)
    hook_input.resumed, hook_input.forked = name == "session.resumed", payload.get("forked") is True
    tool, error = as_text(given.get("tool")), as_object(properties.get("error"))
    parts = as_objects(output.get("parts"))
    if name == "chat.message" and (author.task != author.session or calls.is_notice(parts)):
        # Neither a subagent's instructions nor a notice is the user's prompt.
        hook_input.stage = "other"
    elif name == "chat.message":
        hook_input.prompt = calls.typed_text(parts)
    elif name == "tool.execute.before" and tool:
        hook_input.upcoming = {"tool": tool, "args": as_object(output.get("args"))}
    elif name == "tool.execute.after" and tool:
        ended = {**given, **as_object(payload.get("part")), "state": {**output, "input": given.get("args")}}
        hook_input.events.append(calls.call_event(author, ended))
    elif part.get("type") == "tool" and (status := as_object(part.get("state")).get("status")) in calls.ENDED:
        # A call that the client counts as completed has usually been through `tool.execute.after`.
        (hook_input.events if status == "error" else hook_input.recovered).append(calls.call_event(author, part))
    elif name == "session.error" and error.get("name") in ("APIError", "ProviderAuthError"):
        reply = {"id": payload.get("id"), **as_object(payload.get("reply")), "error": error}
        hook_input.events.append(calls.reply_event(author, reply))
    return hook_input


def _name(payload: Record) -> str:
    """Return the event's name. A handler's arguments have none of their own, and are known by their shape."""
    if name := hooks.event_name(payload) or as_text(payload.get("type")):
        return name
    output = as_object(payload.get("output"))
    if "tool" in as_object(payload.get("input")):
        return "tool.execute.before" if "args" in output else "tool.execute.after"
    return "chat.message" if "parts" in output else ""


HOOK = ClientHook(recognises, read, script_file.context, deny=script_file.denial)
