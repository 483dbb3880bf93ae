"""Lists the kinds of word that are plainly harmless. Any other word is in doubt."""

import re

from ekglog.core.redact.looks import NUMBERED_TERM, PIECE
from ekglog.core.redact.rules import pattern

_MASK = r"<[a-z]{1,8}>|\[REDACTED\](?:~[0-9a-f]{8})?|…[0-9a-f]{4}…|~[0-9a-f]{8}$"
# Where a symbol has a meaning: a variable, a scope, a version, a glob, a login, a number's sign, a shell's operator.
_MEANT_SYMBOL = (
    r"^[$#%!^&]+|(?<=/)\$|(?:^|(?<=/))@|@(?=[v^~]?\d+(?:\.|$)|latest|next|[\w-]+\.[a-z]|localhost)|(?<=\d)%$"
    r"|(?<=[^\W\d])[!$]\.?$|%[A-Za-z](?!\w)|&&|(?<=\d)&|(?<=[A-Z])#$"
)
# A number up to a port's size, a code such as `E501` or `TS2345`, a short term such as `e2e`, or an amount.
_WITH_DIGITS = (
    rf"\d{{1,5}}|[A-Z]{{1,4}}\d{{1,5}}|[A-Za-z]{{1,3}}\d{{1,2}}[a-z]?|[a-z]\d{{3,4}}|\d{{1,5}}[A-Za-z]{{1,3}}|\d[a-z]+"
    rf"|\d+(?:a|b|rc)\d|\d\dT\d\d|{NUMBERED_TERM}"
)
_NUMBERED_NAME = r"[A-Za-z]+\d{1,2}(?:[A-Z][a-z]+)*"
_FILE = r".*\.[a-z]{1,5}\.?"
_PROSE_WORDS = """
a access again against agent all already an and any api are argument as at auth authentication bad be because been
before but by call can cannot check client code column command config could credential denied did directory do does
empty env environment error exist failure false field file first flag folder for forbidden format found from get git
has have header helper here host http if in incorrect input instead into invalid is it key later least length limit list
log login long match may method mismatch module more must name need neither new no none nor not null of on one only
option or out pair password path permission please prompt provider quota read refresh registry request require reset
retry run scope secret server service session set setup short should shell status stdin string supply switch t terminal
test than that the then this time to token too true try type unable unauthorized unknown unset up url use user username
correct weak strong mandatory optional visible hidden blank secure insecure different same sent shown
about account after between during form page their they until
safe necessary present absent successful hash manager policy strength plaintext null okay fine good
valid value variable via was were when which while will with without wrong yet you your
"""
_PROSE = frozenset(_PROSE_WORDS.split())


def is_harmless(word: str, *, hashes: bool = False) -> bool:
    """Tell whether the word is made of names, small numbers and codes. With `hashes`, it may be a commit's."""
    if hashes and pattern(r"(?:[0-9a-f]{7,12}|[0-9a-f]{40})(?:[.~^]+\w{0,12})?").fullmatch(word):
        return True
    word = re.sub(_MEANT_SYMBOL, "/", pattern(_MASK).sub("/", word))
    if pattern(r"[!@#$%^&]").search(word):
        return not any(map(str.isalnum, word))
    is_file = bool(pattern(_FILE).fullmatch(word))
    if not is_file and pattern(r"[A-Z][a-z]+[_.*+-]\d{2,}|(?i:[a-z]{4}[_.*+-](?:19|20)\d\d(?![\d-]))").search(word):
        return False
    parts = re.findall(r"[^\W_]+", word)
    if not is_file and len(parts) > 2 and sum(bool(pattern(r"\d\D|\D\d").search(part)) for part in parts) > 2:
        return False
    return all(_is_harmless_part(part, is_file) for part in parts)


def _is_harmless_part(part: str, is_file: bool) -> bool:
    if part.isalpha():
        return _is_name(part)
    if pattern(_WITH_DIGITS).fullmatch(part) or (is_file and pattern(_NUMBERED_NAME).fullmatch(part)):
        return True
    # A name such as `parseBase64Url` holds a numbered term.
    rest = pattern(rf"(?:^|(?=[A-Z])){NUMBERED_TERM}(?=[A-Z]|$)|E2E").sub("", part)
    return rest.isalpha() and _is_name(rest)


def _is_name(letters: str) -> bool:
    """Tell whether the letters read as a word, or as words run together."""
    if not letters.isascii():
        return True
    pieces = pattern(PIECE).findall(letters)
    if len(pieces) > 3 and len(letters) < 3 * len(pieces):
        return False
    return all(len(piece) <= 24 and not pattern(r"(?i)[^aeiouy]{7}").search(piece) for piece in pieces)


def is_prose(word: str) -> bool:
    """Tell whether a harmless word is one that messages and commands have beside the word "password"."""
    word = word.rstrip(".!?")
    if word.lower() in _PROSE or word.lower().removesuffix("s") in _PROSE:
        return True
    return bool(
        pattern(
            r"[A-Za-z][a-z]{2,}(?:ed|ing|tion|ly|able)|--[a-z-]+|-[A-Za-z]|\$\w+|[A-Z]+(?:_[A-Z]+)+|\d{1,2}|[45]\d\d|\W*"
            rf"|[.~]{{0,2}}/.*|[\w./-]+\.(?:[a-z]{{1,3}}|json|ya?ml|toml)|(?:{_MASK})+"
        ).fullmatch(word)
    )
