"""Finds secrets of no known form. The less a word looks like one, the more the words before it have to say."""

from functools import lru_cache

from ekglog.core.redact.looks import LIKELY, PLAIN_PROGRAM, SURE, WEAK, is_token, likeness
from ekglog.core.redact.rules import Spans, pattern

_OUTLINE = bytes(
    48 if byte in b"0123456789" else 97 if chr(byte).isalpha() or byte in b"!@#$%^&*_+-/.~" else 32
    for byte in range(256)
)
# In the outline, the end of a run of six or more characters, from its first digit on.
_RUN_FROM_DIGIT = r"0(?:[a0]*+(?<=[a0]{6}))"
_ESCAPE = r"(?<=\\)(?:[nrt]|u[0-9a-f]{4})|(?<=\[)\d{0,2}[mK]"
# A host after a password, or the next field of a query.
_BEYOND = r"@(?=[a-z][\w-]*(?:\.[a-z]|[:/]))|&(?=[\w-]+=)"
_BLOB_CHARS = 300
_NO_LETTER = "0123456789!@#$%^&*_+-/.~TZ"
_CONTEXT_CHARS = 70
_CERTIFICATE_CHARS = 4000
# The ids that providers and clients give to calls, messages and sessions.
_ID = (
    r"(?:toolu|srvtoolu|tooluse|call|fc|msg|req|resp|rs|chatcmpl|gen|run|thread|asst|file|batch|ses|session|prt|org|proj"
    r"|user|cus|ch|pi|sub|evt|price|prod|acct|dpl|prj|pk|sha\d+|[a-z]+(?=_01\w{22}$)|(?-i:[A-Z]{1,4}(?=_kw)))[_-]"
)
# The patterns below are tried on the text before a word, in lower case.
_PUBLIC = (
    r"(?:(?<![a-z])(?:u?u?ids?|sha\d*|md5|h1|etag|commit|rev|cursor|nonce|request|trace|pod|container)"
    r"|hash|sum|digest|integrity|fingerprint|base64|pub(?:lic|lishable)?[ _-]?key|ssh-\w+|nistp\d+"
    r"|user(?:name)?(?!\W*[/\\])|login(?=\W?[:=])|(?:next|page|continuation)[_-]?token)(?: is)?[^a-z\d]{1,6}\Z"
)
_TELLING = (
    r"(?:pass(?:w|ph|code|\b|_)|pwd|secret|token(?!s|iz)|cred(?!it)|auth(?!or(?!iz))|key(?!word|board)|cookie|licen[sc]e"
    r"|(?<![a-z])(?:pw|psk|pin|salt|otp|sessionid|sid)(?![a-z])|community|kennwort|senha|contrase|clave|passe\b)"
)
_USERS = r"(?:admin\w*|root|sa|postgres|guest)"
_LOGIN = (
    r"(?<![a-z])(?:(?:set|add)?user(?:name)?|log ?(?:in|on)|sign ?in"
    rf"|account|bind|unlock|(?:de|en)crypt|identified|{_USERS})"
)
_NEAR = (
    rf"{_TELLING}|{_LOGIN}(?![a-z])|(?:connect(?:ion)?|sign|hmac[.\w]*)\(|(?:send|echo|code:|\*) \W?\Z"
    r"|\s-[ua] \W?[\w.@\\-]+[:,%]\Z|:\d+:[\w*-]+:[\w*.-]+:\Z|@[\w.-]+\W{1,4}\Z"
)
_NEXT_TO = (
    r"(?:pass(?:w(?:or)?d|phrase|code)?|pwd|secret|(?<![a-z])(?:pw|psk|auth|creds?)|credentials?|community|isakmp key"
    r"|(?:api|access|auth|app|licen[sc]e|secret|master|encryption)[ _.-]?(?:key|token))"
    r"(?: (?:for|of) \S+| \d)?(?: (?:is|was|to|now|set|reset|changed))*(?:[ \t:=>\"'(,`\\]){1,6}\Z"
    rf"|(?<![\w/.-]){_USERS}(?:[:/]| / |[\"'], ?[\"'])\Z|:\d+:[\w*-]+:[\w*.-]+:\Z|@[\w.-]+\.[a-z]+:\Z"
    r"|connect(?:ion)?\([^()]+, ?[\"'][\w.@-]+[\"'], ?[\"']\Z"
    r"|(?:密码|パスワード|пароль)\W{1,3}\Z"
    r"|(?:(?:add|create|change|set)[_-]?(?:user|password)|user add|passwd(?: -\w+)* \S+) [\w.@-]+ [\"']?\Z"
)
_OPTION = r"\s[-/](hp|pw|[acknpqstwxz])[ =:]?\W{0,2}\Z"
_PLAIN_COMMAND = rf"(?<![\w.-]){PLAIN_PROGRAM} [^|;&]*\Z"
# Before a long hash or a UUID, these are enough too.
_NEXT_TO_HASH = (
    r"(?:token|--key|[?&](?:code|appid)|(?<![a-z])sid|[0-9a-f]{32}:"
    r"|(?<![a-z])(?<!cache.)(?<!potency.)key(?! \w| \Z)"
    r"|salt|login|sess(?:ion)?id|hooks?/(?:[\w@-]+/)*)[ \t:=>\"'(,`]{0,6}\Z"
)


def suspects(text: str, data: bytes) -> Spans:
    """Find the random words, and the words like passwords where one may stand. `data` is the text in ASCII."""
    outline = data.translate(_OUTLINE).decode()
    for tail in pattern(_RUN_FROM_DIGIT).finditer(outline):
        start, end = outline.rfind(" ", 0, tail.start()) + 1, tail.end()
        if text[start - 1 : start] in ("\\", "[") and (escape := pattern(_ESCAPE).match(text, start)):
            start = escape.end()
        run = text[start:end]
        if ("@" in run or "&" in run) and (beyond := pattern(_BEYOND).search(text[start : end + 1][:_BLOB_CHARS])):
            run = run[: beyond.start()]
        if len(run) > _BLOB_CHARS and "." not in run:
            judged = [(0, len(run), SURE)] if is_token(run[:100]) else []
        else:
            judged = _judged(run[:_BLOB_CHARS]) if run.strip(_NO_LETTER) else []
        for first, last, level in judged:
            if _is_secret(text, start + first, start + last, level):
                yield start + first, start + last


@lru_cache(maxsize=8192)
def _judged(run: str) -> list[tuple[int, int, int]]:
    """Return the start, the end and the likeness of each word in the run that is not ordinary."""
    if not run.strip("0123456789abcdef-"):
        return [(0, len(run), WEAK)] if len(run) >= 16 else []
    is_plain_path = "." in run[:-1] and not pattern(r"[^/.]{20}").search(run)
    if is_plain_path or pattern(_ID).match(run):
        return []
    is_base64 = pattern(r"(?!//)[A-Za-z\d+/]{20,}\.?").fullmatch(run) and not pattern(
        r"(?:^|/)[A-Z]?[a-z]{3,}/"
    ).search(run)
    if is_base64 and is_token(run):
        return [(0, len(run.rstrip(".")), SURE)]
    is_url = run.startswith("//")
    if not is_url and pattern(r"[.~]{0,2}/|.*\.[a-z]{1,5}\.?$").match(run) and "@" not in run:
        return []
    found = []
    for word in pattern(r"[^/.]{6,}").finditer(run.replace("%3D", "...")):
        if is_token(word[0]) and not pattern(_ID).match(word[0]):
            found.append((*word.span(), SURE))
        elif (word[0] == run.rstrip(".") or (is_url and len(word[0]) >= 32)) and (level := likeness(word[0])):
            found.append((*word.span(), level))
    if (
        run[0] == "-"
        and (glued := pattern(r"-(?:hp|pw|[A-Za-z])([^-/.][^/.]{5,})").fullmatch(run))
        and likeness(glued[1]) >= LIKELY
    ):
        found.append((*glued.span(1), LIKELY))
    if (paired := pattern(r"[a-z]+[/%]([^/.]{6,})").fullmatch(run)) and (level := likeness(paired[1])):
        found.append((*paired.span(1), WEAK if "/" in run else level))
    return found


def _is_secret(text: str, start: int, end: int, level: int) -> bool:
    if level < SURE and (text[end : end + 1] in ("(", "[") or text[start - 1 : start] == "\\"):
        return False
    lines = text[max(start - _CONTEXT_CHARS, 0) : start].lower().split("\n")
    # A word that starts a line may answer a prompt on the line before.
    before = lines[-1] if lines[-1].strip() else " ".join(lines[-2:])
    if pattern(_PUBLIC).search(before[-30:]) or pattern(r"[a-z]I[dD]\W{1,6}\Z").search(text, max(start - 9, 0), start):
        return False
    if level == SURE:
        block = text[max(start - _CERTIFICATE_CHARS, 0) : start].rpartition("-----BEGIN ")
        return not (block[1] and block[2].startswith(("CERTIFICATE", "PUBLIC")) and "-----END" not in block[2])
    option = pattern(_OPTION).search(before[-8:])
    if option and not pattern(_PLAIN_COMMAND).search(before):
        is_key = end - start >= 32 and option[1] in ("k", "t")
        if level == LIKELY or is_key or option[1] in ("p", "pw"):
            return True
    if level == LIKELY:
        return bool(pattern(_NEAR).search(before))
    if pattern(r"[0-9a-fA-F-]{16}").search(text, start, end):
        # A variable may as well hold a commit's hash or a UUID, which have these lengths.
        is_variable = end - start not in (36, 40) and pattern(r"[A-Z]=[\"']?\Z").search(text, max(start - 3, 0), start)
        return bool(is_variable or pattern(_NEXT_TO).search(before) or pattern(_NEXT_TO_HASH).search(before))
    is_name = "-" in text[start:end] or "_" in text[start:end]
    return not is_name and bool(pattern(_NEXT_TO).search(before))
