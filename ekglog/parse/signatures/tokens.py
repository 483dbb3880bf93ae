"""Masks the numbers and ids in a line, in one pass.

A bare number varies unless its neighbours say that it is a code. A name with digits in it stays unless it looks
generated. Short hex shares the mask of numbers, because some short hashes are all digits.
"""

import re
from functools import lru_cache

from ekglog.parse.signatures.regexes import regex

_TOKEN = (
    r"(?<![\w.-])(?:(?=\d)(\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:_-]\d\d[\d:_.,-]{0,14}(?<=\d)(?:Z|\+[\d:]{2,5})?|\b(?!-))"
    r"|\d\d?:\d\d:\d\d(?:[.,]\d+)?Z?)|[A-Za-z_.-]*+\d(?:[\w.-]*\w)?)"
)
_SHAPE = (
    r"(?P<number>-?\d*\.?\d++(?:e[-+]?\d{1,3})?|\d+-\d+)$"
    r"|(?P<id>[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-f]{16,})$"
    r"|(?P<prefix>(?:req|job|task|run|worker|session|call|msg|toolu|chatcmpl|org|proj)[-_])(?:\d+|[A-Za-z\d]{12,})$"
    r"|(?P<n>[0-9a-f]{6,}|\d+(?:st|nd|rd|th|[kKx]))$"
    r"|(?P<duration>(?:\d++(?:\.\d+)?(?:ms|us|ns|secs?|mins?|[dhms]))+)$"
    r"|(?P<size>\d++(?:\.\d+)?(?:[kKMGT]i?B?|[kmg]b|B))$"
    r"|(?P<hex>0x[0-9a-fA-F]+)$"
    r"|(?P<ip>\d{1,3}(?:\.\d{1,3}){3})$"
)
# Names whose every digit tells causes apart: versions, diagnostic codes, tests and models.
_MEANINGFUL = (
    r"v?\d{1,4}(?:\.\d+){2}|v\d{1,3}(?:\.|$)|(?:[A-Z]{1,5}|ORA-|CVE-\d+-|ISO-\d+-)\d{1,5}$|[Tt]est[_A-Z]"
    r"|(?i:(?:[a-z]+\.){0,2}(?:gpt|chatgpt|o[1-9]|claude|gemini|gemma|(?:meta-|code)?llama|mi[sx]tral|[a-z]+stral|qwen"
    r"|qwq|deepseek|grok|glm|kimi|moonshot|minimax|phi|command|nova|titan|text-embedding|sonnet|opus|haiku)[\d.-])"
)
_TERMS = r"(?i)utf-?\d+(?:mb4)?|base\d\d|sha-?\d+|md5|(?:int|float)\d+|oauth2|x509|i18n|k8s|e2e|ipv[46]|x86|log4j"
_SYLLABLE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_INSTANCE = (
    r"(?i)(?<![a-z])(req|request|job|task|run|worker|thread|session|sess|pod|node|host|shard|batch|attempt|pid|id|user"
    r"|order|item|txn?|conn|trace|span|call|msg|build|pool|replica|container|instance|agent|tmp|temp|gw)"
    r"([-_]?(?=\d++(?![a-z]))|[-_](?=[a-z]*+\d[a-z\d]{2}|[a-z]{3,}+\d(?<=[a-z\d]{6})))[a-z\d]+"
)


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split(","))


_BEFORE_CODE = _words(
    "code,status,status of,errno,signal,exit,exited,exited with,os error,winerror,sqlstate,curl,hresult"
)
_BEFORE_STATUS = _words(
    "http,http/1.1,http/1.0,http/2,error,exception,response,returned,responded,with,got,received,failed,err!,->"
)
_BEFORE_VERSION = _words("version,python,node,go,java,ruby,php,rustc,tls,gemini,claude,sonnet,opus,haiku,llama")
_AFTER_STATUS = (
    r"[\])>:]? ?(?:- )?\(?(?:\{|[A-Z_]{5}|(?i:bad |unauth|payment|forbidden|not |method|conflict|gone|too many|internal"
    r"|service|gateway|web server|request|unprocess|overload"
    r"|client err|server err|status|error\b|response\b|rate.limit|from ))"
)
_COUNTED = r"[.,]\d|%| ?(?:ms|(?:milli)?sec|min|tokens|bytes|char|items|rows|files|lines|errors|tests|records|of\b)"
_STATUSES = frozenset(
    map(str, (301, 302, 307, 308, *range(400, 419), *range(421, 427), 428, 429, 431, 451, 498, 499, *range(500, 512)))
) | frozenset(map(str, range(520, 531)))
# These ports name a service. Any other may have been picked at random.
_PORTS = frozenset(_words("22,25,53,80,443,1433,1521,2375,3306,5432,5672,6379,6443,9092,9200,11211,11434,27017"))
_NAME_CHARS = 200
_LOCAL_ADDRESSES = ("127.0.0.1", "0.0.0.0")


def mask_tokens(line: str) -> str:
    return regex(_TOKEN).sub(_mask, line)


def _mask(match: re.Match[str]) -> str:
    if match.lastindex:
        return "<time>"
    token = match[0]
    if token.isdigit():
        return _number(token, match) if len(token) < 16 else "<id>"
    shape = regex(_SHAPE).match(token)
    if shape is None or token == "ed25519":
        return _name(token)
    if shape.lastgroup == "number":
        return _number(token, match)
    if shape.lastgroup == "prefix":
        return shape["prefix"] + "<id>"
    if token in _LOCAL_ADDRESSES or (shape.lastgroup == "hex" and _before(match).endswith(_BEFORE_CODE)):
        return token
    return f"<{shape.lastgroup}>"


def _before(match: re.Match[str]) -> str:
    start = match.start()
    return match.string[start - 20 if start > 20 else 0 : start].rstrip(" :=([<\"'").lower()


def _number(token: str, match: re.Match[str]) -> str:
    before = _before(match)
    if _is_test_parameter(match):
        return token
    if "." in token:
        pinned = match.string.endswith(("==", ">=", "<=", "~=", "@", "^"), 0, match.start())
        return token if pinned or before.endswith(_BEFORE_VERSION) else "<n>"
    if before.endswith(_BEFORE_CODE):
        return "<n>" if regex(_COUNTED).match(match.string, match.end()) else token
    if token in _STATUSES and _is_status(before, match):
        return token
    if token in _PORTS and _is_port(before, match):
        return token
    # make's "[all] Error 2", and MySQL's "ERROR 1045 (28000)".
    if before.endswith("error") and (before.endswith("] error") or match.string.startswith(" (", match.end())):
        return "<n>" if match.string[match.start() - 2] == ":" else token
    return "<n>"


def _is_status(before: str, match: re.Match[str]) -> bool:
    line, (start, end) = match.string, match.span()
    if regex(_COUNTED).match(line, end) or before.endswith(("line", "pid", "column", "position")):
        return False
    if not before or before.endswith(_BEFORE_STATUS) or line.startswith((" == 20", " != 20"), end):
        return True
    if line.endswith((" (", " ["), 0, start):
        return line.startswith((")", "]", " "), end) and not line.endswith("' (", 0, start)  # thread 'main' (PID)
    return line[start - 1] in " >" and regex(_AFTER_STATUS).match(line, end) is not None


def _is_test_parameter(match: re.Match[str]) -> bool:
    start = match.start()
    before = match.string[start - 150 if start > 150 else 0 : start]
    return "::test" in before and regex(r"::test\w*+\[[^\] ]*+\Z").search(before) is not None


def _is_port(before: str, match: re.Match[str]) -> bool:
    start = match.start()
    host = r"(?:localhost|::1?\]?|\.\d{1,3}\.\d{1,3}|\.(?:com|net|org|io|local|internal)|(?:[/@]/|@)[\w-]+):$"
    return before.endswith("port") or regex(host).search(match.string, max(start - 30, 0), start) is not None


@lru_cache(maxsize=1024)
def _name(token: str) -> str:
    if regex(_MEANINGFUL).match(token):
        return token
    if len(token) > _NAME_CHARS:
        return "<id>"
    if len(token) > 36:
        token = regex(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}").sub("<id>", token)
    if "-20" in token or "_20" in token or token.startswith("20"):
        token = regex(r"(?<!\d)20\d\d-\d\d-\d\d(?:[T_-][\d_-]*\dZ?)?").sub("<time>", token)
    token = regex(_INSTANCE).sub(r"\1\2<id>", token)
    return regex(r"(?<![A-Za-z\d])[A-Za-z]*+\d[A-Za-z\d]*").sub(_part, token)


def _part(match: re.Match[str]) -> str:
    part, name = match[0], match.string
    if part.isdigit():
        if name.endswith(".", 0, match.start()) and not name[: match.start() - 1][-1:].isdigit():
            return "<n>"  # an index, as in messages.12.content
        return "<id>" if len(part) > 3 or (len(part) == 3 and not regex(_TERMS).search(name)) else part
    return "<id>" if _generated(part) else part


def _generated(word: str) -> bool:
    if len(word) < 6 or word == "ed25519" or regex(r"[A-Z]{1,5}\d{1,5}$").match(word):
        return False
    if regex(r"(?:[0-9a-f]+|[0-9A-F]+|[A-Za-z]*+\d{5,}|\d{8}T\d+Z?)$").match(word):
        return True
    word = regex(_TERMS).sub("Term", word)
    digit_runs = len(regex(r"\d+").findall(word))
    if digit_runs >= 3 or (digit_runs == 2 and len(word) >= 16):
        return True
    if not digit_runs or len(word) < (8 if digit_runs == 2 else 10):
        return False
    return len(word) < 2.9 * len(regex(_SYLLABLE).findall(word))
