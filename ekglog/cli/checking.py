"""Does the work of `check`, and reads its usual options without typer, which takes longer to start than the answer."""

import shlex
from collections.abc import Sequence
from typing import Any

import orjson

from ekglog.advice.lessons.written import load_written
from ekglog.cli.opening import for_query
from ekglog.cli.output import print_json, warn
from ekglog.core.errors import EkglogError

_TEXT_OPTIONS = {f"--{name}": name for name in ("tool", "args", "task", "agent", "workspace")} | {"-w": "workspace"}
_OPERATORS = ("&&", "||", "|", ";", "&")


def plain_options(words: list[str]) -> dict[str, Any] | None:
    """Return the arguments of `give_verdict`, or None for a form that is left to typer."""
    options: dict[str, Any] = {}
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            options["command"] = list(remaining)
        elif word == "--json":
            options["json"] = True
        elif word in _TEXT_OPTIONS and (value := next(remaining, None)) is not None:
            options[_TEXT_OPTIONS[word]] = value
        else:
            return None
    options["command"] = options.get("command", [])
    return None if usage_fault(options["command"], options.get("tool"), options.get("args")) else options


def usage_fault(command: Sequence[str], tool: str | None, args: str | None) -> str | None:
    if command and args is not None:
        return "give a command or --args, not both"
    return None if tool or command else "give a command after --, or --tool with --args"


def give_verdict(
    command: Sequence[str],
    tool: str | None = None,
    args: str | None = None,
    task: str | None = None,
    agent: str | None = None,
    json: bool = False,
    workspace: str | None = None,
) -> int:
    """Print the verdict, and return the exit code."""
    arguments = {"command": _joined(command)} if command else _parsed(args or "{}")
    opened = for_query(workspace)
    for problem in load_written(opened.layout.root).problems:
        warn(problem)
    answer = opened.check(tool or "Bash", arguments, task=task, agent=agent)
    print_json(answer) if json else print(f"{answer.verdict}: {answer.message}")
    return 3 if answer.verdict == "deny" else 0


def _joined(words: Sequence[str]) -> str:
    """Return the command line. One word is a whole line already, and several have lost their quotes."""
    return words[0] if len(words) == 1 else " ".join(w if w in _OPERATORS else shlex.quote(w) for w in words)


def _parsed(args: str) -> dict[str, Any]:
    try:
        parsed = orjson.loads(args)
    except orjson.JSONDecodeError as error:
        raise EkglogError(f'--args is not JSON ({error}); give an object such as {{"path": "a.txt"}}') from None
    if not isinstance(parsed, dict):
        raise EkglogError('--args must be a JSON object, such as {"path": "a.txt"}')
    return parsed
