"""Turns error text into a signature, a category and a stated wait. Everything here is a pure function."""

from functools import lru_cache
from typing import NamedTuple

from ekglog.core.kinds import Category
from ekglog.core.text import digest, mask_addresses, safe_log
from ekglog.parse.signatures.categories import categorize
from ekglog.parse.signatures.cleaning import clean
from ekglog.parse.signatures.headline import headline
from ekglog.parse.signatures.masking import tidy
from ekglog.parse.signatures.paths import family as family
from ekglog.parse.signatures.tokens import mask_tokens
from ekglog.parse.signatures.verdicts import says_nothing as says_nothing
from ekglog.parse.signatures.verdicts import shows_failure as shows_failure
from ekglog.parse.signatures.waits import stated_wait

# These say that the program timed out, crashed or was killed, which its output seldom does.
_TELLING_EXIT_CODES = (124, 134, 137, 139, 143)


class Signature(NamedTuple):
    """Says what an error has in common with its repeats, and what kind of error it is."""

    id: str
    text: str
    category: Category
    retry_after_sec: float | None


def explain(text: str) -> Signature:
    """Return the signature of raw error text, which is redacted and clipped first, as it would be in the log."""
    return sign(safe_log(text))


def sign(text: str, *, kind: str | None = None, http_status: int | None = None) -> Signature:
    """Return the signature of text that has been through `safe_log`. `kind` and `http_status` affect the category."""
    category = categorize(text, kind=kind, http_status=http_status)
    return Signature(*_identity(_masked_cause(text)), category, stated_wait(text))


def id_of(text: str) -> str:
    """Return the id that `sign` gives the text, without the cost of finding its category."""
    return _identity(_masked_cause(text))[0]


def signature_id(signature_text: str) -> str:
    """Return the twelve hex digits that identify a signature text."""
    return digest(signature_text)[:12]


@lru_cache(maxsize=4096)
def family_of(signature_text: str) -> tuple[str, str]:
    """Return the id and the text that errors share when they differ only in the file they name."""
    text = family(signature_text)
    return signature_id(text), text


def _masked_cause(text: str) -> str:
    lines, exit_code = clean(text)
    if not lines:
        return _silence(exit_code)
    line = headline(lines)
    return mask_tokens(mask_addresses(f"Exit code {exit_code}: {line}" if exit_code in _TELLING_EXIT_CODES else line))


@lru_cache(maxsize=2048)
def _identity(masked: str) -> tuple[str, str]:
    """Return the id and the text. This is cached for all lines that differ only in their numbers and ids."""
    lines, exit_code = clean(masked)
    shown = tidy(" ".join(lines)) or _silence(exit_code)
    return signature_id(shown), shown


def _silence(exit_code: int | None) -> str:
    return "(no output)" if exit_code is None else f"Exit code {exit_code}"
