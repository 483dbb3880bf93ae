"""The one gate for text from events on its way to another session or a shared file.

The log hides what looks like a secret. This keeps only what looks harmless, since a false alarm here costs a line of
advice and a miss is published.
"""

import re
from functools import lru_cache
from typing import Any

from ekglog.core.redact import REDACTED, redact
from ekglog.core.redact.addresses import without_addresses
from ekglog.core.redact.harmless import is_harmless, is_prose
from ekglog.core.redact.looks import PLAIN_PROGRAM
from ekglog.core.redact.rules import pattern

# A mask of a signature or of redaction counts as part of its word.
_WORD = r"""(?:[^\s'"`()\[\]{}<‹>,;:=|\\]|<[a-z]{1,8}>|\[REDACTED\])+"""
_DATE_OR_VERSION = r"(?:19|20)\d\d-[01]\d-[0-3]\d(?: \d\d)?|\d{1,3}(?:\.\d{1,3}){1,3}"
# Seven digits or more in groups, as phone, card, account and social security numbers are written.
_LONG_NUMBER = r"(?<![\w.])(?:[A-Z]{2}\d\d(?: [A-Z]{4})? |\+|\()?\d(?:[ .()/\u2010-\u2015-]{0,2}\d){6,}+(?![A-Za-z_])"
# Each of these says that a secret may be among the next few words.
_ANNOUNCES = (
    r"(?i)(?:[#\w.-]*(?:passw(?:or)?[dt]|passphrase|passcode|secret|credentials?|(?:api|access|licen[sc]e)[_-]?key)"
    r"|(?:[\w.-]*[_.-])?(?:pass|pwd?|psk|pin|otp|auth|token|login|creds|community|mnemonic|salt|add_?user)"
    r"|kennwort|senha|contrase.a|passe|пароль|.*(?:密码|パスワード).*|bearer|identified)\.?"
)
_ANNOUNCES_NUMBER = r"(?i)card|cvv|cvc|ssn|iban|phone|account"
_WORDS_IN_DOUBT = 4
# After each of these, only the very next word may be one.
_PRECEDES = r"(?i)admin|administrator|root|sa|guest|(?:[\w.-]*[_.-])?key|account|seed|phrase"
_OF_A_MAPPING = r"(?i)missing|unknown|unexpected|unrecognized|duplicate|required|found|primary|foreign|cache"
_USER_OPTION = r"-[uU]|--user(?:name)?|--login"
_PASSWORD_OPTION = r"-[aAkKNpPwWxX]"
_LESS_THAN = r"(?:[<\uff1c\ufe64]|&lt;?|&#0*60;?|&#x0*3c;?|\\+u003c|\\+x3c|%3c)"
_SLASH = r"(?:\\*[/\uff0f]|&#0*47;|&#x0*2f;|&sol;|\\+u002f|%2f)"
# Not a redirection such as `</dev/null`.
_CLOSING_TAG = rf"(?i){_LESS_THAN}(?=[^\w<>/]{{0,20}}?{_SLASH}(?![\w.-]++/\w)|\|\w)"
_WRAPPER_TAG = r"(?i)<(?=system|[a-z]+[_-][\w-]+>)"


@lru_cache(maxsize=2048)
def outgoing(text: str, *, is_name: bool = False) -> str:
    """Return the text with `[REDACTED]` for each word in doubt, no e-mail address and no tag that ends a wrapper.

    A name that the user's program chose, such as a task's or a model's, keeps its numbers and ids.
    """
    # Redaction comes first, since a password in a URL looks like the start of an address.
    text = without_closing_tags(without_addresses(redact(text)))
    if not is_name:
        text = _harmless_words(re.sub(_LONG_NUMBER, _unless_date, text))
    return pattern(_WRAPPER_TAG).sub("‹", text)


def without_closing_tags(text: str) -> str:
    """Return the text with an angle quotation mark for the `<` of each closing tag, however it is spelled."""
    return re.sub(_CLOSING_TAG, "‹", text)


def outgoing_answer(value: Any, key: str = "") -> Any:
    """Return a JSON answer that is fit for a model. Its messages have passed the gate, and its bare texts do here."""
    if isinstance(value, dict):
        return {without_closing_tags(name): outgoing_answer(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [outgoing_answer(item) for item in value]
    if isinstance(value, str):
        return outgoing(value) if key == "text" else without_closing_tags(value)
    return value


def _unless_date(number: re.Match[str]) -> str:
    return number[0] if pattern(_DATE_OR_VERSION).fullmatch(number[0]) else REDACTED


def _harmless_words(text: str) -> str:
    words = list(re.finditer(_WORD, text))
    is_of_git = bool(pattern(r"(?i)\b(?:git|commit|revision|object|HEAD)\b").search(text))
    pieces: list[str] = []
    done = 0
    for at, word in enumerate(words):
        earlier = [each[0] for each in words[max(at - 12, 0) : at]]
        gap = text[done : word.start()]
        is_kept = is_harmless(word[0], hashes=is_of_git)
        if is_kept and _may_be_password(word[0], earlier, gap):
            is_kept = is_prose(word[0])
        pieces += (gap, word[0] if is_kept else REDACTED)
        done = word.end()
    return "".join(pieces) + text[done:]


def _may_be_password(word: str, earlier: list[str], gap: str) -> bool:
    """Tell whether the word stands where a password may, so that even a plain one is in doubt."""
    if not earlier:
        return False
    if any(pattern(_ANNOUNCES).fullmatch(each) for each in earlier[-_WORDS_IN_DOUBT:]):
        return "Unexpected" not in earlier
    if not word.isalpha() and any(pattern(_ANNOUNCES_NUMBER).fullmatch(each) for each in earlier[-_WORDS_IN_DOUBT:]):
        return True
    if gap.strip() in (", '", ', "', "', '", '", "'):  # A text that code passes to a function.
        return True
    if earlier[-1] == "key" and any(pattern(_OF_A_MAPPING).fullmatch(each) for each in earlier[-4:]):
        return False
    if pattern(_PRECEDES).fullmatch(earlier[-1]):
        return True
    if any(pattern(PLAIN_PROGRAM).fullmatch(each.rpartition("/")[2]) for each in earlier):
        return False
    follows_user = len(earlier) > 1 and pattern(_USER_OPTION).fullmatch(earlier[-2])
    is_paired = gap in (":", ",") and any(each.startswith("-") or each.isdigit() for each in earlier[-3:-1])
    return bool(follows_user or is_paired or pattern(_PASSWORD_OPTION).fullmatch(earlier[-1]))
