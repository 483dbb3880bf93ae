"""Finds secrets known by the name that they are given, told apart from code and prose that use the same names."""

from ahocorasick_rs import AhoCorasick

from ekglog.core.redact.names import AMBIGUOUS, CODE, LOCATION, SECRET, fits, is_literal, looks_random, rank_of
from ekglog.core.redact.pairs import beside, value_at
from ekglog.core.redact.rules import Rule, Spans, matches_at, pattern

KEYWORDS = ("key", "token", "secret", "pass", "auth", "cookie", "credential", "psk", "pw", "_pat")
_OPENINGS = AhoCorasick([*KEYWORDS, "_salt"])
_NAME_END = (
    r"(?:key(?!word|board)|token(?!iz)|secret|pass(?!e[ds]|ing)|pwd|auth(?!or(?!iz))|cookie|credential|psk"
    r"|_pat(?![a-z])|pw(?![a-z])|_salt)[\w-]{0,60}+"
)
_SIGN = (
    r"""(?P<quote>\\{0,8}["']\]?)?"""
    r"(?P<sign>[ \t]{0,40}(?::=|=>|=(?![=~])|:(?!:)(?: &?str(?:ing)? =| [|>]-?\r?\n)?)[ \t]{0,40})"
    r"""|\\{0,8}["'], ?(?=[\\"'])| {1,40}"""
)
_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_DIRECTIVES = ("-storepass", "-keypass", "requirepass", "masterauth", "rootpw", "bindpw", "auth_pass")
_NAME = r"[A-Za-z_][A-Za-z_.?-]*[:!]?"
_PROSE = r"[,)]? |(?:\S{1,20} ){0,4}(?:is required|field is|must (?:be|have|contain)|cannot be)\b"


def _assigned(text: str, low: str) -> Spans:
    """Find values given to a secret's name: in the environment, JSON, YAML, code, query strings, headers and flags."""
    done = 0
    for match in matches_at(_OPENINGS, _NAME_END, low):
        at = match.end()
        if match.start() < done or text[at : at + 1] in "./(":
            continue
        head = text[max(at - 80, 0) : at]
        before = head.rstrip(_NAME_CHARS)
        name = head[len(before) :]
        if before.endswith("${") and "-" in name:  # As in `${NAME-default}`.
            at -= len(name) - name.index("-")
            name = name.partition("-")[0]
        elif name.lower() == "key" and before.endswith("."):
            name = before[:-1].rpartition(".")[2][-20:] + ".key"
        if name == "key" or not rank_of(name) or _is_prose(name, text[at : at + 24]):
            continue
        start, end, secret = _assignment(text, name, before, at)
        if secret:
            yield start, end
        else:
            yield from beside(text, low, name, at)
        # A short value that is no secret may hold one. Reading long ones twice would take quadratic time.
        if secret or end - start > 200:
            done = end


def _is_prose(name: str, after: str) -> bool:
    """Tell whether the name is a word in a sentence, which spares most text the search for a value."""
    if not (name.isalpha() and name[1:].islower() and after[:1] == " ") or name in _DIRECTIVES:
        return False
    word = after[1:].partition(" ")[0]
    return word.isalpha() and len(word) < 16 and word not in ("is", "or")


def _assignment(text: str, name: str, before: str, at: int) -> tuple[int, int, bool]:
    """Return where the value assigned to the name that ends at `at` starts and ends, and whether it is a secret."""
    match = pattern(_SIGN).match(text, at)
    if not match:
        return at, at, False
    sign = match["sign"] or " "
    is_variable = before.endswith("$") and sign.strip() == "="
    if sign == " " and not name.startswith("--") and name not in _DIRECTIVES:
        return at, at, False
    if sign != "=" and before.endswith(("/", "${", "$")) and not is_variable:
        return at, at, False
    start, end, quoted = value_at(text, match.end())
    value = text[start:end]
    if not is_literal(value):
        secret = False
    elif rank_of(name) != SECRET:
        secret = fits(name, value) and (quoted or sign == "=" or looks_random(value, 8))
    elif quoted:
        is_data = name.lower() not in AMBIGUOUS or bool(match["quote"]) or "=" in sign
        secret = (is_data or looks_random(value, 8)) and not pattern(_PROSE).match(value)
    elif before.endswith("$") and sign != "=":
        secret = False
    else:
        secret = _is_bare_secret(name, sign if start == match.end() else ":", value, text[end : end + 2])
    return start, end, secret


def _is_bare_secret(name: str, sign: str, value: str, after: str) -> bool:
    """Tell an unquoted secret from the code or the sentence that may stand in the same place."""
    if sign == "=" and (name.isupper() or name.startswith("--")):
        return not (name == "PASS" and value.isdigit()) and not value.startswith(("os.", "process."))
    if pattern(CODE).match(value) or value.lower() == name.lower().lstrip("_"):
        return False
    is_name = bool(pattern(_NAME).fullmatch(value)) and not looks_random(value, 20)
    if sign == "=":
        return not (is_name and after[:1] in (",", ")"))
    if sign == " ":
        return not value.startswith("-") and not (is_name and value.isupper())
    if name.lower() in AMBIGUOUS:
        return looks_random(value, 8) and not pattern(LOCATION).match(value)
    return not is_name or ((after[:1] in "\n\r\\'\"" or after == " #") and not ("=" in sign and "." in value))


RULE = Rule(KEYWORDS, _assigned)
