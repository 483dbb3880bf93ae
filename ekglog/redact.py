"""Takes secrets out of text, and leaves error messages and code readable.

Every finder yields the spans to hide. Each runs only if a plain substring says that it might match, so most text
compiles and runs no pattern. A pattern either consumes what it scans or scans a bounded stretch, so time is linear.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

REDACTED = "[REDACTED]"

_Spans = Iterator[tuple[int, int]]
_pattern = cache(lambda source: re.compile(source, re.ASCII))

# Tokens that are known by their shape: the prefix, and the pattern of the rest.
_SHAPES = (
    ("sk-", r"[\w-]{16,}"),  # OpenAI, Anthropic, OpenRouter, DeepSeek and many more
    ("sk_", r"\w{20,}"),  # Stripe, ElevenLabs, Novita
    ("csk-", r"\w{30,}"),
    ("gsk_", r"\w{20,}"),
    ("rk_", r"(?:live|test)_\w{16,}"),
    ("whsec_", r"[\w+/=]{20,}"),
    ("xai-", r"[A-Za-z0-9]{20,}"),
    ("pplx-", r"[A-Za-z0-9]{20,}"),
    ("nvapi-", r"[\w-]{20,}"),
    ("tvly-", r"[\w-]{20,}"),
    ("tgp_v1_", r"[\w-]{20,}"),
    ("lsv2_", r"\w{20,}"),
    ("pcsk_", r"\w{20,}"),
    ("fw_", r"[A-Za-z0-9]{20,}"),
    ("hf_", r"[A-Za-z0-9]{20,}"),
    ("r8_", r"[A-Za-z0-9]{20,}"),
    ("AIza", r"[\w-]{20,}"),
    ("ya29.", r"[\w.-]{20,}"),
    ("1//0", r"[\w-]{30,}"),
    ("GOCSPX-", r"[\w-]{20,}"),
    ("AKIA", r"[A-Z0-9]{16,}"),
    ("ASIA", r"[A-Z0-9]{16}\b"),
    ("ABSK", r"[A-Za-z0-9+/=]{40,}"),
    ("gh", r"[pousr]_[A-Za-z0-9]{20,}"),
    ("github_pat_", r"\w{20,}"),
    ("gl", r"(?:pat|rt|dt|ptt|cbt)-[\w-]{20,}(?:\.[\w-]+){0,2}"),
    ("xox", r"[a-z]-[\w-]{16,}"),
    ("xapp-", r"\d-[\w-]{16,}"),
    ("npm_", r"[A-Za-z0-9]{30,}"),
    ("pypi-", r"Ag[\w-]{30,}"),
    ("dckr_pat_", r"[\w-]{20,}"),
    ("do", r"[por]_v1_[a-f0-9]{40,}"),
    ("dapi", r"[a-f0-9]{32,}"),
    ("shp", r"(?:at|ca|pa|ss)_[a-fA-F0-9]{30,}"),
    ("SG.", r"[\w-]{16,64}\.[\w-]{16,}"),
    ("hvs.", r"[\w-]{20,}"),
    ("lin_api_", r"\w{20,}"),
    ("ntn_", r"[A-Za-z0-9]{30,}"),
    ("sbp_", r"\w{30,}"),
    ("sb_secret_", r"[\w-]{20,}"),
    ("sntry", r"[su]_[\w+/=]{30,}"),
    ("ATATT", r"[\w=-]{30,}"),
    ("AGE-SECRET-KEY-", r"[A-Z0-9]{30,}"),
    ("eyJ", r"[\w-]{8,}(?:\.[\w-]+){0,4}"),  # JWT
)
_SHAPE_PREFIXES = tuple(prefix for prefix, _ in _SHAPES)
_TOKEN_BYTES = bytes(120 if chr(byte).isalnum() or byte in b"_-+/." else 32 for byte in range(256))
_TOKEN_RUN = "x" * 19

_ARGUMENT = r"""(?:'(?=[^'\n]{1,200}')([^']+)|"(?=[^"\n]{1,200}")([^"]+)|([^\s'"`\\]+))"""
_SAME_COMMAND = r"\b[^\n|;&]{0,400}?"
# Secrets that are known by their place: a trigger, and a pattern whose last group is the secret. Both in lower case.
_PLACES = (
    ("@", r"""://[^\s:/?#"'\[]{0,200}:(?!\d{1,5}[/?#,])([^\s/"<>]{1,500})@"""),
    ("@", r"""://[\w.-]{1,100}:(?!\d{1,5}[/?#,])([^\s@"'<>,]{1,100})@[a-z][\w.-]{0,200}(?::\d|/)"""),
    ("@", r"://(?=[a-z_-]{0,200}\d)([\w-]{20,500})(?::x-oauth-basic|:)?@"),
    ("@", r":(?<=\w:)([^\s:@]{1,200})@(?:tcp|unix)\("),
    ("bearer ", r"bearer +(?=[a-z._~+/-]{0,100}\d|[a-z]{24})([\w.~+/=-]{8,})"),
    ("hooks", r"(?:hooks\.slack\.com/(?:services|workflows)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"),
    (":aa", r":(?<=\d{8}:)(aa[\w-]{30,})"),  # Telegram
    ("sig", r"sig(?:(?<=[?&;]sig)|(?<=[?&;-]sig)nature)=([\w%+/=-]{16,})"),
    ("key", r"key(?<=[?&]key)=([\w%.-]{16,})"),
    ("key", r"api[ _-]?key(?: provided:| is:?|:)? +['\"`]?(?=[a-z_-]{0,100}\d)([\w-]{16,})"),
    ("pass", rf"\bmachine \S{{1,200}}\s{{1,20}}login \S{{1,200}}\s{{1,20}}password {_ARGUMENT}"),
    ("pass", r"(?:with|encrypted|login) password '([^'\n]{1,200})'"),
    ("pass", r"<password>([^<\n]{1,200})</"),
    ("identified by", r"identified by '([^'\n]{1,200})'"),
    ("secret", r"(?:aws_secret_access_key|aws_session_token) +([\w/+=]{30,})"),
    ("cookie", r"""cookie(?:\\{0,8}["'])? ?: ?(?:\\{0,8}["'])?([\w.-]{1,100}=(?:[^\n\r"'\\]|(?<==)"[^\s"]*")+)"""),
    (" -", r"""(?: -[a-z]{0,4}u ?| --(?:proxy-)?user[ =])\\?["']?[\w.@${}-]{0,100}:(?!//|\d+(?:\s|$))([^\s"'\\]+)"""),
    (" -", r"""(?: -b| --cookie) \\?["']?([\w.-]{1,100}=[^\s"'\\]+(?:(?<=;) [^\s"'\\]+)*)"""),
)
# The same, where letter case matters: `mysql -P` is a port.
_COMMANDS = (
    ("mysql", rf"mysql\w{{0,10}}{_SAME_COMMAND} -p{_ARGUMENT}"),
    ("mariadb", rf"mariadb{_SAME_COMMAND} -p{_ARGUMENT}"),
    ("sshpass", rf"sshpass -p ?{_ARGUMENT}"),
    ("redis-cli", rf"redis-cli{_SAME_COMMAND} -a {_ARGUMENT}"),
    ("mongo", rf"mongo(?:sh|dump|restore|export|import) [^\n|;&]{{0,400}}?(?<= )-p {_ARGUMENT}"),
    (" login", rf"(?:docker|podman|az|oc|registry) login{_SAME_COMMAND} -p {_ARGUMENT}"),
)

_KEYWORDS = ("key", "token", "secret", "pass", "pwd", "auth", "cookie", "credential")
_KEYWORD = r"key|token|secret|pass(?:word|wd|phrase|code)?|pwd|auth(?:orization)?|cookie|credentials?"
_ASSIGNMENT = (
    rf"(?:{_KEYWORD})(?:[_-](?:base|value|prod|dev|test|live)|_?\d{{1,2}})?"
    r"""(?:(\\{0,8}["']\]?)?([ \t]{0,20}(?::=|=>|=(?![=~])|:(?!:)(?: str =)?)[ \t]{0,20})|(["'], ?(?=["'])| ))"""
)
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
_REFERENCE = (
    r"\$[A-Z_][A-Z0-9_]*(?![a-z])|\$[a-z_]+$|\$[({]|\$env:|\{\{|\{[\w.\[\]'()]*\}?$|<[\w .-]*>?$|%\w+%$|%s$"
    r"|[*.x…]{3,}$|\W{1,2}$|\[REDACTED\]$"
)
_CODE = r"[!&*]?[A-Za-z_][\w.?!:]{0,200}[(\[<]|[A-Za-z_]+(?:\??\.[A-Za-z_]+)+!?$|[\[{(]"
_WORDS = (
    "null none nil undefined true false yes no on off str string bytes int number bool boolean any object unknown "
    "required optional missing invalid incorrect wrong expired empty unset set not denied failed error ok hidden "
    "redacted masked include omit same-origin inherit read write await new bearer basic secretstr text enabled disabled"
)
_PLAIN_WORDS = frozenset(_WORDS.split())


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`. Redacting twice changes nothing more."""
    # Hiding one secret can uncover the edge of another.
    for _ in range(8):
        spans = _find(text)
        if not spans:
            break
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start > done or not pieces:
                pieces += (text[done:start], REDACTED)
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text


def redact_value(value: Any) -> Any:
    """A copy of a JSON-like value with its strings and keys redacted, and whatever a secret's name holds replaced."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {
            redact(key) if isinstance(key, str) else key: REDACTED if _holds_secret(key, item) else redact_value(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [
            REDACTED if isinstance(flag, str) and _is_flag(flag) and _holds_secret(flag, item) else redact_value(item)
            for flag, item in zip((None, *value), value, strict=False)
        ]
    return value


def _is_flag(word: str) -> bool:
    return word.startswith("--") and "=" not in word and " " not in word


def _holds_secret(key: object, value: object) -> bool:
    if not isinstance(key, str) or not value or value is True or not _is_secret_name(key[-60:]):
        return False
    return not (isinstance(value, str) and (value.startswith("--") or _pattern(_REFERENCE).match(value)))


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    if not any(word in name.lower() for word in _KEYWORDS):
        return False
    snake = _pattern(r"(?<=[a-z])(?=[A-Z])|[ .-]").sub("_", name).lower()
    if _pattern(_SECRET_NAME).search(snake):
        return not _pattern(_INNOCENT_NAME).search(snake)
    return name == "Pwd"


def _find(text: str) -> list[tuple[int, int]]:
    # Unlike str.lower, this keeps every offset.
    low = text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()
    spans: list[tuple[int, int]] = []
    if _TOKEN_RUN in low.encode().translate(_TOKEN_BYTES).decode():
        for prefix in _SHAPE_PREFIXES:
            if prefix in text:
                spans += _shaped(text, prefix)
    for word in _TRIGGERS:
        if word in low:
            return [span for span in (*spans, *_labelled(text, low)) if text[span[0] : span[1]] != REDACTED]
    return spans


_TRIGGERS = (*_KEYWORDS, "@", " -", "bearer ", "hooks", ":aa", "sig", "identified by")


@cache
def _shape(prefix: str) -> re.Pattern[str]:
    # The literal comes first, which makes the search fast. It starts a word, or follows an escape.
    head = re.escape(prefix)
    edge = (
        rf"(?:(?<![A-Za-z0-9]{head})|(?<=\\[nrt]{head})|(?<=%[0-9A-F]{{2}}{head})|(?<=[\[;\d]\dm{head})|(?<=\[m{head}))"
    )
    return re.compile(f"{head}{edge}({dict(_SHAPES)[prefix]})", re.ASCII)


def _shaped(text: str, prefix: str) -> _Spans:
    for match in _shape(prefix).finditer(text):
        rest = match[1]
        is_words = _pattern(r"(?:[a-z]{1,15}[_-])+[a-z]{1,15}").fullmatch(rest) and not rest.startswith(
            ("ant-", "proj-", "live_")
        )
        if not is_words and (prefix != "eyJ" or "." in rest):
            yield match.span()


def _labelled(text: str, low: str) -> _Spans:
    for subject, table in ((low, _PLACES), (text, _COMMANDS)):
        for trigger, source in table:
            if trigger in subject:
                for match in _pattern(source).finditer(subject):
                    start, end = match.span(match.lastindex or 0)
                    if not _pattern(_REFERENCE).match(text, start, end):
                        yield start, end
    if "private key" in low:
        yield from _private_keys(text)
    if any(word in low for word in _KEYWORDS):
        yield from _assigned(text, low)


def _private_keys(text: str) -> _Spans:
    """Whole keys, and keys that lost their first or last line: the base64 next to the marker that is left."""
    gap = r"(?:\s|\\{1,8}[nr]|[\"',+>#](?=[\s\"']))"
    body = rf"(?:{gap}{{0,40}}(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,100}}|[A-Za-z0-9+/=]{{16,}}))*+"
    done = 0
    markers = list(_pattern(r"-{3,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}").finditer(text))
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        if marker.start() < done:
            continue
        if marker[1] == "END":
            before = text[done : marker.start()][::-1]
            match = _pattern(
                r"(?:(?:\s|[nr]\\{1,8}){0,40}[A-Za-z0-9+/=]{1,80}(?=\s|\\))?"
                r"(?:(?:\s|\\){0,40}[A-Za-z0-9+/=]{16,})+"
            ).match(before)
            if match:
                yield marker.start() - match.end(), marker.end()
            done = marker.end()
        elif following and following[1] == "END" and following.start() - marker.end() < 20_000:
            done = following.end()
            yield marker.start(), done
        else:
            match = _pattern(rf"{body}(?:{gap}{{1,40}}[A-Za-z0-9+/=]{{1,15}}$)?").match(text, marker.end())
            done = match.end() if match else marker.end()
            if done > marker.end():
                yield marker.start(), done


def _assigned(text: str, low: str) -> _Spans:
    """Values given to a secret's name: in the environment, JSON, YAML, code, query strings, headers and flags."""
    done = 0
    for match in _pattern(_ASSIGNMENT).finditer(low):
        if match.start() < done:
            continue
        name_end = min(start for start in map(match.start, (1, 2, 3)) if start >= 0)
        head = text[max(name_end - 60, 0) : name_end]
        name = head[len(head.rstrip(_NAME_CHARS)) :]
        if match[3] and not name.startswith("--"):
            continue
        shouted = name.isupper() and name.endswith("_KEY")
        if not (shouted or _is_secret_name(name)) or head[: -len(name)].endswith(("/", "${", "$")) and match[2] != "=":
            continue
        start, done, quoted = _value_at(text, match.end(), name)
        value = text[start:done]
        if not value or value.lower() in _PLAIN_WORDS or _pattern(_REFERENCE).match(value):
            continue
        if not _is_secret_name(name) and not _looks_random(value, 16):
            continue
        if _is_secret(name, match[2] or " ", value, text[done : done + 2], quoted, bool(match[1]), start > match.end()):
            yield start, done
        elif len(value) < 200:
            done = start


_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"


def _value_at(text: str, start: int, name: str) -> tuple[int, int, bool]:
    """Where the value starts and ends, without its quotes and its scheme (`Bearer`), and whether it is quoted."""
    opening = _pattern(r"""[bfr]?(\\{0,8})(["'])""").match(text, start)
    if opening:
        start = opening.end()
    if scheme := _pattern(_SCHEME).match(text, start):
        start = scheme.end()
    if not opening:
        source = r"""(?:\[REDACTED\]|[^\s"'`\\,;&)}]|[,;&)}](?![\s"'`\\,;&)}\]]|[\w.-]{1,40}=|$))*+"""
    elif opening[1]:
        source = rf"(?:(?!(?<!\\){re.escape(opening[1])}{opening[2]})[^\n])*+"
    else:
        source = rf"(?:[^\n\\{opening[2]}]|\\.)*+"
    value = _pattern(source).match(text, start)
    return start, value.end() if value else start, bool(opening)


def _looks_random(value: str, length: int) -> bool:
    if len(value) < length or " " in value:
        return False
    return bool(_pattern(r"\d").search(value) and _pattern("[A-Za-z]").search(value)) or (
        len(value) >= 20 and value.isalnum()
    )


def _is_secret(name: str, sign: str, value: str, after: str, quoted: bool, quoted_name: bool, prefixed: bool) -> bool:
    ambiguous = name.lower() in _AMBIGUOUS
    if quoted:
        return not ambiguous or quoted_name or "=" in sign or _looks_random(value, 8)
    if prefixed:
        return not value.isalpha() or not value.islower() or after[:1] != " "
    if sign == "=" and (name.isupper() or name.startswith("--")):
        return not (name == "PASS" and value.isdigit()) and not value.startswith(("os.", "process."))
    if _pattern(_CODE).match(value) or value.lower() == name.lower():
        return False
    is_name = _pattern(r"[A-Za-z_-]+[.:!?]?").fullmatch(value) and not _looks_random(value, 20)
    if sign == "=":
        return not (is_name and after[:1] in (",", ")"))
    if sign == " ":
        return not value.startswith("-") and not (
            is_name and (value.isupper() or value.lower() in ("is", "flag", "option", "or", "and", "to"))
        )
    if ambiguous:
        return _looks_random(value, 8) and "/" not in value and not value.startswith("Test")
    return not is_name or after[:1] in ("", "\n", "\r", "\\") or after == " #"
