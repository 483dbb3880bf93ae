"""Tells which names are given to secrets, and which values look like secrets and not like code or prose."""

from functools import lru_cache

from ekglog.core.redact.rules import REFERENCE, pattern

# How much a name says: nothing, that a random value is a secret, that any literal is, or that the value just is.
INNOCENT, HINTING, QUALIFIED, SECRET = range(4)

_KEY_KINDS = (
    "api access secret private signing encryption master license account subscription auth app role admin shared"
)
_KEY_ENDINGS = tuple(_KEY_KINDS.split())
_STRONG = (
    "password",
    "passwd",
    "passwort",
    "rootpw",
    "bindpw",
    "passphrase",
    "passcode",
    "secret",
    "authorization",
    "credential",
    "token",
    "cookie",
    "storepass",
    "keypass",
    "requirepass",
    "masterauth",
    "dbpass",
)
_WHOLE_WORDS = ("pass", "auth", "pwd", "pat", "psk", "pw", "salt")
_QUALIFIERS = "base value prod production dev development test live staging stage old new ci data b64 base64"
# After a telling word, these name something about the secret.
_ABOUT = (
    "name names file files filename path paths dir url uri endpoint id ids arn ref type types kind mode method length "
    "len min max size count limit limits usage used budget ttl timeout expiry expires expiration lifetime age at "
    "header prefix suffix field label pattern regex policy provider store source env var enabled required version "
    "algorithm error errors message format domain host port user username email helper command stdin scope scopes "
    "issuer audience manager rounds placeholder"
)
_INNOCENT_TOKENS = (
    "next prev page continuation cancel cancellation bos eos pad unk sep cls mask stop start end first last per "
    "unexpected max input output"
)
_QUESTIONS = frozenset(("has", "is", "use", "no", "with", "allow", "show", "require", "requires"))
_WORDS = (
    "null none nil undefined true false yes no on off str string bytes int number bool boolean any object unknown "
    "required optional missing invalid incorrect wrong expired empty unset set not denied failed error ok hidden "
    "redacted masked include omit same-origin inherit read write await new bearer basic secretstr text enabled "
    "disabled is was flag option argument or and to for with must requires instead if in when"
)
_PLAIN_WORDS, _QUALIFIER_WORDS, _ABOUT_WORDS = (frozenset(words.split()) for words in (_WORDS, _QUALIFIERS, _ABOUT))
_QUALIFIER_ENDINGS = tuple(sorted(_QUALIFIER_WORDS))
_NO_SECRET_TOKEN = tuple(f"{word}token" for word in _INNOCENT_TOKENS.split())
# Names that are ordinary words as well, so that the value has to look the part.
AMBIGUOUS = frozenset(("token", "pass", "auth", "cookie", "credential", "credentials", "secrets", "pwd"))
CODE = (
    r"[!&*]?[A-Za-z_][A-Za-z_.?!:]{0,200}(?:64[a-z]{0,8})?(?:[(\[<]|\{$)|[\[{(]"
    r"|(?:self|this|os|process|config|cfg|settings|args|opts|options|env|req|request|user)\.[A-Za-z_]"
)
LOCATION = r"Test|[.~]{0,2}/|[\w/-]{1,200}\.[a-z]{1,4}\b|\d{1,6}:"
_RANDOM = r"(?=\D*+\d)[^A-Za-z]*+[A-Za-z]|[A-Za-z0-9]{20,}+$"


@lru_cache(maxsize=4096)
def rank_of(name: str) -> int:
    """Return how much the name says about its value, by the last telling word in it and the words after that."""
    words = pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name.replace("64", ""))
    words = [part for word in words for part in _unjoined(word.lower())]
    at = next((at for at in reversed(range(len(words))) if _is_telling(words, at)), None)
    if at is None:
        return SECRET if name == "Pwd" else HINTING if _names_a_key(name, words) else INNOCENT
    head, after = "".join(words[: at + 1]), words[at + 1 :]
    if head.endswith(_NO_SECRET_TOKEN) or not _QUESTIONS.isdisjoint(words[:at]) or _ABOUT_WORDS.intersection(after):
        return INNOCENT
    if words[at] == "pat" or (after and at == 0 and words[0] in AMBIGUOUS):
        return HINTING
    if _QUALIFIER_WORDS.issuperset(after) and (after != ["data"] or words[at] == "key"):
        return HINTING if after and not name.isupper() and after[-1] in ("test", "old", "new") else SECRET
    return QUALIFIED if name.isupper() and words[at] not in _WHOLE_WORDS else HINTING


def _unjoined(word: str) -> list[str]:
    """Split a telling word from a qualifier that is run into it, as in `apikeyprod`."""
    if word.endswith(_QUALIFIER_ENDINGS):
        for qualifier in filter(word.endswith, _QUALIFIER_ENDINGS):
            if _is_telling([head := word.removesuffix(qualifier)], 0) and head not in _WHOLE_WORDS:
                return [head, qualifier]
    return [word]


def _is_telling(words: list[str], at: int) -> bool:
    word = words[at]
    if word in _WHOLE_WORDS:
        return at > 0 or word in ("pass", "auth", "psk", "pw")
    word = word if word.endswith(("tokens", "pass")) else word.removesuffix("s")
    if word.endswith("key"):
        return (word[:-3] or (words[at - 1] if at else "")).endswith(_KEY_ENDINGS)
    return word.endswith(_STRONG)


def _names_a_key(name: str, words: list[str]) -> bool:
    """Tell whether a key of no stated kind is named in a way that settings use and code does not."""
    if "key" not in words[1:] or "public" in words or _ABOUT_WORDS.intersection(words[words.index("key") :]):
        return False
    return name.isupper() or name.endswith("key-data")


def is_literal(value: str) -> bool:
    """Tell whether the value is neither a plain word, such as `none`, nor stands for another value."""
    return bool(value) and value.lower() not in _PLAIN_WORDS and not pattern(REFERENCE).match(value)


def looks_random(value: str, length: int) -> bool:
    return len(value) >= length and bool(pattern(_RANDOM).match(value)) and " " not in value


def looks_generated(value: str) -> bool:
    """Tell whether the value could be a password or a token, and is no code, file, version, date or identifier."""
    if not looks_random(value, 8) or pattern(CODE).match(value) or pattern(LOCATION).match(value) or "://" in value:
        return False
    pieces = pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value)
    if pattern(r"v?\d++[.:-]\d++[.:-]|\d++[A-Za-z]{1,7}$").match(value):
        return False
    numbers = sum(map(str.isdigit, pieces))
    return numbers > 1 or len(value) < 3 * len(pieces) or (numbers == 1 and value.rstrip("!#$%*?@")[-2:].isdigit())


def fits(name: str, value: str) -> bool:
    """Tell whether a value that is known to be data, not code, is a secret under this name."""
    rank = rank_of(name)
    if not rank or not is_literal(value):
        return False
    if rank == SECRET:
        return True
    if rank == QUALIFIED and " " not in value and value.lower().replace("-", "_") not in name.lower():
        return not (pattern(r"[\d._]{1,7}[a-z]{0,2}$|[.~]{0,2}/|\w+://").match(value) or pattern(CODE).match(value))
    return looks_generated(value) or (name.endswith("_KEY") and looks_random(value, 16))


def holds_secret(name: str, value: object) -> bool:
    """Tell whether the whole of a structured value under this name is to be hidden."""
    if not isinstance(value, str):
        return rank_of(name) == SECRET
    if rank_of(name) == SECRET:
        return not (value.startswith("--") or pattern(REFERENCE).match(value))
    return fits(name, value)
