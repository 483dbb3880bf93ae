"""Works out, once for all trackers, what an event means. From here on its names and signature are safe to store.

Keys added: `at` (epoch seconds), `undated` (a stand-in time), `untimely` (a stand-in time in a rebuild) and `task`.
A tool call gets `call`, `mark` and, if it failed, `culprit` and `fingerprint`. An error gets `signature`, `classic`
(a text with its classic signature) and, where the id of its text alone differs from the signature's,
`text_id`.
"""

from __future__ import annotations

from datetime import UTC, datetime
from functools import lru_cache
from zlib import crc32

from ekglog.base.text import one_line, safe_log, safe_name
from ekglog.base.times import DAY, HOUR, parse_time
from ekglog.calls.call import identify, up_to_culprit
from ekglog.calls.outcome import hides_failure, is_plain_no, silent_failure
from ekglog.events import Event
from ekglog.signatures import Signature, says_nothing, sign, signature_id
from ekglog.signatures.classic import classic_signature

_EPOCH = datetime.fromtimestamp(0, UTC)
_CLASSIC_SOURCE_CHARS = 300
_LONGEST_WAIT = 400 * DAY
_parse_time = datetime.fromisoformat


def prepare(event: Event, mtime: float, root: str, replaying: bool = False) -> None:
    at: float | None
    try:
        at = (_parse_time(event["time"]) - _EPOCH).total_seconds()
    except (KeyError, TypeError, ValueError):
        at = parse_time(event.get("time"))
    if at is None or not 0 <= at <= mtime + HOUR:
        at = mtime
        event["undated"] = True
        event["untimely"] = replaying
    event["at"] = at
    task = None
    if "session" in event:
        task = event["session"] = safe_name(event["session"])
    if "task_id" in event:
        task = safe_name(event["task_id"]) or task
    event["task"] = task
    if "provider" in event:
        event["provider"] = safe_name(event["provider"])
    if "model" in event:
        event["model"] = safe_name(event["model"])
    if "batch" in event:
        # Only ever compared, so a checksum does, and it needs no redacting.
        event["batch"] = crc32(event["batch"].encode())
    if event["kind"] == "tool":
        _prepare_call(event, event["checkout"].rstrip("/") if "checkout" in event else root)
    elif event.get("status") in ("error", "suppressed") or "errsig" in event:
        _add_signature(event)


def _prepare_call(event: Event, checkout: str) -> None:
    call, fingerprint = identify(event.get("tool", "tool"), event.get("args"), checkout)
    event["call"] = call
    status, log = event["status"], event.get("log")
    if status == "error":
        if is_plain_no(call, event.get("exit_code"), log or ""):
            status = event["status"] = "success"
    elif log and status == "success" and hides_failure(call, log):
        status = event["status"] = "error"
    if status == "error" or status == "suppressed" or "errsig" in event:
        _add_signature(event)
    # The mark stands for the call and, roughly, its result: it ignores every digit of that.
    if status == "error":
        signature = event["signature"]
        event["culprit"] = up_to_culprit(call, signature.text, signature.category) if len(call.steps) > 1 else call
        event["fingerprint"] = fingerprint
        mark = crc32(signature.id.encode(), fingerprint)
    elif log:
        mark = crc32(log.encode().translate(None, b"0123456789"), fingerprint)
    else:
        mark = crc32(event["result_digest"].encode(), fingerprint) if "result_digest" in event else fingerprint
    event["mark"] = mark if "args" in event else 0


def _add_signature(event: Event) -> None:
    written, errsig, status = event.get("log", ""), event.get("errsig", "").strip(), event.get("http_status")
    log = safe_log(written)
    if errsig and written and _is_classic(errsig, written):
        errsig = ""
    errsig = errsig and safe_log(errsig)
    # The classic signature is seldom needed, so a short text is kept for it to be worked out from then.
    event["classic"] = (
        errsig or log if len(errsig or log) <= _CLASSIC_SOURCE_CHARS else classic_signature(errsig or log)
    )
    silent = says_nothing(log)
    signature = sign(errsig if silent and errsig else log, kind=event["kind"], http_status=status)
    if errsig:
        text = own_fingerprint(errsig)
    elif silent:
        text = f"HTTP {status}" if status else silent_failure(event.get("call"), event.get("exit_code"), log)
    elif status and status >= 400 and str(status) not in signature.text:
        text = f"HTTP {status}: {signature.text}"
    else:
        text = None
    if text or "retry_after_sec" in event or (signature.retry_after_sec or 0) > _LONGEST_WAIT:
        if text:
            event["text_id"] = signature.id
        wait = max(event.get("retry_after_sec", -1), signature.retry_after_sec or -1)
        signature = Signature(
            signature_id(text) if text else signature.id,
            text or signature.text,
            signature.category,
            min(wait, _LONGEST_WAIT) if wait >= 0 else None,
        )
    event["signature"] = signature


def _is_classic(errsig: str, log: str) -> bool:
    return errsig.rstrip("\ufffd ") == classic_signature(log).rstrip("\ufffd ")


@lru_cache(maxsize=1024)
def own_fingerprint(errsig: str) -> str:
    """The signature text for a writer's `errsig`."""
    return safe_name(one_line(errsig, 2000))
