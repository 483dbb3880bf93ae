"""Holds a call against the repository's written rules. This needs no store, so it answers while one is rebuilt."""

from typing import Any

from ekglog.advice.lessons.written import WrittenLesson, load_written
from ekglog.core.redact.outgoing import without_closing_tags
from ekglog.core.text import one_line, quoted
from ekglog.parse.calls.call import command_line
from ekglog.parse.calls.command_rules import commands_in, matches_rule

_TEXT_CHARS = 400


def rule_against(root: str, tool: str, args: dict[str, Any], agent: str | None) -> WrittenLesson | None:
    """Return a written lesson whose `when` the call runs, one that denies if there is any."""
    rules = [rule for rule in load_written(root).lessons if rule.when and rule.applies_to(agent)]
    # A lesson with `on_error` waits for its error.
    rules = [rule for rule in rules if rule.deny or not rule.on_error]
    if not rules:
        return None
    line = command_line(tool, args)
    commands = commands_in(line) if line else None
    matching = (rule for rule in rules if commands and matches_rule(rule.when, line, commands))
    return max(matching, key=lambda rule: rule.deny, default=None)


def rule_message(rule: WrittenLesson) -> str:
    text = without_closing_tags(one_line(rule.text, _TEXT_CHARS))
    opening = "The repository forbids" if rule.deny else "The repository says of"
    return f"{opening} {quoted(rule.when, 120, keep_addresses=True)}: {text}"
