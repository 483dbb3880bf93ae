"""Finds what the hook is not told: a call's name and reply in the transcript, and a command's start in the log."""

import os
import time
from typing import cast

from ekglog.clients import hooks
from ekglog.clients.claude_code import PROJECT_VARIABLE
from ekglog.clients.claude_code.calls import BACKGROUND_ID
from ekglog.clients.claude_code.naming import NamedCall, Names
from ekglog.clients.readers.values import Record, as_object, as_objects, as_text
from ekglog.clients.reused_ids import WHOLE_TRANSCRIPT_BYTES, is_counter, is_random
from ekglog.core.events import Event
from ekglog.core.layout import Layout
from ekglog.core.trust import find_trusted_workspace

_LOG_BYTES = 1 << 23


def transcript(payload: Record) -> str:
    path, agent_id = as_text(payload.get("transcript_path")), as_text(payload.get("agent_id"))
    if agent_id and not path.endswith(f"agent-{agent_id}.jsonl"):
        return f"{path.removesuffix('.jsonl')}/subagents/agent-{agent_id}.jsonl"
    return path


def call_and_reply(payload: Record, call: Record) -> tuple[str, str]:
    """Return the names that an import will give to a call and to its reply. The second is empty if it is not found."""
    call_id, path = as_text(call.get("tool_use_id")), transcript(payload)
    if not call_id:
        return "", ""
    if is_counter(call_id) and not os.path.exists(path):
        # Nothing tells the uses of this id apart, and no import will see them.
        return f"{call_id}#{time.time_ns()}", ""
    if is_random(call_id):
        records = hooks.transcript_records(path, call_id.encode(errors="replace"))
        replies = [as_text(as_object(each.get("message")).get("id")) for each in records if _is_reply(each)]
        if not replies or (is_random(replies[0]) and len(set(replies)) == 1):
            return call_id, "".join(replies[:1])
    names, answered = whole_conversation(payload)
    waiting = names.waiting.get(call_id, [])
    if found := next((each for each in waiting if each.block.get("input") == call.get("tool_input")), None):
        return found.name, found.reply
    if waiting:
        return waiting[0].name, waiting[0].reply
    earlier = [each for each in answered if each.block["id"] == call_id]
    if len(earlier) == 1 and earlier[0].block.get("input") == call.get("tool_input"):
        # The transcript is ahead of the hook, unless this is the last reply's counter being used again.
        name, reply, _ = earlier[0]
        if reply != names.reply or not is_counter(call_id):
            return name, reply
    # The client has not written the call down yet.
    return call_id if is_random(call_id) else names.next_name(call_id), ""


def whole_conversation(payload: Record) -> tuple[Names, list[NamedCall]]:
    """Return the names after all of the transcript, and the calls that have a result. Only reused ids need this."""
    names, answered = Names(), []
    for record in hooks.transcript_records(transcript(payload), b'"assistant"', b'"user"', size=WHOLE_TRANSCRIPT_BYTES):
        if record.get("isSidechain") is True and not payload.get("agent_id"):
            continue
        if _is_reply(record):
            names.take_reply(record)
        elif record.get("type") == "user":
            names.take_user()
            for block in as_objects(as_object(record.get("message")).get("content")):
                if call := names.answer(as_text(block.get("tool_use_id"))):
                    answered.append(call)
    return names, answered


def started(payload: Record, background_id: str) -> Event | None:
    """Return the event of the call that left this command running."""
    root = next(filter(None, map(find_trusted_workspace, hooks.project_folders(payload, PROJECT_VARIABLE))), None)
    mark = background_id.encode(errors="replace")
    for event in reversed(hooks.transcript_records(Layout(root).log, mark, size=_LOG_BYTES) if root else []):
        is_ours = event.get("session") == payload.get("session_id") and as_text(event.get("id"))
        if is_ours and event.get(BACKGROUND_ID) == background_id:
            return cast(Event, event)
    return None


def _is_reply(record: Record) -> bool:
    return record.get("type") == "assistant" and not record.get("isApiErrorMessage")
