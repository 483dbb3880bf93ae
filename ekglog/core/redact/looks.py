"""Judges by a word's spelling alone how much it looks like a token or a password."""

from ekglog.core.redact.rules import pattern

# An ordinary word; one that is as often a host or a hash; one that is seldom anything but a password; a sure secret.
ORDINARY, WEAK, LIKELY, SURE = range(4)

PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# Terms of the trade that end in a number.
NUMBERED_TERM = (
    r"(?i:(?:sha|md|aes|rsa|[ehpr]s|ed|[nx]|base|utf|u?int|float|complex|iso|rfc|pkcs|argon|pbkdf|oauth|https?|ipv|tlsv?"
    r"|python|pypy|sqlite|psycopg|urllib|jinja|boto|node|java|jdk|postgres|mysql|ubuntu|alpine|win|arm|amd|aarch|curve"
    r"|chacha|poly|secp|nistp|blake|murmur|crc|fnv|flake|latin|cp|log|auth|route|llama|qwen|gemma|port|line|step|phase"
    r"|v)[_-]?\d{1,5})"
)
# Tools of development, whose short options take no password.
PLAIN_PROGRAM = (
    r"(?:git|gh|go|cargo|npm|npx|pnpm|yarn|bunx?|node|deno|tsc|uv|pip3?|python[\d.]*|pytest|mypy|ruff|make|just"
    r"|mise|mvnw?|gradlew?|dotnet|jest|vitest|mkdir|ls|cp|rm|cat|sed|grep|rg|find|tar|ps|diff|patch|which|type|(?:ba|z)?sh"
    r"|set|chmod|rsync|xargs|wc|sort|psql|compose|journalctl|top)"
)
_SYMBOLS = r"[!@#$%^&*]"
_DATE = r"\d{4}-\d\d-\d\d(?:T[\d-]+Z?)?"
_STAMPS = rf"{UUID}|{_DATE}|(?<![A-Za-z\d])(?:0x)?[0-9a-f]{{6,}}(?![A-Za-z\d])"
_NO_PASSWORD = (
    r"-|\$[A-Z_{]|[#@&*%]\w+$|Test|test_|Benchmark|[A-Z]{1,10}_?\d+$|[A-Z]{2,10}-\d+(?:-[a-z]|$)|[A-Z\d]+(?:_[A-Z\d]+)+$|v?\d+[A-Za-z]{0,7}$"
    r"|[a-z-]+@(?:[v^~]?\d\d?(?!\d)|[0-9a-f]{7,}$)|[a-z-]+#\d+$|h[0-9a-f]{16}$|\w+\$\d$|\d+-[+-]|0x|U\+|.*%[0-9A-F]{2}|.*%\d*[a-z]$"
)
_ULID = r"[0-7][0-9A-HJKMNP-TV-Z]{25}"


def is_random(word: str) -> bool:
    """Tell whether the word changes between capitals, small letters and digits as no name or number does."""
    pieces = pattern(PIECE).findall(word)
    size = sum(map(len, pieces))
    in_words = sum(len(piece) for piece in pieces if len(piece) > 3 and _is_pronounceable(piece))
    return len(pieces) >= 5 and size < 3.6 * len(pieces) and in_words < 0.45 * size


def _is_pronounceable(piece: str) -> bool:
    return piece.isalpha() and not pattern(r"(?i)[^aeiouy]{4}|q[^ul]").search(piece) and not piece.isupper()


def is_token(word: str) -> bool:
    """Tell whether the word is a long random one, and not a hash, a UUID or a ULID."""
    if len(word) < 20:
        return False
    rest = pattern(_STAMPS).sub("", word)
    longest = max(pattern(r"[^A-Za-z\d]").split(rest), key=len)
    if longest.islower() or longest.isupper():
        is_hash_or_id = pattern(rf"[0-9A-F]+|{_ULID}").fullmatch(longest)
        return len(longest) >= 24 and not is_hash_or_id and is_random(longest)
    return len(rest) >= 20 and len(longest) >= 10 and is_random(rest) and is_random(longest)


def likeness(word: str) -> int:
    """Return how much a word that holds a digit looks like a secret."""
    if not 6 <= len(word) <= 200:
        return ORDINARY
    if pattern(rf"(?i)(?:[a-z]{{1,8}}[_-])?(?:{UUID}|[0-9a-f]{{16,}})").fullmatch(word):
        return WEAK
    rest = pattern(rf"(?:(?<![A-Za-z])|(?=[A-Z])){NUMBERED_TERM}(?!\d|[a-z]{{3}})|(?i:e2e|i18n|a11y|k8s|2fa)").sub(
        "", word
    )
    is_mixed = not (word.islower() or word.isupper())
    if len(word) >= 10 and is_mixed and word.isalnum() and is_random(rest):
        return LIKELY
    if pattern(_NO_PASSWORD).match(word) or not pattern(r"\d").search(rest) or not pattern("[A-Za-z]{2}").search(rest):
        return ORDINARY
    if pattern(r"[0-9a-f]+").fullmatch(word) or pattern(f"{UUID}|{_DATE}").search(word) or word.count("-") > 4:
        return ORDINARY
    if pattern(_SYMBOLS).search(word):
        is_sure = (
            is_mixed
            and len(word) >= 8
            and pattern(r"\d\$+$|\d[A-Za-z]*!+$|[a-z]!\d+$|[A-Za-z]@(?:19|20)\d\d$|[A-Z]@[s$]{2}").search(word)
        )
        return SURE if is_sure else LIKELY
    if pattern(r"(?:(?=[A-Za-z]*\d)[A-Za-z\d]{4,6}(?:-|$)){3,}$").match(word):  # A licence key or a recovery code.
        return LIKELY
    is_leet = pattern(r"[A-Za-z]\d[a-z]+\d").search(rest) and word.isalnum()
    return LIKELY if is_leet or (is_mixed and pattern(r"\d\d|[A-Za-z]\d[a-z]").search(rest)) else WEAK
