"""Takes out of an error its order to fetch something. Anyone can write an error, and quoting it passes the order on."""

import re

_FETCHING = (
    r"(?i)(?<![\w./-])(?:"
    # A program, and the subcommand with which package managers take a name.
    r"(?!(?:to|not|cannot|can't|could|couldn't|and|or|the|an?|of|git|http|kubectl|failed|during|after|before)\b)"
    r"[a-z][\w.-]* (?:-\S+ )*(?:install|(?-i:add|i|get|require|dlx|-S))(?: -\S+)* (?!(?:fail|err|exit|time|to\b|was))"
    r"|(?:npx|bunx|uvx|pipx run|install-(?:module|package))(?: -\S+)* |(?:curl|wget|iwr)\b.*\|\s*"
    r"|(?:^|(?<=[.:;,!] )|(?<=please )|(?<=need to )|(?<=must ))install (?!fail|err)"
    r")[`'\"]?[\w@]"
)
_CLAUSE_END = r"[.;!?] |: (?=[A-Z])| [-—] "


def without_orders(error: str) -> str:
    """Return the error up to the sentence that tells its reader to install a package or to run a download."""
    if not (order := re.search(_FETCHING, error)):
        return error
    before = error[: order.start()]
    ends = [found.start() for found in re.finditer(_CLAUSE_END, before)]
    return (before[: ends[-1]] if ends else before).rstrip(" `'\":,(") + " …"
