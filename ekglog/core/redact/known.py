"""Finds secrets known by their shape, such as `sk-…`, or by their place, such as the password in a URL."""

import re
from functools import partial

from ekglog.core.redact.rules import ARGUMENT, Rule, Spans, pattern, placed

# Tokens that are known by their shape: prefixes, and the pattern of what follows them.
_SHAPE_ROWS = (
    ("sk-", r"[\w-]{16,}"),
    ("sk_ gsk_ csk- rk_live_ rk_test_ lsv2_ pcsk_ github_pat_ lin_api_ sbp_ AGE-SECRET-KEY-", r"\w{20,}"),
    ("xai- pplx- fw_ hf_ r8_ npm_ ntn_ ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{20,}"),
    ("AIza GOCSPX- 1//0 nvapi- tvly- tgp_v1_ pypi-Ag dckr_pat_ hvs. sb_secret_ xapp-", r"[\w-]{20,}"),
    ("whsec_ sntry ATATT ABSK", r"[\w+/=-]{30,}"),
    ("ya29. glpat- glrt-", r"[\w-]{16,}(?:\.[\w-]+){0,3}"),
    ("AKIA ASIA", r"[A-Z0-9]{16}\b"),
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
# A token starts a word, or follows an escape or a colour code. `§` stands for its prefix.
_SHAPE_EDGES = (r"(?<![A-Za-z0-9]§)", r"(?<=\\[nrt]§)", r"(?<=%[0-9A-F]{2}§)", r"(?<=[\[;\d]\dm§)", r"(?<=\[m§)")
_SLUG = r"(?!ant-|proj-|live_)(?:[a-z]{1,15}[_-])+[a-z]{1,15}"
_DOTTED_KEY = r"\.(?<=[0-9a-f]{32}\.)[A-Za-z0-9]{16}\b"  # Zhipu's, which has no prefix, but a dot after a hash.

_USER_AND_PASSWORD = r"""\((?:["'][^"'\n]{1,100}["']|[\w.]{1,60}), ?["']([^"'\s]{1,200})["'][.)]"""
# Secrets that are known by their place: keywords, and a pattern whose last group is the secret. All in lower case.
_PLACES = (
    (["://"], r"""://[^\s:/?#"'\[]{0,200}:(?!\d{1,5}[/?#,])([^\s/"<>]{1,500})@"""),
    (["://"], r"""://[\w.-]{1,100}:(?!\d{1,5}[/?#,])([^\s@"'<>,]{1,100})@[a-z][\w.-]{0,200}(?::\d|/)"""),
    (["://"], r"://(?=[a-z_-]{0,200}\d)([\w-]{20,500})(?::x-oauth-basic|:)?@"),
    (["@tcp(", "@unix("], r":(?<=\w:)([^\s:@]{1,200})@(?:tcp|unix)\("),
    (
        ["thin:", "sqlplus ", "expdp ", "impdp ", "connect "],
        r"(?:thin:|sqlplus (?:-\w{1,10} ){0,3}|(?:exp|imp)dp |connect )\w{1,60}/([^\s@]{1,200})@",
    ),
    (["bearer "], r"bearer +(?=[a-z._~+/-]{0,100}\d|[a-z]{24})([\w.~+/=-]{8,})"),
    (['"auth" "'], r'"auth" (?:"[^"\s]{1,60}" )?"([^"\s]{1,200})"'),
    (["otp"], r"otp(?: code)?(?: is|:|=) ?(\d{6,8})\b"),
    (["pin"], r"pin(?<![a-z]pin)(?:[ _-]?code)?(?: is|[\"']? ?[:=])? ?[\"']?(\d{4,8})(?![\w.-])"),
    (["hooks.slack"], r"hooks\.slack\.com/(?:services|workflows)/([\w/-]{20,})"),
    (["api/webhooks"], r"discord(?:app)?\.com/api/webhooks/([\w/-]{20,})"),
    ([":aa"], r":(?<=\d{8}:)(aa[\w-]{30,})"),  # Telegram
    (
        ["sig=", "signature="],
        r"(?:[?&]|&amp;|\\u0026)(?:[\w-]{1,20}[_-])?sig(?:nature)?=([\w%+/=~-]++(?:[.:][\w%+/=~-]++)*+)",
    ),
    (["sig=", "signature="], r"sig(?:(?<=;sig)|(?<=[;-]sig)nature)=([\w%+/=-]{16,})"),
    (["?key=", "&key="], r"key(?<=[?&]key)=([\w%.-]{16,})"),
    (
        ["apikey", "api key", "api_key", "api-key"],
        r"api[ _-]?key(?: provided:| is:?|:)? +['\"`]?(?=[a-z_-]{0,100}\d)([\w-]{16,})",
    ),
    (["machine "], rf"machine(?<!\wmachine) \S{{1,200}}\s{{1,20}}login \S{{1,200}}\s{{1,20}}password {ARGUMENT}"),
    (["set password for "], r"set password for \S{1,80} ?= ?'([^'\n]{1,200})'"),
    ([" password '"], r"(?:with|encrypted|login) password '([^'\n]{1,200})'"),
    ([" password '"], r"\b(?:user|role) \S{1,80} password '([^'\n]{1,200})'"),
    (["identified "], r"identified (?:with \w{1,40} )?by '([^'\n]{1,200})'"),
    (["pragma "], r"pragma (?:re)?key ?= ?'([^'\n]{1,200})'"),
    (["mnemonic"], r"mnemonic\W{1,4}([a-z]{3,8}(?: [a-z]{3,8}){11,23})"),
    (["auth(", "auth=(", "authentication("], rf"auth(?:=|entication)?{_USER_AND_PASSWORD}"),
    (["login("], rf"login{_USER_AND_PASSWORD}"),
    (["sonar.login"], rf"sonar\.login ?= ?{ARGUMENT}"),
    (["aws_se"], r"aws_(?:secret_access_key|session_token) +([\w/+=]{30,})"),
    (["cookie"], r"""cookie(?:\\{0,8}["'])? ?: ?(?:\\{0,8}["'])?([\w.-]{1,100}=(?:[^\n\r"'\\]|(?<==)"[^\s"]*")+)"""),
)


def _with_prefix(prefix: str, rest: str, text: str, low: str) -> Spans:
    if prefix in text:
        # The literal comes first, which makes the search fast.
        for match in pattern(f"§(?:{'|'.join(_SHAPE_EDGES)})({rest})".replace("§", re.escape(prefix))).finditer(text):
            if not pattern(_SLUG).fullmatch(match[1]) and (prefix != "eyJ" or "." in match[1]):
                yield match.span()


def _dotted_keys(text: str, low: str) -> Spans:
    for match in pattern(_DOTTED_KEY).finditer(text):
        yield match.start() - 32, match.end()


RULES = (
    *(
        Rule([prefix.lower()], partial(_with_prefix, prefix, rest))
        for prefixes, rest in _SHAPE_ROWS
        for prefix in prefixes.split()
    ),
    Rule([f"{digit}." for digit in "0123456789abcdef"], _dotted_keys),
    *(Rule(keywords, placed(source)) for keywords, source in _PLACES),
)
