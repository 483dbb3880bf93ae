"""Finds a password that is given as the operand of a `login` or `auth` subcommand, whatever the program."""

from ekglog.core.redact.looks import LIKELY, likeness
from ekglog.core.redact.rules import REFERENCE, Rule, Spans, pattern

# An option takes the word after it, which is as a rule a profile, a tenant or a user.
_OPTIONS = r"(?: +(?:--(?= )|-[\w-]{1,40}+(?:=\S{1,200}| +[^\s|;&-]\S{0,200})?)){0,6}+"
# A word with a dot, a slash or a colon inside is a host, a file or a URL.
_OPERAND = r"""\\?["']?([\w!@#$%^&*+-]{6,200}?)(?=[\s"'`\\;|)]|&&|\Z)"""
_COMMAND = rf" (?<=\w )(?:login|auth)(?: login)?+{_OPTIONS} +{_OPERAND}"
_SYMBOL_INSIDE = r"[A-Za-z]+[!#$%^*]+[A-Za-z]"
_NAME_IN_PARTS = r"(?!.*[0-9a-f]{12})[a-z\d]+(?:[_@-][a-z\d]+)+"


def _operands(text: str, low: str) -> Spans:
    for command in pattern(_COMMAND).finditer(text):
        if _is_like_password(command[1]):
            yield command.span(1)


def _is_like_password(word: str) -> bool:
    if pattern(REFERENCE).match(word):
        return False
    if pattern(_NAME_IN_PARTS).fullmatch(word):
        return likeness(word) >= LIKELY
    return bool(likeness(word) or pattern(_SYMBOL_INSIDE).match(word))


RULE = Rule([" login ", " auth "], _operands)
