"""Works out, once for all trackers, what an event means."""

import time
from functools import lru_cache
from zlib import crc32

from ekglog.core.entry import as_read, checkout_name
from ekglog.core.events import RELAYED_CHECKOUT, Event
from ekglog.core.kinds import Category, Status
from ekglog.core.text import NAME_CHARS, digest, plain_line, safe_name
from ekglog.core.times import DAY, HOUR, parse_time
from ekglog.parse.calls.call import describe, fingerprint, up_to_culprit
from ekglog.parse.calls.outcome import hook_refusal, is_automatic_denial, silent_failure, true_status
from ekglog.parse.calls.services import service_of
from ekglog.parse.calls.tools import PATH_KEYS, tool_kind
from ekglog.parse.machines import names_loopback
from ekglog.parse.prepared import NO_CALL, PreparedEvent
from ekglog.parse.signatures import Signature, says_nothing, sign, signature_id
from ekglog.parse.signatures.classic import classic_signature
from ekglog.parse.signatures.resets import stated_reset

_CLASSIC_SOURCE_CHARS = 300
_LONGEST_WAIT = 400 * DAY
_SIGNED = (Status.ERROR, Status.SUPPRESSED)
_LIMITS = (Category.RATE_LIMIT, Category.QUOTA)


def prepare(raw: Event, mtime: float, root: str, replaying: bool = False, *, whole: bool = False) -> PreparedEvent:
    """Redact and prepare a settled event from a file last changed at `mtime`, in the workspace at `root`.

    Checksums are taken before redaction, so that two calls which differ only in a secret stay two.
    The text that a passing edit wrote is kept only if the event is wanted `whole`.
    """
    written = as_read(raw if whole or "args" not in raw else _without_edited_text(raw))
    at = parse_time(raw.get("time"))
    # A relayed event was dated by its own host, so the file's time says nothing of it.
    if at is not None and (at <= mtime + HOUR or ("relayed" in raw and at <= time.time() + HOUR)):
        event = PreparedEvent(written, at)
    else:
        event = PreparedEvent(written, mtime, is_undated=True, is_replayed_undated=replaying)
    if "checkout" in raw:
        event.checkout = checkout_name(written["checkout"])
    if "batch" in raw:
        event.batch = crc32(raw["batch"].encode())
    if event.kind == "tool":
        _prepare_call(event, raw, _checkout(written, root))
    elif event.status in _SIGNED or event.errsig:
        _add_signature(event, raw)
    return event


def _without_edited_text(event: Event) -> Event:
    """Put digests in place of a passing edit's long arguments, which no tracker reads and are slow to redact."""
    args = event["args"]
    if (
        event.get("status") != "success"
        or tool_kind(event.get("tool", "")) != "edit"
        or args.keys().isdisjoint(PATH_KEYS)
    ):
        return event
    long = [
        key for key, value in args.items() if type(value) is str and len(value) > NAME_CHARS and key not in PATH_KEYS
    ]
    return {**event, "args": args | {key: digest(args[key]) for key in long}} if long else event


def judged_status(event: Event, root: str) -> str:
    """Return the status that the fold will count a settled event under."""
    status = event.get("status", "")
    if event["kind"] != "tool":
        return status
    call = describe(event.get("tool", "tool"), event.get("args"), _checkout(event, root))
    return true_status(call, Status(status), event.get("exit_code"), event.get("log", ""))


def _checkout(event: Event, root: str) -> str:
    if "checkout" in event:
        return event["checkout"].rstrip("/")
    return RELAYED_CHECKOUT if "relayed" in event else root


def _prepare_call(event: PreparedEvent, raw: Event, checkout: str) -> None:
    call = event.call = describe(event.tool or "tool", event.written.get("args"), checkout)
    event.fingerprint, event.base_folder = fingerprint(raw.get("tool", "tool"), raw.get("args")), checkout
    event.service = service_of(call, event.written.get("args"))
    if event.is_relayed and names_loopback(event.service):
        event.service = ""
    log = event.log
    status = event.status = true_status(call, event.status, event.exit_code, log)
    event.is_denial = status == "cancelled" and is_automatic_denial(log)
    if status in _SIGNED or event.errsig or event.is_denial:
        _add_signature(event, raw)
    if status == "error" or event.is_denial:
        signature = event.signature
        event.culprit = up_to_culprit(call, signature.text, signature.category) if len(call.steps) > 1 else call
        result = signature.id.encode()
    elif log:
        result = raw["log"].encode().translate(None, b"0123456789")
    else:
        result = raw.get("result_digest", "").encode()
    if event.has_args:
        event.result_hash = crc32(result, event.fingerprint)


def _add_signature(event: PreparedEvent, raw: Event) -> None:
    errsig, status = event.errsig.strip(), event.written.get("http_status")
    log = event.log
    if errsig and log and _is_classic(raw["errsig"].strip(), raw["log"]):
        errsig = ""
    # The classic signature is seldom needed, so a short text is kept for it to be worked out from then.
    source = errsig or log
    event.classic_source = source if len(source) <= _CLASSIC_SOURCE_CHARS else classic_signature(source)
    silent = says_nothing(log)
    signature = sign(errsig if silent and errsig else log, kind=event.kind, http_status=status)
    if errsig:
        text = own_fingerprint(errsig)
    elif silent:
        call = None if event.call is NO_CALL else event.call
        text = f"HTTP {status}" if status else silent_failure(call, event.exit_code, log)
    elif status and status >= 400 and str(status) not in signature.text:
        text = f"HTTP {status}: {signature.text}"
    else:
        text = None
    if text or "retry_after_sec" in event.written or (signature.retry_after_sec or 0) > _LONGEST_WAIT:
        if text:
            event.text_id = signature.id
        wait = max(event.written.get("retry_after_sec", -1), signature.retry_after_sec or -1)
        signature = Signature(
            signature_id(text) if text else signature.id,
            text or signature.text,
            signature.category,
            min(wait, _LONGEST_WAIT) if wait >= 0 else None,
        )
    if (
        signature.retry_after_sec is None
        and signature.category in _LIMITS
        and not event.is_undated
        and (reset := stated_reset(log, event.at))
    ):
        signature = signature._replace(retry_after_sec=min(round(reset - event.at, 3), _LONGEST_WAIT))
    is_refused = event.is_denial or hook_refusal(log) is not None
    event.signature = signature._replace(category=Category.PERMISSION) if is_refused else signature


def _is_classic(errsig: str, log: str) -> bool:
    return errsig.rstrip("\ufffd ") == classic_signature(log).rstrip("\ufffd ")


@lru_cache(maxsize=1024)
def own_fingerprint(errsig: str) -> str:
    """Return the signature text for a writer's `errsig`."""
    return safe_name(plain_line(errsig, 2000))
