"""Finds secrets known by their shape, such as `sk-…`, or by their place, such as the password in a URL."""

import re
from collections.abc import Iterator
from functools import cache

Spans = Iterator[tuple[int, int]]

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
    (
        "AQ. gldt- glptt- glsa_ dp.st. dp.pt. hvb. ops_eyJ pul- sk.eyJ tskey- xoxe. PMAK- NRAK-",
        r"[\w-]{24,}(?:\.[\w-]+){0,3}",
    ),
    (
        "vcp_ vck_ nfp_ rnd_ napi_ pscale_pw_ pscale_tkn_ figd_ phx_ jina_ e2b_ rpa_ bkua_ sgp_",
        r"(?=[A-Za-z_-]{0,60}\d)[\w-]{28,}",
    ),
    ("SG.", r"[\w-]{16,64}\.[\w-]{16,}"),
    ("eyJ", r"[\w-]{8,}(?:\.[\w-]+){0,4}"),  # A JWT, if it has a dot.
)
_SHAPES = {prefix: rest for prefixes, rest in _SHAPE_ROWS for prefix in prefixes.split()}
# Looking for one character is several times quicker than looking for each prefix that has it.
_PREFIXES = [
    (mark, [prefix for prefix in _SHAPES if next(filter(prefix.__contains__, "_-A."), "") == mark])
    for mark in ("_", "-", "A", ".", "")
]
_LONG_WORD = b"x" * 19
_WORD_OUTLINE = bytes(120 if chr(byte).isalnum() or byte in b"_-+/=." else 32 for byte in range(256))
_SHAPE_EDGES = (r"(?<![A-Za-z0-9]§)", r"(?<=\\[nrt]§)", r"(?<=%[0-9A-F]{2}§)", r"(?<=[\[;\d]\dm§)", r"(?<=\[m§)")
_SLUG = r"(?!ant-|proj-|live_)(?:[a-z]{1,15}[_-])+[a-z]{1,15}"
_DOTTED_KEY = r"\.(?<=[0-9a-f]{32}\.)[A-Za-z0-9]{16}\b"  # Zhipu's, which has no prefix.

ARGUMENT = r"""(?:'(?=[^'\n]{1,200}')([^']+)|"(?=[^"\n]{1,200}")([^"]+)|([^\s'"`\\]+))"""
_USER_AND_PASSWORD = r"""\((?:["'][^"'\n]{1,100}["']|[\w.]{1,60}), ?["']([^"'\s]{1,200})["'][.)]"""
_WEBHOOK = r"(?:hooks\.slack\.com/(?:services|workflows)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"
_SIGNATURES = (
    r"(?:[?&]|&amp;|\\u0026)(?:[\w-]{1,20}[_-])?sig(?:nature)?=([\w%+/=~-]++(?:[.:][\w%+/=~-]++)*+)",
    r"sig(?:(?<=;sig)|(?<=[;-]sig)nature)=([\w%+/=-]{16,})",
)
# Secrets that are known by their place: a trigger, and patterns whose last group is the secret. All in lower case.
PLACES = {
    "@": (
        r"""://[^\s:/?#"'\[]{0,200}:(?!\d{1,5}[/?#,])([^\s/"<>]{1,500})@""",
        r"""://[\w.-]{1,100}:(?!\d{1,5}[/?#,])([^\s@"'<>,]{1,100})@[a-z][\w.-]{0,200}(?::\d|/)""",
        r"://(?=[a-z_-]{0,200}\d)([\w-]{20,500})(?::x-oauth-basic|:)?@",
        r":(?<=\w:)([^\s:@]{1,200})@(?:tcp|unix)\(",
        r"(?:thin:|sqlplus (?:-\w{1,10} ){0,3}|(?:exp|imp)dp |connect )\w{1,60}/([^\s@]{1,200})@",
    ),
    "bearer ": (r"bearer +(?=[a-z._~+/-]{0,100}\d|[a-z]{24})([\w.~+/=-]{8,})",),
    '"auth" "': (r'"auth" (?:"[^"\s]{1,60}" )?"([^"\s]{1,200})"',),
    "otp": (r"otp(?: code)?(?: is|:|=) ?(\d{6,8})\b",),
    "pin": (r"pin(?<![a-z]pin)(?:[ _-]?code)?(?: is|[\"']? ?[:=])? ?[\"']?(\d{4,8})(?![\w.-])",),
    "hooks.slack": (_WEBHOOK,),
    "api/webhooks": (_WEBHOOK,),
    ":aa": (r":(?<=\d{8}:)(aa[\w-]{30,})",),  # Telegram
    "sig=": _SIGNATURES,
    "signature=": _SIGNATURES,
    "key": (
        r"key(?<=[?&]key)=([\w%.-]{16,})",
        r"api[ _-]?key(?: provided:| is:?|:)? +['\"`]?(?=[a-z_-]{0,100}\d)([\w-]{16,})",
    ),
    "password ": (
        rf"machine(?<!\wmachine) \S{{1,200}}\s{{1,20}}login \S{{1,200}}\s{{1,20}}password {ARGUMENT}",
        r"set password for \S{1,80} ?= ?'([^'\n]{1,200})'",
    ),
    " password '": (
        r"(?:with|encrypted|login) password '([^'\n]{1,200})'",
        r"\b(?:user|role) \S{1,80} password '([^'\n]{1,200})'",
    ),
    "identified ": (r"identified (?:with \w{1,40} )?by '([^'\n]{1,200})'",),
    "pragma ": (r"pragma (?:re)?key ?= ?'([^'\n]{1,200})'",),
    "mnemonic": (r"mnemonic\W{1,4}([a-z]{3,8}(?: [a-z]{3,8}){11,23})",),
    "authentication(": (rf"authentication{_USER_AND_PASSWORD}",),
    "login(": (rf"login{_USER_AND_PASSWORD}",),
    "auth(": (rf"auth{_USER_AND_PASSWORD}",),
    "auth=(": (rf"auth={_USER_AND_PASSWORD}",),
    "sonar.login": (rf"sonar\.login ?= ?{ARGUMENT}",),
    "secret": (r"(?:aws_secret_access_key|aws_session_token) +([\w/+=]{30,})",),
    "cookie": (r"""cookie(?:\\{0,8}["'])? ?: ?(?:\\{0,8}["'])?([\w.-]{1,100}=(?:[^\n\r"'\\]|(?<==)"[^\s"]*")+)""",),
}
# A trigger that is looked for only in text that holds the shorter one, since each search of a long text takes time.
# A pattern takes ten times as long again, unless it starts with a literal, so its trigger should be a rare one.
WITHIN = {
    "sonar.login": "login",
    "auth(": "auth",
    "pragma ": "key",
    "authentication(": "auth",
    '"auth" "': "auth",
    "auth=(": "auth",
    "login(": "login",
    "hooks.slack": "hooks",
    "api/webhooks": "hooks",
    "sig=": "sig",
    "signature=": "sig",
    "password ": "pass",
    " password '": "pass",
}
# What stands for a secret without being one: a variable, a template's slot, a placeholder, or a name
# that was redacted before and given a digest.
REFERENCE = (
    r"\$\d$|\$[A-Z_][A-Z0-9_]*+(?![a-z])|\$[a-z_]+$|\$[({]|\$env:|\{\{|\{[\w.\[\]'()]*\}?$|<[\w .-]*>?$|%\w+%$"
    r"|%[#+]?[a-z]$|(?:[a-z]{1,8}[_-]){0,3}[*.x…]{3,}$|\W{1,2}$|\[REDACTED\](?:~[0-9a-f]{8})?$"
)


@cache
def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.ASCII)


@cache
def _shape(prefix: str) -> re.Pattern[str]:
    # The literal comes first, which makes the search fast. It starts a word, or follows an escape or a colour code.
    source = f"§(?:{'|'.join(_SHAPE_EDGES)})({_SHAPES[prefix]})"
    return re.compile(source.replace("§", re.escape(prefix)), re.ASCII)


def shaped(text: str, data: bytes) -> list[tuple[int, int]]:
    """Find the tokens of a known shape. `data` is the text in ASCII."""
    # Only long words can be tokens, and they are a small part of a long text.
    words = " ".join(_long_words(text, data)) if len(text) > 200 else text
    spans: list[tuple[int, int]] = []
    for mark, prefixes in _PREFIXES:
        if mark in words:
            for prefix in prefixes:
                if prefix in words:
                    spans += _with_prefix(text, prefix)
    if "." in words and pattern(_DOTTED_KEY).search(words):
        spans += [(match.start() - 32, match.end()) for match in pattern(_DOTTED_KEY).finditer(text)]
    return spans


def _long_words(text: str, data: bytes) -> Iterator[str]:
    outline, end = data.translate(_WORD_OUTLINE) + b" ", 0
    while (start := outline.find(_LONG_WORD, end)) >= 0:
        end = outline.find(b" ", start)
        yield text[start:end]


def _with_prefix(text: str, prefix: str) -> Spans:
    for match in _shape(prefix).finditer(text):
        if not pattern(_SLUG).fullmatch(match[1]) and (prefix != "eyJ" or "." in match[1]):
            yield match.span()


def placed(text: str, subject: str, sources: tuple[str, ...]) -> Spans:
    for source in sources:
        for match in pattern(source).finditer(subject):
            start, end = match.span(match.lastindex or 0)
            if not pattern(REFERENCE).match(text, start, end):
                yield start, end
