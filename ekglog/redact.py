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

_DEEPEST = 250  # Past any nesting that the log accepts, and short of Python's recursion limit.

_Spans = Iterator[tuple[int, int]]

# Tokens that are known by their shape: prefixes, and the pattern of what follows them.
_SHAPE_ROWS = (
    ("sk-", r"[\w-]{16,}"),
    ("sk_ gsk_ csk- rk_live_ rk_test_ lsv2_ pcsk_ github_pat_ lin_api_ sbp_ AGE-SECRET-KEY-", r"\w{20,}"),
    ("xai- pplx- fw_ hf_ r8_ npm_ ntn_", r"[A-Za-z0-9]{20,}"),
    ("AIza GOCSPX- 1//0 nvapi- tvly- tgp_v1_ pypi-Ag dckr_pat_ hvs. sb_secret_ xapp-", r"[\w-]{20,}"),
    ("whsec_ sntry ATATT ABSK", r"[\w+/=-]{30,}"),
    ("ya29. glpat- glrt-", r"[\w-]{16,}(?:\.[\w-]+){0,3}"),
    ("AKIA ASIA", r"[A-Z0-9]{16}\b"),
    ("gh", r"[pousr]_[A-Za-z0-9]{20,}"),
    ("xox", r"[a-z]-[\w-]{16,}"),
    ("dapi dop_v1_ shpat_ shpss_", r"[a-f0-9]{32,}"),
    ("SG.", r"[\w-]{16,64}\.[\w-]{16,}"),
    ("eyJ", r"[\w-]{8,}(?:\.[\w-]+){0,4}"),  # A JWT, if it has a dot.
)
_SHAPES = {prefix: rest for prefixes, rest in _SHAPE_ROWS for prefix in prefixes.split()}
# Looking for one character is several times quicker than looking for each prefix that has it.
_PREFIXES = [
    (mark, [prefix for prefix in _SHAPES if next(filter(prefix.__contains__, "_-A."), "") == mark])
    for mark in ("_", "-", "A", ".", "")
]
_SHAPE_EDGES = (r"(?<![A-Za-z0-9]§)", r"(?<=\\[nrt]§)", r"(?<=%[0-9A-F]{2}§)", r"(?<=[\[;\d]\dm§)", r"(?<=\[m§)")
_SLUG = r"(?!ant-|proj-|live_)(?:[a-z]{1,15}[_-])+[a-z]{1,15}"
_KEY_MARKER = r"-{3,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}"
# Between the lines of a key there may be escaped line ends, quotes, line numbers or the signs of a diff.
_KEY_GAP = r"(?:[^A-Za-z]|(?<=\\)[nr]){0,40}?"
_KEY_TAIL = (
    rf"(?:{_KEY_GAP}(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,100}}|[A-Za-z0-9+/=]{{16,}}))++"
    rf"""(?:{_KEY_GAP}[A-Za-z0-9+/=]{{1,15}}(?=[\r\n\\"']|\Z))?"""
)
_KEY_GAP_BACKWARD = r"(?:[^A-Za-z]|[nr](?=\\)){0,40}?"
_KEY_HEAD_BACKWARD = (
    rf"(?:{_KEY_GAP_BACKWARD}[A-Za-z0-9+/=]{{1,15}}(?![A-Za-z]))??(?:{_KEY_GAP_BACKWARD}[A-Za-z0-9+/=]{{16,}}(?!\\))++"
)
_DOTTED_KEY = r"\.(?<=[0-9a-f]{32}\.)[A-Za-z0-9]{16}\b"  # Zhipu's, which has no prefix.
_OUTLINE = bytes(120 if chr(byte).isalnum() or byte in b"_-+" else 32 for byte in range(256))
_TOKEN_RUN = "x" * 16

_ARGUMENT = r"""(?:'(?=[^'\n]{1,200}')([^']+)|"(?=[^"\n]{1,200}")([^"]+)|([^\s'"`\\]+))"""
_SAME_COMMAND = r"\b[^\n|;&]{0,400}?"
# Secrets that are known by their place: a trigger, and patterns whose last group is the secret. All in lower case.
_PLACES = {
    "@": (
        r"""://[^\s:/?#"'\[]{0,200}:(?!\d{1,5}[/?#,])([^\s/"<>]{1,500})@""",
        r"""://[\w.-]{1,100}:(?!\d{1,5}[/?#,])([^\s@"'<>,]{1,100})@[a-z][\w.-]{0,200}(?::\d|/)""",
        r"://(?=[a-z_-]{0,200}\d)([\w-]{20,500})(?::x-oauth-basic|:)?@",
        r":(?<=\w:)([^\s:@]{1,200})@(?:tcp|unix)\(",
    ),
    "bearer ": (r"bearer +(?=[a-z._~+/-]{0,100}\d|[a-z]{24})([\w.~+/=-]{8,})",),
    "hooks": (r"(?:hooks\.slack\.com/(?:services|workflows)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",),
    ":aa": (r":(?<=\d{8}:)(aa[\w-]{30,})",),  # Telegram
    "sig": (r"sig(?:(?<=[?&;]sig)|(?<=[?&;-]sig)nature)=([\w%+/=-]{16,})",),
    "key": (
        r"key(?<=[?&]key)=([\w%.-]{16,})",
        r"api[ _-]?key(?: provided:| is:?|:)? +['\"`]?(?=[a-z_-]{0,100}\d)([\w-]{16,})",
    ),
    "pass": (
        rf"\bmachine \S{{1,200}}\s{{1,20}}login \S{{1,200}}\s{{1,20}}password {_ARGUMENT}",
        r"(?:with|encrypted|login) password '([^'\n]{1,200})'",
        r"<password>([^<\n]{1,200})</",
    ),
    "identified by": (r"identified by '([^'\n]{1,200})'",),
    "secret": (r"(?:aws_secret_access_key|aws_session_token) +([\w/+=]{30,})",),
    "cookie": (r"""cookie(?:\\{0,8}["'])? ?: ?(?:\\{0,8}["'])?([\w.-]{1,100}=(?:[^\n\r"'\\]|(?<==)"[^\s"]*")+)""",),
}
# Short flags, which are secret only for some programs. Letter case matters: `mysql -P` is a port.
_COMMANDS = (
    ("curl", r""" -(?:[a-zA-Z]{0,4}[uU] ?|-(?:proxy-)?user[ =])\\?["']?[\w.@${}-]{0,100}:(?!//)([^\s"'\\]+)"""),
    ("curl", r""" -(?:u ?|-user[ =])\\?["']?([\w-]{16,200}):(?![^\s"'\\])"""),
    ("curl", r"""(?: -b| --cookie) \\?["']?([\w.-]{1,100}=[^\s"'\\]+(?:(?<=;) [^\s"'\\]+)*)"""),
    ("mysql", rf"mysql\w{{0,10}}{_SAME_COMMAND} -p{_ARGUMENT}"),
    ("mariadb", rf"mariadb{_SAME_COMMAND} -p{_ARGUMENT}"),
    ("sshpass", rf"sshpass -p ?{_ARGUMENT}"),
    ("redis-cli", rf"redis-cli{_SAME_COMMAND} -a {_ARGUMENT}"),
    ("mongo", rf"mongo(?:sh|dump|restore|export|import) [^\n|;&]{{0,400}}?(?<= )-p {_ARGUMENT}"),
    (" login", rf"(?:docker|podman|az|oc|registry) login{_SAME_COMMAND} -p {_ARGUMENT}"),
)

_KEYWORDS = ("key", "token", "secret", "pass", "pwd", "auth", "cookie", "credential")
_TRIGGERS = tuple({*_KEYWORDS, *_PLACES})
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
# What stands for a secret without being one: a variable, a template's slot, a placeholder.
_REFERENCE = (
    r"\$[A-Z_][A-Z0-9_]*+(?![a-z])|\$[a-z_]+$|\$[({]|\$env:|\{\{|\{[\w.\[\]'()]*\}?$|<[\w .-]*>?$|%\w+%$|%[#+]?[a-z]$"
    r"|(?:[a-z]{1,8}[_-]){0,3}[*.x…]{3,}$|\W{1,2}$|\[REDACTED\]$"
)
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


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`. Redacting twice changes nothing more."""
    # Hiding one secret can uncover the edge of another.
    for _ in range(8):
        spans = _find(text)
        if not spans:
            break
        pieces: list[str] = []
        done = 0
        for start, end in sorted(spans):
            if start > done or not pieces:
                pieces += (text[done:start], REDACTED)
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text


def redact_value(value: Any) -> Any:
    """A copy of a JSON-like value with its strings and keys redacted, and whatever a secret's name holds replaced."""
    return _walk(None, value, _DEEPEST)


def _walk(name: object, value: Any, depth: int) -> Any:
    if not depth or _holds_secret(name, value):
        return REDACTED
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        # Headers and variables are often listed as {"name": ..., "value": ...}.
        names = {"value": value.get("name") or value.get("key")}
        return {
            redact(key) if isinstance(key, str) else key: _walk(names.get(key, key), item, depth - 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        flags = (word if isinstance(word, str) and word[:2] == "--" and "=" not in word else None for word in value)
        return [_walk(flag, item, depth - 1) for flag, item in zip((None, *flags), value, strict=False)]
    return value


def _holds_secret(name: object, value: object) -> bool:
    if not isinstance(name, str) or not value or value is True:
        return False
    if not isinstance(value, str):
        return _is_secret_name(name[-60:])
    if _is_secret_name(name[-60:]) or (name.endswith("_KEY") and _looks_random(value, 16)):
        return not (value.startswith("--") or _pattern(_REFERENCE).match(value))
    return False


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    if not any(word in name.lower() for word in _KEYWORDS):
        return False
    snake = _pattern(r"(?<=[a-z])(?=[A-Z])|[ .-]").sub("_", name).lower()
    if _pattern(_SECRET_NAME).search(snake):
        return not _pattern(_INNOCENT_NAME).search(snake)
    return name == "Pwd"


def _find(text: str) -> list[tuple[int, int]]:
    data = text.encode("ascii", "replace")  # One byte for each character, so that offsets hold.
    spans: list[tuple[int, int]] = []
    if _TOKEN_RUN in data.translate(_OUTLINE).decode() or "whsec_" in text:
        for mark, prefixes in _PREFIXES:
            if mark in text:
                for prefix in prefixes:
                    if prefix in text:
                        spans += _shaped(text, prefix)
        if "." in text:
            spans += [(match.start() - 32, match.end()) for match in _pattern(_DOTTED_KEY).finditer(text)]
    low = data.lower().decode()
    named = False
    for trigger in _TRIGGERS:
        if trigger in low:
            named = named or trigger in _KEYWORDS
            if trigger in _PLACES:
                spans += _placed(text, low, _PLACES[trigger])
    if " -" in text:
        for command, source in _COMMANDS:
            if command in text:
                spans += _placed(text, text, (source,))
    if named:
        spans += _assigned(text, low)
        if "PRIVATE KEY" in text:
            spans += _private_keys(text)
    return spans


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.ASCII)


@cache
def _shape(prefix: str) -> re.Pattern[str]:
    # The literal comes first, which makes the search fast. It starts a word, or follows an escape or a colour code.
    source = f"§(?:{'|'.join(_SHAPE_EDGES)})({_SHAPES[prefix]})"
    return re.compile(source.replace("§", re.escape(prefix)), re.ASCII)


def _shaped(text: str, prefix: str) -> _Spans:
    for match in _shape(prefix).finditer(text):
        if not _pattern(_SLUG).fullmatch(match[1]) and (prefix != "eyJ" or "." in match[1]):
            yield match.span()


def _placed(text: str, subject: str, sources: tuple[str, ...]) -> _Spans:
    for source in sources:
        for match in _pattern(source).finditer(subject):
            start, end = match.span(match.lastindex or 0)
            if not _pattern(_REFERENCE).match(text, start, end):
                yield start, end


def _private_keys(text: str) -> _Spans:
    """Whole keys, and keys that lost their first or last line: the base64 next to the marker that is left."""
    markers = list(_pattern(_KEY_MARKER).finditer(text))
    done = 0
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        start, end = marker.span()
        if start < done:
            continue
        if marker[1] == "END":
            if match := _pattern(_KEY_HEAD_BACKWARD).match(text[done:start][::-1]):
                yield start - match.end(), end
        elif following and following[1] == "END" and following.start() - end < 20_000:
            end = following.end()
            yield start, end
        elif match := _pattern(_KEY_TAIL).match(text, end, following.start() if following else len(text)):
            end = match.end()
            yield start, end
        done = end


def _assigned(text: str, low: str) -> _Spans:
    """Values given to a secret's name: in the environment, JSON, YAML, code, query strings, headers and flags."""
    done = 0
    for match in _pattern(_ASSIGNMENT).finditer(low):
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
        if not value or value.lower() in _PLAIN_WORDS or _pattern(_REFERENCE).match(value):
            secret = False
        elif not _is_secret_name(name):
            secret = _looks_random(value, 16)
        elif quoted:
            is_data = name.lower() not in _AMBIGUOUS or bool(match["quote"]) or "=" in sign
            secret = (is_data or _looks_random(value, 8)) and not _pattern(_PROSE).match(value)
        else:
            secret = _is_bare_secret(name, sign if start == match.end() else ":", value, text[end : end + 2])
        if secret:
            yield start, end
        # A short value that is no secret may hold one. Reading long ones twice would take quadratic time.
        done = end if secret or len(value) > 200 else start


def _value_at(text: str, start: int) -> tuple[int, int, bool]:
    """Where the value starts and ends, without its quotes and its scheme (`Bearer`), and whether it is quoted."""
    if opening := _pattern(r"""[bfr]?(\\{0,8})(["'])""").match(text, start):
        start = opening.end()
    if scheme := _pattern(_SCHEME).match(text, start):
        start = scheme.end()
    if not opening:
        source = _BARE_VALUE
    elif opening[1]:
        source = rf"(?:(?!(?<!\\){re.escape(opening[1])}{opening[2]})[^\n])*+"
    else:
        source = rf"(?:[^\n\\{opening[2]}]|\\.)*+"
    value = _pattern(source).match(text, start)
    return start, value.end() if value else start, bool(opening)


def _looks_random(value: str, length: int) -> bool:
    return len(value) >= length and bool(_pattern(_RANDOM).match(value)) and " " not in value


def _is_bare_secret(name: str, sign: str, value: str, after: str) -> bool:
    """Tells an unquoted secret from the code or the sentence that may stand in the same place."""
    if sign == "=" and (name.isupper() or name.startswith("--")):
        return not (name == "PASS" and value.isdigit()) and not value.startswith(("os.", "process."))
    if _pattern(_CODE).match(value) or value.lower() == name.lower():
        return False
    is_name = bool(_pattern(_NAME).fullmatch(value)) and not _looks_random(value, 20)
    if sign == "=":
        return not (is_name and after[:1] in (",", ")"))
    if sign == " ":
        return not value.startswith("-") and not (is_name and value.isupper())
    if name.lower() in _AMBIGUOUS:
        return _looks_random(value, 8) and not _pattern(_LOCATION).match(value)
    return not is_name or ((after[:1] in "\n\r\\'\"" or after == " #") and not ("=" in sign and "." in value))
