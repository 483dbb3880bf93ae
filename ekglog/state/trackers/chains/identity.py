"""Tells which failures are retries of one thing. Three different missing files share a signature, and are not."""

import re

from ekglog.core.kinds import CallKind, Category, Kind
from ekglog.core.text import digest
from ekglog.parse.calls import programs
from ekglog.parse.calls.outcome import NO_TEXT
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.prepared import PreparedEvent

# These stop a call whatever it is about.
_OUTAGES = (
    Category.NETWORK,
    Category.SERVER_ERROR,
    Category.RATE_LIMIT,
    Category.OVERLOADED,
    Category.AUTH,
    Category.QUOTA,
    Category.RESOURCE,
)
_ABOUT_THE_TARGET = (Category.NOT_FOUND, Category.PERMISSION, Category.CONFLICT)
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
    if event.kind == Kind.LLM or category in _OUTAGES:
        return ""
    if not event.has_args or event.kind != Kind.TOOL:
        missing = category == Category.NOT_FOUND and not event.errsig and re.search(_NAMES_NOTHING, text)
        return (
            " ".join(filter(None, found.groups()))
            if missing and (found := re.search(_MISSING, event.log[:2000]))
            else ""
        )
    if call.steps:
        words = programs.launched(main_steps(list(call.steps))[-1].words)
        operands = [word for word in words if not word.startswith("-")]
        if event.is_denial or category == Category.TIMEOUT or NO_TEXT in text:
            return " ".join(operands)
        if category == Category.CONFLICT and "--continue" in words:
            # A rebase that goes on to another commit's conflict is making progress.
            return str(event.at)
        if category != Category.NOT_FOUND:
            return ""
        if re.search(_NAMES_NOTHING, text):
            return " ".join(operands)
        return " ".join(
            word for word in operands if word not in text and "/" in word and word.rpartition("/")[2] in text
        )
    if call.kind == CallKind.SEARCH:
        return "" if category == Category.NOT_FOUND else call.target
    if call.kind == CallKind.OTHER and category == Category.NOT_FOUND and not (call.target and call.target in text):
        return str(event.fingerprint)
    is_about_target = category in _ABOUT_THE_TARGET or call.target in re.findall(r"[\w#-]+", event.log[:2000])
    return call.target if call.kind != CallKind.OTHER or is_about_target else ""
