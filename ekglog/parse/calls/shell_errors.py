"""Spots the shell's own complaints in a command's output."""

import re

_HINTS = ("not found", "no matches found", "o such file", "ermission denied", " error", "only variable", "substitution")
_SHELL = r"(?:\(eval\)|-?(?:/\S{1,40}/)?(?:z|ba|da)?sh)(?::\w{1,12})?(?:: ?(?:eval|-c))?(?:: ?(?:line )?\d+)?"
_COMPLAINT = rf"""(?mx) ^{_SHELL.replace(" ", "[ ]")}:[ ] (?:
      (?:command[ ]not[ ]found|no[ ]such[ ]file[ ]or[ ]directory|permission[ ]denied):[ ](?P<run>\S+)
    | (?:cd:[ ])?(?P<named>[^\s:]+):[ ]
      (?:(?:command[ ])?not[ ]found|No[ ]such[ ]file[ ]or[ ]directory|Permission[ ]denied)
    | no[ ]matches[ ]found:[ ](?P<glob>\S+)
    | read-only[ ]variable:[ ](?P<variable>\w+)
    | (?:parse[ ]error|[sS]yntax[ ]error|.{{0,80}}bad[ ]substitution).*
)\r?$"""
_SHORT_LINES = 3


def may_hold_shell_error(output: str) -> bool:
    """Tell quickly whether `shell_error` is worth asking."""
    return ("sh:" in output or "(eval):" in output) and any(hint in output for hint in _HINTS)


def shell_error(command: str, output: str) -> str | None:
    """Return the line in which the shell refused a part of this very command.

    A command that prints a log can show another shell's complaint, so the line must be about a word of the command.
    """
    for found in re.finditer(_COMPLAINT, output) if may_hold_shell_error(output) else ():
        if name := found["run"] or found["named"]:
            start = r"(?:^|[;&|(<>\n]|\b(?:cd|do|then|time|env|sudo|exec) )\s*(?:\w+=\S* +)*['\"]?"
            is_ours = re.search(rf"{start}{re.escape(name)}(?![\w./-])", command)
        elif found["glob"]:
            is_ours = re.search(rf"(?<!\S){re.escape(found['glob'])}(?![^\s;&|)])", command)
        elif found["variable"]:
            is_ours = re.search(rf"\b{found['variable']}=", command)
        elif output.strip().count("\n") < _SHORT_LINES and not re.match(r"\s*(?:cat|tail|head|grep|rg)\b", command):
            return found[0].strip()
        else:
            continue
        if is_ours:
            return found[0].strip()
    return None
