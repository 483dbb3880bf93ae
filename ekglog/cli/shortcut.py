"""Reads the usual forms of the commands that agents run between their steps: `advise`, `rank` and `check`.

Typer loads pydantic to read any option, which takes longer than the answer does. Every other form, help and mistakes
included, is left to typer.
"""

from typing import Any

_SHARED = ("--json", "--workspace")
_OPTIONS = {
    "advise": (*_SHARED, "--task", "--error", "--at", "--candidate", "--check"),
    "rank": (*_SHARED, "--error", "--at", "--names"),
    "check": (*_SHARED, "--task", "--tool", "--args", "--agent"),
}
_FLAGS = ("--json", "--check", "--names")


def usual_arguments(name: str, words: list[str]) -> dict[str, Any] | None:
    """Return the arguments for the command's function in `answers`, or None for a form that is left to typer."""
    if name not in _OPTIONS:
        return None
    arguments: dict[str, Any] = {"json": False, "workspace": None}
    remaining = iter(words)
    for word in remaining:
        option = "--workspace" if word == "-w" else word
        if name == "check" and word == "--":
            arguments["command"] = list(remaining)
        elif name == "rank" and not word.startswith("-"):
            arguments.setdefault("candidates", []).append(word)
        elif option not in _OPTIONS[name]:
            return None
        elif option in _FLAGS:
            arguments[option[2:]] = True
        elif (value := next(remaining, None)) is None:
            return None
        elif option == "--candidate":
            arguments.setdefault("candidates", []).append(value)
        else:
            arguments[option[2:]] = value
    names_one_call = "args" not in arguments if arguments.get("command") else arguments.get("tool")
    return arguments if name != "check" or names_one_call else None
