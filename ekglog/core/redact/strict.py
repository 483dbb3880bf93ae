"""Holds the stricter test for text that is shown to others, where a false hit costs less than a miss."""

from ekglog.core.redact.known import REFERENCE, pattern

_TELLING = r"(?i:secret|passw(?:or)?d|passphrase|credential|apikey|token(?!s|iz))"
_TELLING_PART = r"(?<![A-Za-z])(?i:key|pass|pwd|pw|pat|pin|auth|salt|dsn|cookie|psk)(?![a-z])|(?<=[a-z])Key(?![a-z])"
_GIVEN = r"""(?<![\w./-])(?:([\w.-]++)["']?(?:=|:(?!:) ?)|(--[\w-]++) +(?!-))(?=["']?([^\s"']{1,200}))"""
_HARMLESS_VALUE = r"(?i)(?:true|false|yes|no|on|off|none|null|\d{1,3})$|[.~]{0,2}/"
# A user other than git's own before the host, or an address in the path or the query.
_PERSON_IN_URL = r"://(?:(?!git@)[^\s/@]{1,500}@|[^\s'\"/?]{0,200}+[^\s'\"]{1,500}?[\w+-](?:@|%40)[A-Za-z][\w-]{0,60}\.[A-Za-z]{2,}(?![\w.]*:))"
_RUN = r"[A-Za-z0-9]{12,}"
_WORD = r"(?=.*[aeiouy])[A-Z]?[a-z]+"
_HASH_LENGTHS = (40, 64)


def looks_secret(text: str) -> bool:
    """Tell whether the text has a telling name with a literal value, a person in a URL, or a random token."""
    return (
        any(_is_telling(name or flag, value) for name, flag, value in pattern(_GIVEN).findall(text))
        or ("://" in text and bool(pattern(_PERSON_IN_URL).search(text)))
        or any(_is_random(run[0], text[max(run.start() - 2, 0) : run.start()]) for run in pattern(_RUN).finditer(text))
    )


def _is_telling(name: str, value: str) -> bool:
    if not (pattern(_TELLING).search(name) or pattern(_TELLING_PART).search(name)) or name.endswith("-stdin"):
        return False
    return not (pattern(REFERENCE).match(value) or pattern(_HARMLESS_VALUE).match(value))


def _is_random(run: str, before: str) -> bool:
    if pattern(r"[0-9a-f]+").fullmatch(run):
        # Git's hashes, whole or short, look like keys in hex. Only their length and their place tell them apart.
        assigned = before.rstrip("\"'").endswith("=")
        return len(run) >= 20 and not run.isdigit() and (assigned or len(run) not in _HASH_LENGTHS)
    # Words and numbers change between capitals, small letters and digits far less often than random text does.
    pieces = pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(run)
    in_words = sum(len(piece) for piece in pieces if len(piece) > 3 and pattern(_WORD).fullmatch(piece))
    return len(pieces) >= 5 and len(run) / len(pieces) < 3.2 and in_words < len(run) / 2
