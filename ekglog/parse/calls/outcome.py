"""Works out how a call really ended, where its exit code or status misleads."""

import re

from ekglog.core.kinds import CallKind, Status
from ekglog.parse.calls import programs
from ekglog.parse.calls.call import Call, describe_step
from ekglog.parse.calls.shell import main_steps
from ekglog.parse.calls.shell_errors import shell_error
from ekglog.parse.signatures import says_nothing, shows_failure

_COMPLAINT = (
    r"(?im)^(?:[\w./-]{1,60}: [^\n]{0,300}(?:no such|not found|denied|invalid|illegal|unrecogni|unknown|directory)"
    r"|(?:error|fatal|usage)\b)"
)
NO_TEXT = "no error text"
_HARMLESS_KINDS = (CallKind.READ, CallKind.SEARCH, CallKind.INSPECT)
_POLLING = (
    r"(?i)(?<![a-z])(?:sleep|wait|poll|watch|status|progress|health\w*|ping|ps|pgrep|logs?|jobs?|checks|curl|screenshot"
    r"|snapshot|scroll|next|tail|describe|inspect|gh run|kubectl get)(?![a-z])"
)
_ASKS_FOR_STATE = r"(?i)(?<![a-z])(?:checks|status|poll|watch|gh run|ci)(?![a-z])"
_PENDING = r"(?i)\b(?:pending|queued|in[ _]progress|still running)\b"
_WENT_WRONG = r"(?i)(?<!\b0 )\b(?:fail\w*|error\w*|fatal|denied|not found|timed out)\b"
_GH_CHECKS_PENDING = 8
_REFUSAL = (
    r"(?i)\W{0,4}(?:(?:\w*error|failed): .*"
    r"\b(?:requir|missing|invalid|must|unknown|expect|unsupported|not (?:allowed|valid))"
    r"|(?:missing|invalid|unknown|unexpected)(?: required)? (?:param|arg|field|propert|input)|\w+ is required\W*$)"
)
_REFUSAL_CHARS = 300
_RETURNS_TEXT = r"(?i)read|log|console|search|grep|tail|message|error"
_HOOK_REFUSAL = (
    r"(?:Hook )?PreToolUse:\S+ (?:hook error|denied[^:\n]*):?(?: \[.*?\]:)?|[\w ]{0,30}blocked by PreToolUse hook:?"
    r"|Tool execution blocked:?"
)
_DENIED = r"(?i)denied|permissions? to|not (?:allowed|permitted)|approval|polic(?:y|ies)|blocked|forbidden"
_BY_SOMEONE = (
    r"(?i)user doesn't|user (?:rejected|denied|cancel)|by (?:the )?user(?! approval)|interrupt|sibling|parallel|ekglog"
)


def true_status(call: Call, status: Status, exit_code: int | None, output: str) -> Status:
    """Return the status that a call deserves. `suppressed` stands for an outcome that is not known yet."""
    if status == Status.SUCCESS:
        return Status.ERROR if output and (hides_failure(call, output) or _is_refusal(call, output)) else status
    if status != Status.ERROR:
        return status
    if is_no_match_exit(call, exit_code, output):
        return Status.SUCCESS
    return Status.SUPPRESSED if _is_pending(call, exit_code, output) else status


def _is_refusal(call: Call, output: str) -> bool:
    """Tell whether a tool's whole result is one line that refuses the call. What a reader returns is a file's text."""
    is_one_line = len(output) < _REFUSAL_CHARS and "\n" not in output.strip()
    if not is_one_line or call.kind != CallKind.OTHER or re.search(_RETURNS_TEXT, call.tool.rpartition("__")[2]):
        return False
    return bool(re.match(_REFUSAL, output))


def _is_pending(call: Call, exit_code: int | None, output: str) -> bool:
    """Tell whether a command that asks for a job's state failed only because the job has not ended."""
    if not call.steps or call.kind == CallKind.CHECK or not re.search(_ASKS_FOR_STATE, verbs_of(call)):
        return False
    if exit_code == _GH_CHECKS_PENDING and "gh pr checks" in verbs_of(call):
        return True
    return bool(re.search(_PENDING, output)) and not re.search(_WENT_WRONG, output)


def is_automatic_denial(output: str) -> bool:
    """Tell whether a cancelled call was denied by a rule, and not by a person or by ekglog."""
    opening = output[:500]
    return bool(re.search(_DENIED, opening)) and not re.search(_BY_SOMEONE, opening)


def hook_refusal(output: str) -> str | None:
    """Return the reason, which may be empty, if one of the project's own hooks refused the call."""
    opening = output[:2000].lstrip()
    found = re.match(_HOOK_REFUSAL, opening) if "ook" in opening or "blocked" in opening else None
    return opening[found.end() :].strip() if found else None


def verbs_of(call: Call) -> str:
    """Return what a call does, without the files that it does it to."""
    words = (word for step in call.steps if not step.is_filter for word in step.words[:3])
    return " ".join(word for word in words if "." not in word or word.startswith("./")) if call.steps else call.tool


def is_polling(command_or_tool: str) -> bool:
    return bool(re.search(_POLLING, command_or_tool))


def is_no_match_exit(call: Call, exit_code: int | None, output: str) -> bool:
    """Tell whether a search or a comparison only answered "no match" or "different"."""
    if exit_code != 1 and (exit_code is not None or not re.match(r"Exit code:? 1\b", output, re.IGNORECASE)):
        return False
    if not call.steps:
        return call.kind == CallKind.SEARCH and says_nothing(output)
    words = programs.launched(call.steps[-1].words)
    asks = words[0] in programs.QUESTIONS or words[:2] in (("git", "diff"), ("git", "grep"), ("command", "-v"))
    if not asks:
        return False
    if says_nothing(output):
        return True
    if re.search(_COMPLAINT, output) or shell_error(call.command, output):
        return False
    return all(describe_step(step).kind in _HARMLESS_KINDS for step in call.steps[:-1])


def hides_failure(call: Call, output: str) -> bool:
    """Tell whether a pipe or a later step hid that the shell refused a command, or that a check plainly failed."""
    if len(call.steps) < 2:
        return False
    if shell_error(call.command, output) and all(step.joiner != "||" for step in call.steps):
        return True
    if call.kind != CallKind.CHECK:
        return False
    checks = [step for step in main_steps(call.steps) if describe_step(step).kind == CallKind.CHECK]
    return any(step.joiner not in ("", "&&") for step in checks) and shows_failure(output)


def proves_itself(call: Call, exit_code: int | None) -> bool:
    """Tell whether a call's passing shows that its work did. In `pytest | grep passed`, exit 1 is the search's "no"."""
    return not call.muted and not (exit_code and call.kind == CallKind.CHECK)


def silent_failure(call: Call | None, exit_code: int | None, output: str) -> str:
    """Describe an error that came with no text."""
    if exit_code is None and (stated := re.search(r"(?i)code:? (\d{1,3})\b", output)):
        exit_code = int(stated[1])
    who = _who_exited(call, exit_code) if call else ""
    how = f"failed with {NO_TEXT}" if exit_code is None else f"exited with code {exit_code} and {NO_TEXT}"
    return f"{who} {how}".strip()


def _who_exited(call: Call, exit_code: int | None) -> str:
    """Name what gave the exit code. With `exit` that is the shell, and not a program that ran before it."""
    if call.command_name == "exit":
        return "the shell"
    stated = {step.words[1] for step in call.steps if step.words[0] == "exit" and len(step.words) == 2}
    return f"the shell that ran {call.command_name}" if str(exit_code) in stated else call.command_name
