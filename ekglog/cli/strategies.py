"""Defines `strategy`, `similar` and `consolidate`."""

from typing import Annotated, Literal

import typer

from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import paragraphs, print_answer, table
from ekglog.cli.workspaces import for_query
from ekglog.core.text import count, quoted


def strategy(
    task_type: Annotated[str | None, typer.Option(help="The sort of task. Default: that of --task.")] = None,
    agent: Annotated[str | None, typer.Option(help="Weigh this agent's own record above the others'.")] = None,
    task: Annotated[str | None, typer.Option(help="Allow for how this task has gone so far.")] = None,
    algorithm: Annotated[
        Literal["counts", "q-learning", "sarsa", "actor-critic"], typer.Option(help="How to choose.")
    ] = "counts",
    explore: Annotated[bool, typer.Option("--explore", help="Draw one so as to keep learning.")] = False,
    candidate: Annotated[list[str] | None, typer.Option(help="With --explore, a strategy not yet tried.")] = None,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show the strategy that has worked best for a type of task.

    Example: ekglog strategy --task-type bugfix --agent coder
    """
    if task_type is None and task is None:
        raise typer.BadParameter("give --task-type or --task")
    answer = for_query(workspace).strategy(
        task_type, agent, task=task, algorithm=algorithm, explore=explore, candidates=candidate
    )
    rows = [
        (option.strategy, f"{option.success_rate:.0%}", "{:.0%} to {:.0%}".format(*option.interval), option.trials)
        for option in answer.alternatives
    ]
    headings = ("instead" if answer.strategy else "strategy", "success", "likely range", "trials")
    print_answer(json, answer, answer.reasoning, table(headings, rows))


def similar(
    text: Annotated[str, typer.Argument(help="What the task is about.")],
    limit: Annotated[int, typer.Option(min=1, help="List no more than this many.")] = 5,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List past tasks and sessions like this one, with how they went.

    Example: ekglog similar "login fails after a password reset"
    """
    found = for_query(workspace).similar(text, limit)
    listed = paragraphs(
        (
            f"{task.task_id} ({', '.join(filter(None, (task.last_seen[:10], task.status, task.strategy)))})",
            task.summary + "".join(f" Met {quoted(met['error'], 80)}." for met in task.errors[:3]),
        )
        for task in found
    )
    print_answer(json, {"tasks": found}, listed or "No past task is like that.")


def consolidate(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Find families of tasks, and links between errors, files and fixes. The daemon does it when the log is quiet."""
    found = for_query(workspace).consolidate()
    links = f"{count(found['edges'], 'link')} between {count(found['nodes'], 'concept')}"
    summary = f"From {count(found['tasks'], 'task')}: {links}, and {count(found['insights'], 'insight')}."
    rows = [(", ".join(f["about"]), f["size"], f["best"] and f["best"]["strategy"]) for f in found["families"]]
    print_answer(json, found, summary, table(("tasks about", "tasks", "best strategy"), rows))
