"""Prints the answers of `advise`, `rank` and `check`. It does not import typer, so that `shortcut` can do without."""

import shlex
import sys
from collections.abc import Callable, Sequence
from typing import Any

import orjson

from ekglog.advice.lessons.written import load_written
from ekglog.advice.policy.answers import Advice
from ekglog.cli.output import print_facts, print_json, print_table, warn
from ekglog.cli.workspaces import for_query
from ekglog.core.errors import EkglogError
from ekglog.core.text import one_line
from ekglog.workspace.publish.advice_page import render_advice

_OPERATORS = ("&&", "||", "|", ";", "&")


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
        overview = for_query(workspace).overview(candidates=candidates, at=at, threshold=threshold)
        print_json(overview) if json else print(render_advice(overview), end="")
        escalates = any(advice["should_escalate"] for advice in overview["tasks"].values())
    else:
        advice = for_query(workspace, slow_sec=0).advise(task, error, candidates, at, policy, threshold)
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


def give_ranks(
    candidates: Sequence[str] = (),
    error: str | None = None,
    names: bool = False,
    policy: str = "default",
    at: str | None = None,
    json: bool = False,
    workspace: str | None = None,
) -> int:
    """Print the ranking, and return the exit code."""
    ranks = for_query(workspace, slow_sec=0).rank(candidates or None, error, at, policy)
    if json:
        print_json({"providers": ranks})
    elif names:
        sys.stdout.writelines(f"{one_line(rank.name)}\n" for rank in ranks)
    elif ranks:
        rows = [(one_line(rank.name), f"{rank.score:.3f}", rank.state, rank.retry_at, rank.reason) for rank in ranks]
        print_table(("provider", "score", "state", "retry at", "why"), rows)
    else:
        print("No model calls are on record.")
    return 0


def give_verdict(
    command: Sequence[str] = (),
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


ANSWERS: dict[str, Callable[..., int]] = {"advise": give_advice, "rank": give_ranks, "check": give_verdict}
