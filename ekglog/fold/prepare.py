"""Works out, once for all trackers, what an event means. From here on its names and signature are safe to store.

Keys added: `at` (epoch seconds), `undated` (a stand-in time), `untimely` (a stand-in time in a rebuild) and `task`.
A tool call gets `call`, `mark` and, if it failed, `culprit`. An error gets `signature`, `classic` and, where the
id of its text alone differs from the signature's, `text_id`.
"""

from __future__ import annotations

from datetime import datetime
from functools import lru_cache
from zlib import crc32

from ekglog.calls.call import describe, fingerprint, up_to_culprit
from ekglog.calls.outcome import hides_failure, is_plain_no, silent_failure
from ekglog.events import Event
from ekglog.signatures import Signature, says_nothing, sign, signature_id
from ekglog.signatures.classic import classic_signature
from ekglog.text import one_line, safe_log, safe_name
from ekglog.times import DAY, HOUR, parse_time

_NAMES = ("session", "provider", "model", "batch")
_LONGEST_WAIT = 400 * DAY


def prepare(event: Event, mtime: float, root: str, *, replaying: bool) -> None:
    at = _time_of(event.get("time"))
    if at is None or at > mtime + HOUR:
        at = mtime
        event["undated"] = True
        event["untimely"] = replaying
    event["at"] = at
    for key in _NAMES:
        if key in event:
            event[key] = safe_name(event[key])
    event["task"] = ("task_id" in event and safe_name(event["task_id"])) or event.get("session")
    status = event.get("status")
    if event["kind"] == "tool":
        checkout = event["checkout"].rstrip("/") if "checkout" in event else root
        call = event["call"] = describe(safe_name(event.get("tool", "tool")), event.get("args"), checkout)
        if status == "error":
            if is_plain_no(call, event.get("exit_code"), event.get("log", "")):
                status = event["status"] = "success"
        elif status == "success" and "log" in event and hides_failure(call, event["log"]):
            status = event["status"] = "error"
    if status == "error" or status == "suppressed" or "errsig" in event:
        _add_signature(event)
    if event["kind"] == "tool":
        if status == "error":
            event["culprit"] = up_to_culprit(call, event["signature"].text, event["signature"].category)
        event["mark"] = _mark(event) if "args" in event else 0


def _mark(event: Event) -> int:
    """The call and, roughly, its result. It is cheap, and ignores every digit of the result."""
    call = fingerprint(event["call"].tool, event["args"])
    if event["status"] == "error":
        return crc32(event["signature"].id.encode(), call)
    if "log" in event:
        return crc32(event["log"].encode().translate(None, b"0123456789"), call)
    return crc32(event["result_digest"].encode(), call) if "result_digest" in event else call


def _time_of(written: object) -> float | None:
    if type(written) is str and written.endswith("Z"):
        try:
            seconds = datetime.fromisoformat(written).timestamp()
            return seconds if seconds >= 0 else None
        except ValueError:
            pass
    return parse_time(written)


def _add_signature(event: Event) -> None:
    written, errsig, status = event.get("log", ""), event.get("errsig", "").strip(), event.get("http_status")
    log = safe_log(written)
    if errsig and written and _is_classic(errsig, written):
        errsig = ""
    errsig = errsig and safe_log(errsig)
    event["classic"] = classic_signature(errsig or log)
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
