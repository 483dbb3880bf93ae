"""Finds the value that belongs to a secret's name where no `=` or `:` joins the two."""

import re

from ekglog.core.redact.columns import column_under
from ekglog.core.redact.names import AMBIGUOUS, SECRET, fits, looks_generated, rank_of
from ekglog.core.redact.rules import Spans, pattern

_SCHEME = r"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|api-?key|key|bot|oauth|aws4-hmac-sha256|ssws|splunk|dpop) +"
_BARE_VALUE = r"""(?:[^\s"'`\\,;&)}]|[,;&)}](?![\s"'`\\,;&)}\]]|[\w.-]{1,40}=|$))*+"""
_QUOTE = r"""(?:\\{0,8}["'])?"""
_LONGEST = 4_000
# What leads from the end of a name to its value, where that is data for certain. Each pattern runs only if one of its
# words follows closely. All are in lower case.
_LEADS = (
    (
        ("value", "default"),
        rf"{_QUOTE}(?:</\w{{1,20}}>)?(?:[^a-z}}\]]|\\[nr]|(?:type|scope)\W{{1,8}}+\w{{1,20}}+){{1,60}}?"
        rf"(?:parameter_?|default_?)?(?:value|default){_QUOTE}(?: {{0,20}}[:=] ?|>)",
    ),
    (("<string>", '">'), r'</key>\s{0,40}<string>|">'),
    ((" --", " -b"), rf"{_QUOTE}(?: --[a-z-]{{1,20}}(?: \w{{1,40}})?){{0,3}}? (?:--value|--body|--secret-string)[ =]"),
    (("||", "??", " or ", ") { "), rf"""{_QUOTE}[)\]]? (?:\|\||\?\?|or|\{{) (?=\\{{0,8}}["'])"""),
)
_VALUE_FIRST = (
    rf"""value{_QUOTE}: ?{_QUOTE}([^\s"'\\]{{1,200}}){_QUOTE},?\s{{0,40}}{_QUOTE}(?:name|key){_QUOTE}: ?{_QUOTE}\Z"""
)
_LABEL = rf"(?:(?:name|key){_QUOTE} ?[:=>] ?|variable ){_QUOTE}[\w./]*\Z"
_SETTER = rf"(?:get|env|define|set|put|fetch|add|header|property|default|config|var)\w{{0,20}}\( ?{_QUOTE}[\w.]*\Z"
_DECLARATION = (
    r"(?:(?:^|\n|\\n|\d\W)[ \t+]*(?:ENV|ARG)|#define|\b(?:setx|[sS]et[eE]nv|set(?: -\w+)+|config(?:ure)? set)) \Z"
)


def value_at(text: str, start: int, limit: int | None = None) -> tuple[int, int, bool]:
    """Return where the value starts and ends, without its quotes and scheme (`Bearer`), and whether it is quoted."""
    if opening := pattern(r"""[bfrN]?(\\{0,8})(["'])""").match(text, start):
        start = opening.end()
    elif template := pattern(r"`([^\s`$]{8,200})`").match(text, start):
        # Prose puts names in backticks too, so only a generated value counts.
        return (*template.span(1), True) if looks_generated(template[1]) else (start, start, False)
    if scheme := pattern(_SCHEME).match(text, start):
        start = scheme.end()
    if not opening:
        source = _BARE_VALUE
    elif opening[1]:
        source = rf"(?:(?!(?<!\\){re.escape(opening[1])}{opening[2]})[^\n])*+"
    else:
        source = rf"(?:[^\n\\{opening[2]}]|\\.)*+"
    value = pattern(source).match(text, start, start + limit if limit else len(text))
    return start, value.end() if value else start, bool(opening)


def beside(text: str, low: str, name: str, at: int) -> Spans:
    """Find the secret that goes with the name that ends at `at`."""
    first = at - len(name)
    before, after = text[max(first - 40, 0) : first], low[at : at + 90]
    for start, end, is_data in _candidates(text, low, name, at, before, after):
        value = text[start:end]
        if fits(name, value) and ((is_data and name.lower() not in AMBIGUOUS) or looks_generated(value)):
            yield start, end
            return
    closes_cell = after[:1] in ",|\t\r\n)" or after[:2] in (" |", "  ")
    opens_cell = before.endswith((",", ", ", "\t", "| ", "|", "  ", "(")) or after[:1] in ",\t"
    if opens_cell and closes_cell and rank_of(name) == SECRET:
        yield from column_under(text, first, at)


def _candidates(text: str, low: str, name: str, at: int, before: str, after: str) -> list[tuple[int, int, bool]]:
    """Return the spans where the value may stand, each with whether only data can stand there."""
    found = []

    def add(start: int, is_data: bool) -> None:
        if text[start - 1] == ">":
            if (end := text.find("</", start, start + _LONGEST)) > 0 and "<" not in (inner := text[start:end]):
                found.append((start, end, len(inner.split()) == 1))
        else:
            begin, end, _ = value_at(text, start, _LONGEST)
            found.append((begin, end, is_data))

    for words, lead in _LEADS:
        if any(word in after for word in words) and (match := pattern(lead).match(low, at)):
            is_labelled = "value" not in words or bool(pattern(_LABEL).search(before.lower()))
            add(match.end(), is_labelled and match[0] != '">' and (name.isupper() or "value" in words or "_" in name))
    if before.endswith("${"):
        if match := pattern(r"(?::?[-=]|:(?![?+\d ]))([^}\n]{1,200})\}").match(text, at):
            found.append((*match.span(1), True))
    elif before.endswith("<"):
        if match := pattern(r"(?: [^<>\n]{1,100})?>").match(text, at):
            add(match.end(), True)
    elif after[:1] in "\"'\\" and (match := pattern(r"""\\{0,8}["'], ?(?:default=)?(?=[\\"'])""").match(text, at)):
        if "(" in before and pattern(_SETTER).search(before.lower()):
            add(match.end(), True)
    elif after[:1] in " \t" and (match := pattern(r"[ \t]{1,60}+(?:[|│] {1,60}|is:? )?").match(text, at)):
        is_sql = name.lower() == "password" and text.startswith("'", match.end()) and name.isupper()
        if is_sql or (before.endswith(" ") and name != name.lower() and pattern(_DECLARATION).search(before)):
            add(match.end(), True)
        elif rank_of(name) == SECRET or name.isupper():
            add(match.end(), False)
    start = at - len(name)
    if ("name" in before or "key" in before) and "value" in low[max(start - 260, 0) : start]:
        match = pattern(_VALUE_FIRST).search(low, max(start - 260, 0), start)
        if match:
            found.append((*match.span(1), True))
    return found
