"""Corrects the two ways in which a shell command's exit code misleads."""

from __future__ import annotations

import re

from ekglog.calls import programs
from ekglog.calls.call import Call, describe_step
from ekglog.calls.shell import main_steps
from ekglog.signatures import says_nothing, shows_failure

_COMPLAINT = (
    r"(?im)^(?:[\w./-]{1,60}: [^\n]{0,300}(?:no such|not found|denied|invalid|illegal|unrecogni|unknown|directory)"
    r"|(?:error|fatal|usage)\b)"
)
NO_TEXT = "no error text"
_HARMLESS_KINDS = ("read", "search", "inspect")


def is_no_match_exit(call: Call, exit_code: int | None, output: str) -> bool:
    """Tell whether a search or a comparison only answered "no match" or "different"."""
    if exit_code != 1 and (exit_code is not None or not re.match(r"Exit code:? 1\b", output, re.IGNORECASE)):
        return False
    if not call.steps:
        return call.kind == "search" and says_nothing(output)
    words = programs.launched(call.steps[-1].words)
    asks = words[0] in programs.QUESTIONS or words[:2] in (("git", "diff"), ("git", "grep"), ("command", "-v"))
    if not asks:
        return False
    if says_nothing(output):
        return True
    if re.search(_COMPLAINT, output):
        return False
    return all(describe_step(step)[0] in _HARMLESS_KINDS for step in call.steps[:-1])


def hides_failure(call: Call, output: str) -> bool:
    """Tell whether a test, build or lint command plainly failed, and lost its status to a pipe or a later step."""
    if call.kind != "check" or len(call.steps) < 2:
        return False
    checks = [step for step in main_steps(list(call.steps)) if describe_step(step)[0] == "check"]
    return any(step.joiner not in ("", "&&") for step in checks) and shows_failure(output)


def proves_itself(call: Call, exit_code: int | None) -> bool:
    """Tell whether a call's passing shows that its work did. In `pytest | grep passed`, exit 1 is the search's "no"."""
    return not call.muted and not (exit_code and call.kind == "check")


def silent_failure(call: Call | None, exit_code: int | None, output: str) -> str:
    """Describe an error that came with no text."""
    if exit_code is None and (stated := re.search(r"(?i)code:? (\d{1,3})\b", output)):
        exit_code = int(stated[1])
    who = call.command_name if call else ""
    how = f"failed with {NO_TEXT}" if exit_code is None else f"exited with code {exit_code} and {NO_TEXT}"
    return f"{who} {how}".strip()
