"""Finds secrets that a shell feeds to a login, through a pipe, a here-string or a here-document."""

from ekglog.core.redact.rules import ARGUMENT, Rule, Spans, placed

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


def _piped(text: str, low: str) -> Spans:
    if "|" in text and ("echo " in text or "printf " in text):
        yield from placed(_FED, keeps_case=True)(text, low)
    if "<<" in text:
        yield from placed(_HERE, keeps_case=True)(text, low)


RULE = Rule(["login", "sudo -", "passw", "-stdin", "-fd", "--with-", "secret", "kinit", "cryptsetup"], _piped)
