"""Defines `advise`, `check`, `checks`, `brief`, `rank` and `explain`."""

import sys
from typing import Annotated

import typer

import ekglog
from ekglog.cli.answers import give_advice, give_ranks, give_verdict
from ekglog.cli.options import AtOption, JsonOption, PolicyOption, WorkspaceOption
from ekglog.cli.output import facts, print_answer, table, warn
from ekglog.cli.workspaces import for_query
from ekglog.core.text import one_line
from ekglog.core.times import format_span

ErrorOption = Annotated[str | None, typer.Option("--error", help="Raw error text, an `errsig` or a signature id.")]


def advise(
    task: Annotated[str | None, typer.Option(help="The task. Without --error, its worst open chain.")] = None,
    error: ErrorOption = None,
    candidate: Annotated[
        list[str] | None, typer.Option(help="A provider or provider/model to rank; repeat it.")
    ] = None,
    more_candidates: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="MORE_CANDIDATES")] = None,
    threshold: Annotated[int | None, typer.Option(min=1, help="Strikes at which to escalate.")] = None,
    policy: PolicyOption = "default",
    at: AtOption = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 3 if the advice is to escalate.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Say what a task should do next. With no task and no error, all current advice.

    Example: ekglog advise --task deploy --check
    """
    if more_candidates and not candidate:
        raise typer.BadParameter(f"{more_candidates[0]!r} needs --task, --error or --candidate before it")
    if task is None and error is None and policy == "classic":
        raise typer.BadParameter("the classic policy needs --task")
    candidates = [*(candidate or ()), *(more_candidates or ())]
    asked = {"task": task, "error": error, "candidates": candidates, "threshold": threshold, "policy": policy, "at": at}
    raise typer.Exit(give_advice(json, workspace, check=check, **asked))


def check(
    command: Annotated[list[str] | None, typer.Argument(help="A shell command, after --.", show_default=False)] = None,
    tool: Annotated[str | None, typer.Option(help="The tool to be called. Default for a command: Bash.")] = None,
    args: Annotated[str | None, typer.Option(metavar="JSON", help="The tool's arguments, as an object.")] = None,
    task: Annotated[
        str | None, typer.Option(help="Also deny this task's unchanged repeat of an escalated call.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="CLIENT", help="Leave out other clients' lessons.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Say allow, warn or deny before a call is made. Exits 3 on deny.

    Example: ekglog check -- git push --force
    """
    if command and args is not None:
        raise typer.BadParameter("give a command or --args, not both")
    if not command and not tool:
        raise typer.BadParameter("give a command after --, or --tool with --args")
    raise typer.Exit(give_verdict(json, workspace, command=command, args=args, tool=tool, task=task, agent=agent))


def checks(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the project's tests, builds and linters as they really pass, and what is failing.

    Example: ekglog checks --json
    """
    found = for_query(workspace).checks()
    known = [
        (
            each.command,
            each.folder,
            f"{each.passed} of {each.runs}",
            each.seconds and format_span(each.seconds),
            f"{'passed' if each.last_status == 'success' else 'failed'} {each.last_seen[:10]}",
        )
        for each in found.checks
    ]
    failing = [(one_line(t.name), t.sessions, t.since[:10], one_line(t.error, 80)) for t in found.failing]
    print_answer(
        json,
        found,
        table(("command", "folder", "passed", "takes", "last result"), known)
        or "No test, build or linter has been seen to pass.",
        table(("failing", "sessions", "since", "error"), failing),
        table(("flaky", "passed", "failed"), [(one_line(t.name), t.passed, t.failed) for t in found.flaky]),
    )


def brief(
    agent: Annotated[
        str | None, typer.Option(metavar="CLIENT", help="A client, or your own agent's name. Default: any.")
    ] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print what the hook tells an agent at the start of a session in this folder.

    Example: ekglog brief
    """
    found = for_query(workspace).brief(agent)
    print_answer(json, found, found.text)
    if not json and not found.text:
        # Stdout may be piped into a prompt.
        warn("the brief is empty: there is nothing specific to say")


def rank(
    candidates: Annotated[
        list[str] | None, typer.Argument(help="`provider` or `provider/model`. Default: those in the log.")
    ] = None,
    error: ErrorOption = None,
    names: Annotated[bool, typer.Option("--names", help="Print one name a line.")] = False,
    policy: PolicyOption = "default",
    at: AtOption = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Order model providers, best first.

    Example: ekglog rank openai anthropic --names
    """
    raise typer.Exit(give_ranks(json, workspace, names=names, candidates=candidates, error=error, policy=policy, at=at))


def explain(
    text: Annotated[str, typer.Argument(help="The error text, or - to read it from stdin.")],
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show the signature, category and stated wait of an error.

    Example: pytest 2>&1 | ekglog explain -
    """
    text = sys.stdin.buffer.read().decode(errors="replace") if text == "-" else text.encode(errors="replace").decode()
    signature = ekglog.explain(text)
    wait = None if signature.retry_after_sec is None else f"{signature.retry_after_sec:g} s"
    text = facts({"signature": signature.text, "id": signature.id, "category": signature.category, "wait": wait})
    print_answer(json, signature, text)
