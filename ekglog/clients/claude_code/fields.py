"""Where the versions of Claude Code keep things in a transcript's records."""

import re
from typing import Final

from ekglog.clients.readers.values import SUMMARY_CHARS, Record, as_count, as_object, as_text, content_text, total
from ekglog.core.json_lines import without_surrogates
from ekglog.core.json_text import to_json
from ekglog.core.text import one_line

# Text that the client wrote in the user's name: <local-command-stdout>, <ide_opened_file> and the like.
_NOT_TYPED = r"<[a-z]+[-_][a-z_-]+>|\[Request interrupted by user|Caveat: The messages below"
_COMMAND_PART = r"<command-(?:name|args)>([^<]*)"

# How a prompt begins that the client wrote to say that something in the background has ended.
NOTIFICATIONS: Final = ("<task-notification>", "<bash-notification>")


def prompt(record: Record) -> str:
    """Return what the user asked for in a `user` record, on one line; empty if the client wrote the record."""
    if record.get("isMeta") or record.get("isCompactSummary"):
        return ""
    content = as_object(record.get("message")).get("content")
    for block in content if isinstance(content, list) else [content]:
        text = as_text(block.get("text") if isinstance(block, dict) else block).strip()
        # A slash command that goes to the model begins so. Local ones, such as /clear, begin with their name.
        if text.startswith("<command-message>"):
            text = " ".join(re.findall(_COMMAND_PART, text))
        if text and not re.match(_NOT_TYPED, text):
            return one_line(text, SUMMARY_CHARS)
    return ""


def tokens(message: Record) -> tuple[int | None, int | None]:
    """Return a reply's input and output tokens. The input includes cached tokens, which the API counts apart."""
    usage = as_object(message.get("usage"))
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return total(*map(usage.get, inputs)), total(usage.get("output_tokens"))


def stated_duration_ms(details: Record) -> int | None:
    """Return the time that a tool measured itself. Few do."""
    stated = (as_count(details.get(key)) for key in ("durationMs", "totalDurationMs"))
    return next((duration for duration in stated if duration is not None), None)


def retried_error(record: Record) -> tuple[int | None, str]:
    """Return the HTTP status and text of an `api_error` record.

    Only named parts are taken: its headers hold cookies.
    """
    error = as_object(record.get("error"))
    status = as_count(error.get("status"))
    text = as_text(error.get("message")) or as_text(error.get("formatted")) or as_text(record.get("error"))
    if not text and status:
        text = f"{status} {_body(as_object(error.get('error')))}".strip()
    causes = (error.get("connection"), error.get("cause"), record.get("cause"))
    code = next(filter(None, (as_text(as_object(cause).get("code")) for cause in causes)), "")
    if code and code not in text:
        text = f"{text or 'Connection error.'} ({code})"
    return status, text or "API request failed"


def _body(body: Record) -> str:
    """Return an error response in the form that the client prints, so that a retry and the final failure read alike."""
    inner = as_object(body.get("error")) or body
    error = {key: inner[key] for key in ("type", "message") if as_text(inner.get(key))}
    if not error:
        return ""
    shown = {"type": "error", "error": error}
    if request := as_text(body.get("request_id")):
        shown["request_id"] = request
    return to_json(without_surrogates(shown))


def final_error(record: Record) -> tuple[int | None, str]:
    """Return the HTTP status and text of the made-up reply with which the client gives up on a request."""
    text = content_text(as_object(record.get("message")).get("content")).strip()
    status = as_count(record.get("apiErrorStatus"))
    if not status and (found := re.search(r"API Error: (?:[A-Za-z ]{0,40}\()?([45]\d\d)\b", text)):
        status = int(found[1])
    return status, text.removeprefix("API Error: ") or as_text(record.get("error")) or "API request failed"
