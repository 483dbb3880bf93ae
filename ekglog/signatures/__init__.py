"""Error text in; a signature, a category and a stated wait out. Everything here is a pure function."""

from __future__ import annotations

import re
from typing import NamedTuple

from ekglog.text import digest, one_line, safe_log

__all__ = ["Signature", "explain", "family", "says_nothing", "shows_failure", "sign", "signature_id"]


class Signature(NamedTuple):
    id: str
    text: str
    category: str
    retry_after_sec: float | None


def explain(text: str) -> Signature:
    return sign(safe_log(text))


def sign(text: str, *, kind: str | None = None, http_status: int | None = None) -> Signature:
    line = one_line(re.sub(r"\b(?![45]\d\d\b)\d+(?:\.\d+)?", "<n>", re.sub(r"^Exit code \d+\n", "", text)))
    try:
        from ekglog.signatures.categories import categorize
        from ekglog.signatures.waits import stated_wait
    except ImportError:
        return Signature(signature_id(line), line, "unknown", None)
    return Signature(signature_id(line), line, categorize(text, kind=kind, http_status=http_status), stated_wait(text))


def signature_id(signature_text: str) -> str:
    return digest(signature_text)[:12]


def says_nothing(text: str) -> bool:
    return not re.sub(r"Exit code \d+|\(no output\)", "", text).strip()


def shows_failure(output: str) -> bool:
    return bool(re.search(r"\b[1-9]\d* failed|^FAIL\b|error TS\d+|error\[E\d+|exited with code [1-9]", output, re.M))


def family(signature_text: str) -> str:
    return re.sub(r"[\w.<>-]*/[\w./-]+", "<file>", signature_text)
