"""Finds secrets that a shell feeds to a login, through a pipe, a here-string or a here-document."""

from ekglog.core.redact.known import ARGUMENT, Spans, placed

_READER = (
    r"(?:sudo(?: -\w{1,8}){0,3} -[a-z]{0,3}S\b|(?:sudo )?(?:chpasswd|passwd|kinit|cryptsetup)\b"
    r"|(?!grep|rg|sed|awk|jq|tee|cat)[\w./-]{1,60}(?: [^\n|;&<]{0,200}?)? "
    r"(?:login(?![\w./-])|secrets? (?:set|put|create|versions)"
    r"|--?(?:pass(?:word|phrase)?|token|secret|api-key)-(?:stdin|fd)|--with-(?:token|api-key)))"
)
_FED = (
    rf"""(?:echo(?: -[neE]{{1,2}})?|printf(?: ['"]?%s(?:\\n)?['"]?)?) {ARGUMENT}['"]? {{0,40}}\|\s{{0,40}}{_READER}"""
)
_HERE = rf"""(?<![\w./-]){_READER}[^\n|;&<]{{0,200}}(?:<<< ?|<<-? ?['"]?\w{{1,20}}['"]?\n){ARGUMENT}"""


def piped(text: str) -> Spans:
    if "|" in text:
        yield from placed(text, text, (_FED,))
    if "<<" in text:
        yield from placed(text, text, (_HERE,))
