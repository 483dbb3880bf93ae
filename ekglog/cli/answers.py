"""Prints the answers of `advise`, `rank` and `check`, and returns their exit codes.

It does not import typer, so that `shortcut` can do without. What is `asked` goes to the workspace's method as it is.
"""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import orjson

from ekglog.advice.lessons.written import load_written
from ekglog.cli.output import facts, print_answer, table, warn
from ekglog.cli.workspaces import for_query
from ekglog.core.errors import EkglogError
from ekglog.core.text import one_line
from ekglog.workspace.publish.advice_page import render_advice

_OPERATORS = ("&&", "||", "|", ";", "&")
_BEHIND = "this answer does not take in all of a long backlog; `ekglog sync` catches up"


def give_advice(json: bool, workspace: str | None, *, check: bool = False, **asked: Any) -> int:
    if asked.get("task") is None and asked.get("error") is None:
        overview = for_query(workspace).overview(**{key: asked.get(key) for key in ("candidates", "at", "threshold")})
        print_answer(json, overview, render_advice(overview).rstrip("\n"))
        return 3 if check and any(advice["should_escalate"] for advice in overview["tasks"].values()) else 0
    advice = for_query(workspace, skims=True).advise(**asked)
    details: dict[str, object] = {
        "strikes": advice.strikes or None,
        "signature": advice.signature and f"{advice.signature.id} ({advice.signature.category})",
        "retry at": advice.retry_at,
        "providers": one_line(", ".join(advice.providers), 400),
    }
    print_answer(json, advice, f"{advice.action}: {advice.message}", facts(details))
    if advice.behind and not json:
        warn(_BEHIND)
    return 3 if check and advice.should_escalate else 0


def give_ranks(json: bool, workspace: str | None, *, names: bool = False, **asked: Any) -> int:
    ranks = for_query(workspace, skims=True).rank(**asked)
    rows = [(one_line(rank.name), f"{rank.score:.3f}", rank.state, rank.retry_at, rank.reason) for rank in ranks]
    if names:
        text = "\n".join(name for name, *_ in rows)
    else:
        text = table(("provider", "score", "state", "retry at", "why"), rows) or "No model calls are on record."
    print_answer(json, {"providers": ranks, "behind": ranks.behind}, text)
    if ranks.behind and not json:
        warn(_BEHIND)
    return 0


def give_verdict(
    json: bool, workspace: str | None, *, command: Sequence[str] | None = None, args: str | None = None, **asked: Any
) -> int:
    arguments = {"command": _joined(command)} if command else json_object("args", args or "{}")
    opened = for_query(workspace)
    for problem in load_written(opened.layout.root).problems:
        warn(problem)
    answer = opened.check(asked.pop("tool", None) or "Bash", arguments, **asked)
    print_answer(json, answer, f"{answer.verdict}: {answer.message}")
    return 3 if answer.verdict == "deny" else 0


def _joined(words: Sequence[str]) -> str:
    """Return the command line. One word is a whole line already, and several have lost their quotes."""
    return words[0] if len(words) == 1 else " ".join(w if w in _OPERATORS else shlex.quote(w) for w in words)


def json_object(option: str, text: str) -> dict[str, Any]:
    """Return the value of an option that takes a JSON object."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(value := orjson.loads(text), dict):
            return value
    raise EkglogError(f"""--{option} must be a JSON object, such as '{{"key": "value"}}'""")


ANSWERS: dict[str, Callable[..., int]] = {"advise": give_advice, "rank": give_ranks, "check": give_verdict}
