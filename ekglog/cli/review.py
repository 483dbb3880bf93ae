"""Defines `review`, and the subcommands of `lessons` that take its proposals to a person."""

import sys
from typing import Annotated

import typer

from ekglog.advice.lessons.written import load_written
from ekglog.advice.lessons.written.proposals import accept_proposal, reject_proposal
from ekglog.advice.review.history import read_history
from ekglog.advice.review.proposing import TriedProposal
from ekglog.advice.review.triggers import firing_of
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer
from ekglog.cli.workspaces import for_query, opened
from ekglog.core.errors import EkglogError
from ekglog.core.text import count
from ekglog.workspace.facade import Workspace

OnErrorOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Tell it only when a failing call's output holds this plain text.")
]

app = typer.Typer()


def review(
    limit: Annotated[
        int | None, typer.Option(min=1, help="The most cases. Default: those that fit in 24,000 characters.")
    ] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print the costliest recurring trouble, for your agent to write lessons from.

    Example: ekglog review --limit 5
    """
    dossier = for_query(workspace).review(limit)
    print_answer(json, dossier, dossier)


@app.command()
def propose(
    text: Annotated[str, typer.Argument(help="What an agent should know, in a sentence or two.")],
    on_error: OnErrorOption = None,
    when: Annotated[str | None, typer.Option(metavar="COMMAND", help="The start of the commands it is about.")] = None,
    case: Annotated[list[str] | None, typer.Option(metavar="ID", help="A case of `review` that it answers.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Propose a lesson, and try its trigger on the history. Proposing the same text again replaces the trigger.

    Example: ekglog lessons propose "Run make db first." --on-error "connection refused"
    """
    made = opened(workspace).propose_lesson(text, when, on_error=on_error, case=" ".join(case) if case else None)
    print_answer(json, made, f"Proposed {made.id}, for a person to accept. {made.verdict}")


@app.command()
def proposals(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the lessons that agents have proposed, with their evidence. No agent is told of one until it is accepted.

    Example: ekglog lessons proposals
    """
    waiting = for_query(workspace).proposals()
    print_answer(json, {"proposals": waiting}, "\n\n".join(map(_described, waiting)) or "No proposals are waiting.")


def step_through(workspace: Workspace) -> None:
    """Ask the person about each proposal, and then about each lesson whose error has long stopped coming."""
    if not sys.stdin.isatty():
        raise EkglogError("with no id, this asks at a terminal; give an id from `ekglog lessons proposals`")
    layout = workspace.layout
    history, written = read_history(layout), load_written(layout.root).lessons
    for proposal in workspace.proposals():
        print(_described(proposal))
        answer = typer.prompt("Accept it? (y)es, (n)o or (s)kip", default="s").strip().lower()
        if answer in ("y", "yes"):
            print(f"Added {accept_proposal(layout, proposal.id).id}.\n")
        elif answer in ("n", "no"):
            print(f"Rejected {reject_proposal(layout, proposal.id).id}.\n")
    for lesson in (each for each in written if each.on_error):
        if (firing := firing_of(lesson, history)).is_stale:
            quiet = count(firing.quiet_sessions, "session")
            if typer.confirm(f"{lesson.text}\nIts error has not come in {quiet}. Remove it?"):
                workspace.remove_lesson(lesson.id)
    print("There is nothing more to decide.")


def _described(proposal: TriedProposal) -> str:
    facts = {"on error": proposal.on_error, "when": proposal.when, "case": proposal.case, "by": proposal.agent}
    lines = [f"{proposal.id}  {proposal.time[:10]}  {proposal.text}"]
    lines += [f"{name}: {value}" for name, value in facts.items() if value]
    return "\n  ".join([*lines, proposal.verdict])
