"""Works out, once for all trackers, what an event means."""

import time
from functools import lru_cache
from zlib import crc32

from ekglog.core.events import RELAYED_CHECKOUT, Event
from ekglog.core.text import one_line, safe_log, safe_name
from ekglog.core.times import DAY, HOUR, parse_time
from ekglog.parse.calls.call import identify, up_to_culprit
from ekglog.parse.calls.outcome import hook_refusal, is_automatic_denial, silent_failure, true_status
from ekglog.parse.calls.services import service_of
from ekglog.parse.machines import names_loopback
from ekglog.parse.prepared import NO_CALL, PreparedEvent
from ekglog.parse.signatures import Signature, says_nothing, sign, signature_id
from ekglog.parse.signatures.classic import classic_signature
from ekglog.parse.signatures.resets import stated_reset

_CLASSIC_SOURCE_CHARS = 300
_LONGEST_WAIT = 400 * DAY
_LIMITS = ("rate_limit", "quota")


def prepare(written: Event, mtime: float, root: str, replaying: bool = False) -> PreparedEvent:
    """Prepare a settled event from a file last changed at `mtime`, in the workspace at `root`."""
    at = parse_time(written.get("time"))
    # A relayed event was dated by its own host, so the file's time says nothing of it.
    if at is not None and (at <= mtime + HOUR or ("relayed" in written and at <= time.time() + HOUR)):
        event = PreparedEvent(written, at)
    else:
        event = PreparedEvent(written, mtime)
        event.is_undated, event.is_replayed_undated = True, replaying
    if "session" in written:
        event.task = event.session = safe_name(written["session"])
    if "task_id" in written:
        event.task = safe_name(written["task_id"]) or event.task
    if "provider" in written:
        event.provider = safe_name(written["provider"])
    if "model" in written:
        event.model = safe_name(written["model"])
    if "batch" in written:
        # It is only ever compared, so a checksum does, and needs no redacting.
        event.batch = crc32(written["batch"].encode())
    if event.kind == "tool":
        _prepare_call(event, _checkout(written, root))
    elif event.status in ("error", "suppressed") or event.errsig:
        _add_signature(event)
    return event


def judged_status(event: Event, root: str) -> str:
    """Return the status that the fold will count a settled event under."""
    status = event.get("status", "")
    if event["kind"] != "tool":
        return status
    call, _ = identify(event.get("tool", "tool"), event.get("args"), _checkout(event, root))
    return true_status(call, status, event.get("exit_code"), event.get("log", ""))


def _checkout(event: Event, root: str) -> str:
    if "checkout" in event:
        return event["checkout"].rstrip("/")
    return RELAYED_CHECKOUT if "relayed" in event else root


def _prepare_call(event: PreparedEvent, checkout: str) -> None:
    call, fingerprint = identify(event.tool or "tool", event.written.get("args"), checkout)
    event.call, event.fingerprint, event.base_folder = call, fingerprint, checkout
    event.service = service_of(call, event.written.get("args"))
    if event.is_relayed and names_loopback(event.service):
        event.service = ""
    log = event.log
    status = event.status = true_status(call, event.status, event.exit_code, log)
    event.is_denial = status == "cancelled" and is_automatic_denial(log)
    if status == "error" or status == "suppressed" or event.errsig or event.is_denial:
        _add_signature(event)
    if status == "error" or event.is_denial:
        signature = event.signature
        event.culprit = up_to_culprit(call, signature.text, signature.category) if len(call.steps) > 1 else call
        result = signature.id.encode()
    elif log:
        result = log.encode().translate(None, b"0123456789")
    else:
        result = event.written.get("result_digest", "").encode()
    if event.has_args:
        event.result_hash = crc32(result, fingerprint)


def _add_signature(event: PreparedEvent) -> None:
    errsig, status = event.errsig.strip(), event.written.get("http_status")
    log = event.safe_log
    if errsig and event.log and _is_classic(errsig, event.log):
        errsig = ""
    errsig = errsig and safe_log(errsig)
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
    event.signature = signature._replace(category="permission") if is_refused else signature


def _is_classic(errsig: str, log: str) -> bool:
    return errsig.rstrip("\ufffd ") == classic_signature(log).rstrip("\ufffd ")


@lru_cache(maxsize=1024)
def own_fingerprint(errsig: str) -> str:
    """Return the signature text for a writer's `errsig`."""
    return safe_name(one_line(errsig, 2000))
