"""Finds secrets known by the name that they are given, told apart from code and prose that use the same names."""

from __future__ import annotations

import re
from functools import lru_cache

from ekglog.redact.known import REFERENCE, Spans, pattern

_KEYWORD = r"key|token|secret|pass(?:word|wd|phrase|code)?|pwd|auth(?:orization)?|cookie|credentials?"
_ASSIGNMENT = (
    rf"(?P<name>(?:{_KEYWORD})(?:[_-](?:base|value|prod|dev|test|live)|_?\d{{1,2}})?)"
    r"""(?:(?P<quote>\\{0,8}["']\]?)?"""
    r"(?P<sign>[ \t]{0,40}(?::=|=>|=(?![=~])|:(?!:)(?: str =| [|>]-?\r?\n)?)[ \t]{0,40})"
    r"""|\\{0,8}["'], ?(?=[\\"'])| )"""
)
_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_KEY_KINDS = "api|access|secret|private|signing|encryption|master|license|account|subscription|auth|app|role|admin"
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|secret|token|authorization|cookie|credentials?|(?:^|_)(?:pass|auth)|\w_pwd"
    rf"|(?:{_KEY_KINDS})_?key)s?(?:_(?:base|value|prod|dev|test|live)|_?\d{{1,2}})?$"
)
_INNOCENT_NAME = (
    r"(?:tokens|(?:next|prev|page|continuation|cancel|cancellation|[be]os|pad|unk|sep|cls|mask|stop|start|end|first"
    r"|last|per|unexpected|max|input|output)_?token|(?:^|_)(?:has|is|use|no|with|allow|show|require|requires)_\w+)$"
)
# Names that are ordinary words as well, so that the value has to look the part.
_AMBIGUOUS = frozenset(("token", "pass", "auth", "cookie", "credential", "credentials", "secrets", "pwd"))
_SCHEME = r"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|api-?key|key|bot|oauth|aws4-hmac-sha256) +"
_BARE_VALUE = r"""(?:[^\s"'`\\,;&)}]|[,;&)}](?![\s"'`\\,;&)}\]]|[\w.-]{1,40}=|$))*+"""
_CODE = (
    r"[!&*]?[A-Za-z_][A-Za-z_.?!:]{0,200}(?:64[a-z]{0,8})?(?:[(\[<]|\{$)|[\[{(]"
    r"|(?:self|this|os|process|config|cfg|settings|args|opts|options|env|req|request|user)\.[A-Za-z_]"
)
_NAME = r"[A-Za-z_][A-Za-z_.?-]*[:!]?"
_RANDOM = r"(?=\D*+\d)[^A-Za-z]*+[A-Za-z]|[A-Za-z0-9]{20,}+$"
_LOCATION = r"Test|[.~]{0,2}/|[\w/-]{1,200}\.[a-z]{1,4}\b|\d{1,6}:"
_PROSE = r"[,)]? |(?:\S{1,20} ){0,4}(?:is required|field is|must (?:be|have|contain)|cannot be)\b"
_WORDS = (
    "null none nil undefined true false yes no on off str string bytes int number bool boolean any object unknown "
    "required optional missing invalid incorrect wrong expired empty unset set not denied failed error ok hidden "
    "redacted masked include omit same-origin inherit read write await new bearer basic secretstr text enabled "
    "disabled is was flag option argument or and to for with must requires instead if in when"
)
_PLAIN_WORDS = frozenset(_WORDS.split())


def holds_secret(name: str, value: object) -> bool:
    """Tell whether the whole of a structured value under this name is to be hidden."""
    if not isinstance(value, str):
        return _is_secret_name(name)
    if _is_secret_name(name) or (name.endswith("_KEY") and _looks_random(value, 16)):
        return not (value.startswith("--") or pattern(REFERENCE).match(value))
    return False


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    snake = pattern(r"(?<=[a-z])(?=[A-Z])|[ .-]").sub("_", name).lower()
    if pattern(_SECRET_NAME).search(snake):
        return not pattern(_INNOCENT_NAME).search(snake)
    return name == "Pwd"


def assigned(text: str, low: str) -> Spans:
    """Find values given to a secret's name: in the environment, JSON, YAML, code, query strings, headers and flags."""
    done = 0
    for match in pattern(_ASSIGNMENT).finditer(low):
        if match.start() < done:
            continue
        head = text[max(match.end("name") - 60, 0) : match.end("name")]
        before = head.rstrip(_NAME_CHARS)
        name, sign = head[len(before) :], match["sign"] or " "
        if (sign == " " and not name.startswith("--")) or (sign != "=" and before.endswith(("/", "${", "$"))):
            continue
        if not (_is_secret_name(name) or name.endswith("_KEY")):
            continue
        start, end, quoted = _value_at(text, match.end())
        value = text[start:end]
        if not value or value.lower() in _PLAIN_WORDS or pattern(REFERENCE).match(value):
            secret = False
        elif not _is_secret_name(name):
            secret = _looks_random(value, 16)
        elif quoted:
            is_data = name.lower() not in _AMBIGUOUS or bool(match["quote"]) or "=" in sign
            secret = (is_data or _looks_random(value, 8)) and not pattern(_PROSE).match(value)
        else:
            secret = _is_bare_secret(name, sign if start == match.end() else ":", value, text[end : end + 2])
        if secret:
            yield start, end
        # A short value that is no secret may hold one. Reading long ones twice would take quadratic time.
        done = end if secret or len(value) > 200 else start


def _value_at(text: str, start: int) -> tuple[int, int, bool]:
    """Return where the value starts and ends, without its quotes and scheme (`Bearer`), and whether it is quoted."""
    if opening := pattern(r"""[bfr]?(\\{0,8})(["'])""").match(text, start):
        start = opening.end()
    if scheme := pattern(_SCHEME).match(text, start):
        start = scheme.end()
    if not opening:
        source = _BARE_VALUE
    elif opening[1]:
        source = rf"(?:(?!(?<!\\){re.escape(opening[1])}{opening[2]})[^\n])*+"
    else:
        source = rf"(?:[^\n\\{opening[2]}]|\\.)*+"
    value = pattern(source).match(text, start)
    return start, value.end() if value else start, bool(opening)


def _looks_random(value: str, length: int) -> bool:
    return len(value) >= length and bool(pattern(_RANDOM).match(value)) and " " not in value


def _is_bare_secret(name: str, sign: str, value: str, after: str) -> bool:
    """Tell an unquoted secret from the code or the sentence that may stand in the same place."""
    if sign == "=" and (name.isupper() or name.startswith("--")):
        return not (name == "PASS" and value.isdigit()) and not value.startswith(("os.", "process."))
    if pattern(_CODE).match(value) or value.lower() == name.lower():
        return False
    is_name = bool(pattern(_NAME).fullmatch(value)) and not _looks_random(value, 20)
    if sign == "=":
        return not (is_name and after[:1] in (",", ")"))
    if sign == " ":
        return not value.startswith("-") and not (is_name and value.isupper())
    if name.lower() in _AMBIGUOUS:
        return _looks_random(value, 8) and not pattern(_LOCATION).match(value)
    return not is_name or ((after[:1] in "\n\r\\'\"" or after == " #") and not ("=" in sign and "." in value))
