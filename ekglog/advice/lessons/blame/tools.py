"""Blames what a tool other than the shell was given: an argument, a name or an address. Etiquette is set apart."""

import re

from ekglog.advice.lessons.blame.failure import Failure
from ekglog.advice.lessons.matching import argument_value, small_arguments
from ekglog.advice.lessons.subjects import Blame, blame
from ekglog.core.text import one_line
from ekglog.parse.signatures import family_of

_ETIQUETTE = (
    r"(?i)has not been read|read it first|must read|modified since|unexpectedly modified|no changes to make"
    r"|not found in (?:the )?file"
    r"|matches of the string|could not be parsed as JSON|not in plan mode|temporarily unavailable"
)
_UNKNOWN = (
    r"(?i)unknown|not found|does not exist|no such|not available|is not an? |not installed|disable-model-invocation"
)
_EXTRA = (
    r"(?i)unexpected (?:parameter|keyword|argument)|unrecognized key|additional propert|unknown (?:parameter|argument"
    r"|field)|extra inputs"
)
_INVALID = (
    r"(?i)invalid|validation|expected|must|required|missing|too (?:big|small|large|long|many)|exceed|maximum|minimum"
    r"|less than|at most|not allowed"
)
_AFTER_KEY = r"(?: (?:id|number|code|value))?(?:$|:| (?:must|should|is|cannot|exceeds|contained|has|was)\b)"
_NAME_CHARS = 80
_SHORT_ERROR_CHARS = 400


def blame_etiquette(failure: Failure) -> list[Blame]:
    """Set apart the client's own rules, such as reading a file before editing it, which its error explains well."""
    signature, tool = failure.event.signature, failure.call.tool
    if signature.category != "edit_mismatch" and not re.search(_ETIQUETTE, signature.text):
        return []
    return [blame("etiquette", tool, failure.headline(), owner=tool, key=f"{tool} {family_of(signature.text)[0]}")]


def blame_url(failure: Failure) -> list[Blame]:
    """Blame a page that is not there, or a host that turns the agent away."""
    address = (
        re.match(r"https?://([^/\s?#@]+)(?=[/?#]|$)[^\s?#]*", failure.call.target)
        if failure.call.kind == "web"
        else None
    )
    refusal = (
        re.search(r"(?i)\b(404|410)\b|\b40[13]\b|unable to fetch from|blocked", failure.event.signature.text)
        if address
        else None
    )
    if not address or not refusal:
        return []
    name = address[0] if refusal[1] else address[1]
    return [blame("bad_url", name, failure.headline(), owner=failure.call.tool, word=name)]


def blame_argument(failure: Failure) -> list[Blame]:
    """Blame the argument that the error names, by its value or by its key."""
    tool, text = failure.call.tool, failure.text[:2000]
    if re.search(r"(?i)no such tool|tool \S+ not found|unknown tool", text[:200]):
        return [blame("no_tool", tool, failure.shown(failure.lines[0]), owner=tool)]
    for found in failure.lines_with(_UNKNOWN):
        named = re.findall(r"[\w:/@.-]*\w", re.split(r"(?i)available|did you mean", found.string)[0])
        for key, value in failure.args.items():
            if isinstance(value, str) and value in named and not value.isdigit() and len(value) <= _NAME_CHARS:
                error = failure.shown(found.string.partition(" Available")[0])
                return [
                    blame(
                        "unknown_name",
                        one_line(value),
                        error,
                        owner=tool,
                        word=one_line(key),
                        value=argument_value(value),
                    )
                ]
    for key, value in small_arguments(failure.args).items():
        # An error that quotes an argument together with its value needs no known phrase.
        bare = value.strip('"')
        quoted = rf"(?<![\w-]){re.escape(key)}['\"`]?\s?[:=]\s?['\"`]?{re.escape(bare)}(?![\w-])"
        if failure.lines and len(text) < _SHORT_ERROR_CHARS and re.search(quoted, failure.lines[0]):
            return [blame("bad_argument", key, failure.shown(failure.lines[0]), owner=tool, word=key, value=value)]
    for line in failure.lines[:12] if _is_refusal(text) else ():
        if key := _named_key(line, list(failure.args)):
            problem = "extra_argument" if re.search(_EXTRA, text) else "bad_argument"
            error = failure.shown(line if _is_refusal(line) else failure.headline())
            return [blame(problem, key, error, owner=tool, word=key, value=argument_value(failure.args.get(key)))]
    return []


def _is_refusal(text: str) -> bool:
    return bool(re.search(_INVALID, text) or re.search(_EXTRA, text))


def _spelt_out(key: str) -> str:
    """Return a pattern for the key as it is written, or with spaces between its words."""
    return "[_ ]".join(map(re.escape, key.split("_")))


def _named_key(line: str, keys: list[str]) -> str:
    if missing := re.search(r"(?i)required (?:parameter|property|argument|field):? [`'\"](\w+)", line):
        return missing[1]
    quoted = [key for key in keys if re.search(rf"[`'\"]{re.escape(key)}[`'\"]", line)]
    bare = [key for key in keys if re.search(rf"(?<![\w-]){_spelt_out(key)}{_AFTER_KEY}", line)]
    return one_line((quoted or bare or [""])[0], _NAME_CHARS)
