"""Does the work of `advise`, and reads its usual options without typer.

Agents run `advise` between their steps, and typer takes twice as long to start as the rest of the command. So the
usual forms are read here, and anything else, help and mistakes included, is left to typer.
"""

from collections.abc import Sequence
from typing import Any

from ekglog.advice.policy.answers import Advice
from ekglog.cli.opening import for_query
from ekglog.cli.output import print_facts, print_json
from ekglog.core.text import one_line

_FLAGS = ("--check", "--json")
_TEXT_OPTIONS = {"--task": "task", "--error": "error", "--at": "at", "--workspace": "workspace", "-w": "workspace"}


def plain_options(words: list[str]) -> dict[str, Any] | None:
    options: dict[str, Any] = {"candidates": []}
    remaining = iter(words)
    for word in remaining:
        if word in _FLAGS:
            options[word[2:]] = True
        elif (value := next(remaining, None)) is None:
            return None
        elif word in _TEXT_OPTIONS:
            options[_TEXT_OPTIONS[word]] = value
        elif word == "--candidate":
            options["candidates"].append(value)
        else:
            return None
    return options


def give_advice(
    task: str | None = None,
    error: str | None = None,
    candidates: Sequence[str] = (),
    threshold: int | None = None,
    policy: str = "default",
    at: str | None = None,
    check: bool = False,
    json: bool = False,
    workspace: str | None = None,
) -> int:
    """Print the advice, and return the exit code."""
    if task is None and error is None:
        from ekglog.workspace.publish.advice_page import render_advice

        overview = for_query(workspace).overview(candidates=candidates, at=at, threshold=threshold)
        print_json(overview) if json else print(render_advice(overview), end="")
        escalates = any(advice["should_escalate"] for advice in overview["tasks"].values())
    else:
        advice = for_query(workspace).advise(task, error, candidates, at, policy, threshold)
        print_json(advice) if json else _print_advice(advice)
        escalates = advice.should_escalate
    return 3 if check and escalates else 0


def _print_advice(advice: Advice) -> None:
    signature = advice.signature
    print(f"{advice.action}: {advice.message}")
    print_facts(
        {
            "strikes": advice.strikes or None,
            "signature": signature and f"{signature.id} ({signature.category})",
            "retry at": advice.retry_at,
            "providers": one_line(", ".join(advice.providers), 400),
        }
    )
