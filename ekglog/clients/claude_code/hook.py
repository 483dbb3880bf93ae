"""Claude Code's hook input and output.

A call that ran has a hook event of its own. One that the client turned down, such as an edit whose old text is
absent, shows only in `PostToolBatch`, beside those that ran.
"""

from ekglog.clients import hooks
from ekglog.clients.author import Author
from ekglog.clients.claude_code import CLIENT, PROJECT_VARIABLE, background, fields, lookup
from ekglog.clients.claude_code.calls import OUTPUT_TOOLS, call_event, final_error_id, never_ran
from ekglog.clients.hooks import ClientHook, HookInput
from ekglog.clients.readers.results import filled
from ekglog.clients.readers.values import Record, as_count, as_object, as_objects, as_text, content_text, json_text
from ekglog.clients.reused_ids import is_random
from ekglog.core.events import Event

# Parts of a structured result that repeat the arguments or the whole file, or that differ on every call.
_NOISE = ("originalFile", "oldString", "newString", "structuredPatch", "durationMs", "durationSeconds")


def recognises(payload: Record) -> bool:
    return hooks.has_common_shape(payload) and hooks.is_from(CLIENT, payload, ("timestamp", "turn_id"))


def read(payload: Record) -> HookInput:
    hook_input, author = hooks.read_common_fields(CLIENT, payload)
    name = hooks.event_name(payload)
    if name in ("PostToolUse", "PostToolUseFailure"):
        failed = name == "PostToolUseFailure"
        text = content_text(payload.get("error")) if failed else _result_text(payload.get("tool_response"))
        hook_input.events.append(_call(payload, payload, text, is_error=failed))
        if payload.get("tool_name") in OUTPUT_TOOLS:
            endings = background.polled(payload.get("tool_input"), text, as_object(payload.get("tool_response")))
            hook_input.recovered = _late_outcomes(payload, endings)
    elif hook_input.prompt.lstrip().startswith(fields.NOTIFICATIONS):
        hook_input.recovered = _late_outcomes(payload, background.notified(hook_input.prompt))
        hook_input.stage, hook_input.prompt = "after", ""
    elif name == "PostToolBatch":
        hook_input.recovered = _turned_down(payload)
    elif name == "StopFailure":
        hook_input.events.append(_model_error(payload, author))
    elif name == "Stop":
        hook_input.events = _last_reply(payload, author)
    return hook_input


def warn(text: str) -> Record:
    return {"systemMessage": text}


def _call(payload: Record, call: Record, text: str, *, is_error: bool) -> Event:
    call_id, reply_id = lookup.call_and_reply(payload, call)
    event = call_event(
        session=as_text(payload.get("session_id")),
        agent_id=as_text(payload.get("agent_id")),
        call_id=call_id,
        name=as_text(call.get("tool_name")),
        args=call.get("tool_input"),
        result=text,
        is_error=is_error,
        details=as_object(call.get("tool_response")),
        cancelled=call.get("is_interrupt") is True,
    )
    if (duration := as_count(call.get("duration_ms"))) is not None:
        event["duration_ms"] = duration
    if reply_id:
        event["batch"] = reply_id
    return event


def _turned_down(payload: Record) -> list[Event]:
    calls = [call for call in as_objects(payload.get("tool_calls")) if as_text(call.get("tool_use_id"))]
    results = ((call, content_text(call.get("tool_response"))) for call in calls)
    events = [_call(payload, call, text, is_error=True) for call, text in results if never_ran(text)]
    batch = next((event["batch"] for event in events if "batch" in event), None)
    return [event | {"batch": batch or lookup.call_and_reply(payload, calls[0])[0]} for event in events]


def _late_outcomes(payload: Record, endings: list[background.Ending]) -> list[Event]:
    """Return the outcomes of the background commands that a notification or a call for their output tells of."""
    return [ending.outcome(call) for ending in endings if (call := lookup.started(payload, ending.background_id))]


def _result_text(response: object) -> str:
    """Return what a passing call gave. The hook gets the structured result, not the text that the model saw."""
    if not isinstance(response, dict):
        return content_text(response)
    if "stdout" in response or "stderr" in response:
        return content_text([response.get("stdout"), response.get("stderr")])
    text = as_text(as_object(response.get("file")).get("content")) or content_text(response.get("content"))
    return text or json_text({key: value for key, value in response.items() if key not in _NOISE})


def _model_error(payload: Record, author: Author) -> Event:
    status, text = fields.final_error(payload | {"message": {"content": payload.get("last_assistant_message")}})
    return author.event(
        final_error_id(as_text(payload.get("prompt_id"))),
        kind="llm",
        status="error",
        provider="anthropic",
        model=as_text(payload.get("model")),
        http_status=status,
        batch=_first_retry(payload),
        log=text,
    )


def _first_retry(payload: Record) -> str:
    """Return the batch that an import gives the retries of the request that has just failed."""
    first = ""
    for record in hooks.transcript_records(lookup.transcript(payload), b'"api_error"', b'"user"', b'"assistant"'):
        if record.get("subtype") == "api_error":
            first = first if first and record.get("retryAttempt") != 1 else as_text(record.get("uuid"))
        elif record.get("type") in ("user", "assistant") and not record.get("isApiErrorMessage"):
            first = ""
    return first


def _last_reply(payload: Record, author: Author) -> list[Event]:
    """Return one success for a turn that ended well. Without it, the provider's last failure would stand for good."""
    for record in reversed(hooks.transcript_records(lookup.transcript(payload), b'"assistant"')):
        message = as_object(record.get("message"))
        if record.get("type") == "assistant" and not record.get("isSidechain"):
            reply_id, model = as_text(message.get("id")), as_text(message.get("model"))
            if not reply_id or model == "<synthetic>" or record.get("isApiErrorMessage"):
                break
            if not is_random(reply_id):
                reply_id = lookup.whole_conversation(payload)[0].reply
            tokens_in, tokens_out = fields.tokens(message)
            reply = author.event(reply_id, kind="llm", status="success", provider="anthropic", model=model)
            return [reply | filled(tokens_in=tokens_in, tokens_out=tokens_out)]
    return []


HOOK = ClientHook(recognises, read, is_heard_before_call=True, warn=warn, project_variable=PROJECT_VARIABLE)
