"""Finds passwords that read as plain words, where a sentence, a directive or a call says that one follows."""

from ahocorasick_rs import AhoCorasick

from ekglog.core.redact.harmless import is_prose
from ekglog.core.redact.rules import REFERENCE, Rule, Spans, matches_at, pattern

_KEYWORDS = ("password", "passphrase", "passcode", "psk", "pw", "identified ")
_OPENINGS = AhoCorasick(_KEYWORDS)
_NAME = r"pass(?:word|phrase|code)|psk|pw(?![a-z])|pwd|identified (?:with \w{1,40} )?by"
_BARE = r"([^\s'\"`=:;,(){}|/\\<]{4,100})(?<![.?])"
_QUOTED = r"""["']([^\s'"]{3,100})["']"""
_LINK = r"(?:(?: for \S{1,60}?)?(?: is:?| was| (?:re)?set to| changed to)| for \S{1,60}:) "
# Each row has what must come before the name, and what leads from it to the password. All are in lower case.
_ROWS = (
    ("", rf"{_LINK}(?:{_QUOTED}|{_BARE}(?=[.;]?(?:\r?\n|\Z))|([a-z]+(?:-[a-z]+){{2,}}))"),
    (r"(?:\A|\n)[ \t]*(?:\w+[_-])?\Z", rf" (?:[057] )?{_BARE}(?=;?(?:\r?\n|\Z))"),
    (r"(?:(?:user(?:name)?|login) \S+ | -)\Z", rf" (?:[057] )?{_BARE}(?!\S)"),
    (r"(?:user \S+|to \S+|:) \Z", rf" (?:{_QUOTED}|{_BARE};)"),
    (r"(?:(?:val|var|let|const) |\.set|\.with)\Z", rf"(?: = |\(){_QUOTED}"),
    (r"""(?:fill|type)\(["'][#.\w]*\Z""", rf"""["'], ?{_QUOTED}"""),
)


def _spoken(text: str, low: str) -> Spans:
    for name in matches_at(_OPENINGS, _NAME, low):
        for before, lead in _ROWS:
            found = pattern(lead).match(low, name.end())
            if found and pattern(before).search(low[max(name.start() - 80, 0) : name.start()]):
                start, end = found.span(found.lastindex or 0)
                if not (is_prose(text[start:end]) or pattern(REFERENCE).match(text, start, end)):
                    yield start, end


RULE = Rule(_KEYWORDS, _spoken)
