"""Gemini CLI's hook input and output.

The transcript lists a reply's calls before they run, which gives the batch. It is also the only trace of a call
that was denied or had invalid arguments.
"""

import time

from ekglog.clients import gemini_results, hooks
from ekglog.clients.author import Author, is_denial
from ekglog.clients.gemini_cli import CLIENT
from ekglog.clients.gemini_cli import calls as gemini_cli
from ekglog.clients.gemini_cli.background import BackgroundCommands
from ekglog.clients.gemini_cli.chats import RecentChat, caller, finished_id
from ekglog.clients.hooks import ClientHook, HookInput, Stage
from ekglog.clients.readers.values import Record, as_object, as_text, content_text
from ekglog.clients.recorded_calls import CALL_DIGEST, call_digest
from ekglog.clients.reused_ids import WHOLE_TRANSCRIPT_BYTES
from ekglog.core.events import Event
from ekglog.core.times import parse_time

_STAGES: dict[str, Stage] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "SessionEnd": "end",
}
# A subagent reads nothing after this call.
_LAST_CALL = "complete_task"
# How the client's message begins when a call's arguments break the tool's schema, or there is no such tool.
_INVALID = ("params must ", "params/", 'Tool "')
_STOPPED = (*_INVALID, gemini_results.HOOK_REFUSAL, gemini_results.POLICY_DENIAL)
_NEEDS = {"BeforeTool": ("tool_name",), "AfterTool": ("tool_name", "tool_response")}
_OTHERS_FIELDS = ("permission_mode", "prompt_id", "turn_id", "tool_use_id")
_OTHERS_EVENTS = ("UserPromptSubmit", "PreToolUse", "PostToolUseFailure", "PostToolBatch", "Stop")


def recognises(payload: Record) -> bool:
    is_own_event = hooks.event_name(payload) not in _OTHERS_EVENTS
    return is_own_event and hooks.has_common_shape(payload, _NEEDS) and hooks.is_from(CLIENT, payload, _OTHERS_FIELDS)


def read(payload: Record) -> HookInput:
    hook_input, author = hooks.read_common_fields(CLIENT, payload, _STAGES)
    hook_input.prompt = gemini_results.without_hook_context(hook_input.prompt).strip()
    # The client leaves what a hook added out of the history that it resumes from.
    hook_input.resumed = hook_input.forked = False
    name = hooks.event_name(payload)
    if name not in ("BeforeTool", "AfterTool", "AfterAgent"):
        return hook_input
    chat = RecentChat(as_text(payload.get("transcript_path")), author)
    if name != "AfterAgent":
        chat = caller(chat, call_digest(as_text(payload.get("tool_name")), payload.get("tool_input")))
        hook_input.task = chat.author.task
    if name == "AfterTool":
        _read_result(payload, chat, hook_input)
    elif name == "AfterAgent":
        hook_input.recovered = _never_ran(chat.replies, author)
    return hook_input


def tell(payload: Record, text: str) -> Record:
    if hooks.event_name(payload) == "AfterTool" and (message := _error_message(payload)) is not None:
        # Context is lost after a result with `error`. The reason replaces the error, so it begins with it.
        return deny(f"{message}\n{text}")
    return hooks.added_context(payload, text)


def deny(reason: str) -> Record:
    return {"decision": "deny", "reason": reason}


def _error_message(payload: Record) -> str | None:
    response = as_object(payload.get("tool_response"))
    if not (error := response.get("error")):
        return None
    return as_text(as_object(error).get("message")) or as_text(error) or content_text(response.get("llmContent"))


def _read_result(payload: Record, chat: RecentChat, hook_input: HookInput) -> None:
    response, error = payload.get("tool_response"), _error_message(payload)
    output = content_text(response.get("llmContent") if isinstance(response, dict) else response)
    status, text = ("success", output) if error is None else ("error", error)
    tool = as_text(payload.get("tool_name"))
    event = gemini_cli.call_event(chat.author, "", tool, payload.get("tool_input"), status, text)
    if known := finished_id(chat.author, event[CALL_DIGEST], parse_time(payload.get("timestamp")), chat.replies):
        event["id"] = known
    stopped, waiting = _never_ran(chat.replies, chat.author), chat.waiting(event[CALL_DIGEST])
    if waiting and (batch := as_text(chat.last_reply.get("id"))):
        event["batch"] = batch
        # They must precede the call, which may be what mends them. If a sibling repeats them, their ids hold.
        hook_input.events = [*stopped, event]
    else:
        hook_input.events, hook_input.recovered = [event], stopped
    if event["status"] == "success" and tool != _LAST_CALL and _brings_brief(chat, waiting):
        # Hooks at two scopes both record at a start, so the call needs the id that its chat has for it.
        event["id"] = gemini_cli.recorded_event(chat.author, chat.last_reply, waiting[0])["id"]
        hook_input.stage, hook_input.events, hook_input.recovered = "start", [], [*stopped, event]
    if tool == gemini_cli.LIST_PROCESSES:
        hook_input.recovered += _endings(chat, text)


def _brings_brief(chat: RecentChat, waiting: list[Record]) -> bool:
    """Return whether a passing call is the first of a subagent's that opens a reply and passes.

    No event marks a subagent's start, so the brief comes with that result. A failure's is kept for advice about it.
    """
    if chat.author.task == chat.author.session or waiting != gemini_cli.named_calls(chat.last_reply)[:1]:
        return False
    # A chat that has outgrown the part that was read may have had the brief before that part.
    if not hooks.transcript_records(chat.path, b'"projectHash"'):
        return False
    openers = ((reply, call) for reply in chat.replies[:-1] for call in gemini_cli.named_calls(reply)[:1])
    return all(gemini_cli.recorded_event(chat.author, *opener).get("status") != "success" for opener in openers)


def _endings(chat: RecentChat, listing: str) -> list[Event]:
    """Return the outcomes of the chat's background commands that a listing shows as ended."""
    commands = BackgroundCommands(chat.path)
    for reply in RecentChat(chat.path, chat.author, WHOLE_TRANSCRIPT_BYTES).replies:
        for call in gemini_cli.named_calls(reply):
            if call.get("status") in gemini_cli.FINISHED and call.get("name") != gemini_cli.LIST_PROCESSES:
                commands.take(reply, call, gemini_cli.recorded_event(chat.author, reply, call))
    return commands.endings(listing, time.time())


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


HOOK = ClientHook(recognises, read, tell, deny=deny, project_variable="GEMINI_PROJECT_DIR")
