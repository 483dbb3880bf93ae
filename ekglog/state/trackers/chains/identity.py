"""Tells which failures are retries of one thing. Three different missing files share a signature, and are not."""

import re

from ekglog.core.text import digest
from ekglog.parse.calls import programs
from ekglog.parse.calls.outcome import NO_TEXT
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.prepared import PreparedEvent

# These stop a call whatever it is about.
_OUTAGES = ("network", "server_error", "rate_limit", "overloaded", "auth", "quota", "resource")
_ABOUT_THE_TARGET = ("not_found", "permission", "conflict")
_NAMES_NOTHING = r"(?i)<(?:n|id|hex|tmp|time|dir|email)>|…|\b404\b|^(?:\w+: )?not found"
_MISSING = (
    r"(?i)(\S{1,200})\s(?:was |is )?(?:not found|does not exist|doesn't exist)"
    r"|(?:not found|no such [a-z ]{1,20}|does not exist):\s(\S{1,200})"
    r"|(?:no such|unknown|no) \w+ (?:with id )?(\S*\d\S*)"
)


def chain_key(event: PreparedEvent) -> str:
    """Return the signature's id, with a digest of the error's subject where the signature leaves that out."""
    subject = _subject(event)
    return event.signature.id + digest(subject)[:8] if subject else event.signature.id


def _subject(event: PreparedEvent) -> str:
    category, text, call = event.signature.category, event.signature.text, event.culprit
    if event.kind == "llm" or category in _OUTAGES:
        return ""
    if not event.has_args or event.kind != "tool":
        missing = category == "not_found" and not event.errsig and re.search(_NAMES_NOTHING, text)
        return (
            " ".join(filter(None, found.groups()))
            if missing and (found := re.search(_MISSING, event.log[:2000]))
            else ""
        )
    if call.steps:
        words = programs.launched(main_steps(list(call.steps))[-1].words)
        operands = [word for word in words if not word.startswith("-")]
        if event.is_denial or category == "timeout" or NO_TEXT in text:
            return " ".join(operands)
        if category == "conflict" and "--continue" in words:
            # A rebase that goes on to another commit's conflict is making progress.
            return str(event.at)
        if category != "not_found":
            return ""
        if re.search(_NAMES_NOTHING, text):
            return " ".join(operands)
        return " ".join(
            word for word in operands if word not in text and "/" in word and word.rpartition("/")[2] in text
        )
    if call.kind == "search":
        return "" if category == "not_found" else call.target
    if call.kind == "other" and category == "not_found" and not (call.target and call.target in text):
        return str(event.fingerprint)
    is_about_target = category in _ABOUT_THE_TARGET or call.target in re.findall(r"[\w#-]+", event.log[:2000])
    return call.target if call.kind != "other" or is_about_target else ""
