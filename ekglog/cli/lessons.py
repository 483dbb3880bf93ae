"""Defines `lessons` and its subcommands."""

from collections.abc import Iterator
from typing import Annotated

import typer

from ekglog.advice.lessons.answers import Lesson
from ekglog.advice.lessons.evidence import LessonEvidence, cost_text, told_text, trials_text
from ekglog.advice.lessons.written import FILE_NAME
from ekglog.cli import review, written_lessons
from ekglog.cli.options import AllOption, JsonOption, WorkspaceOption
from ekglog.cli.output import print_answer, table
from ekglog.cli.workspaces import for_query
from ekglog.core.text import count, one_line

IdArgument = Annotated[str, typer.Argument(help="The lesson's id, or the start of it.")]
_SHOWN_OCCURRENCES = 10
_STATES = {
    "held": "a fix is held back; see `lessons show`",
    "ended": "the call has succeeded since",
    "contradicted": "the checkout shows otherwise",
    "faded": "it has not come for many sessions",
    "hidden": "marked unhelpful",
}
_KINDS = {"written": "written", "etiquette": "a client's own rule"}

app = typer.Typer()
app.add_typer(written_lessons.app)
app.add_typer(review.app)


@app.callback(invoke_without_command=True)
def lessons(
    context: typer.Context, all: AllOption = False, json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """List the mistakes that keep coming back, and their fixes, the most useful first.

    Example: ekglog lessons
    """
    if context.invoked_subcommand:
        if all or json or workspace:
            raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")
        return
    opened = for_query(workspace)
    written_lessons.warn_of_written(opened.layout)
    found = opened.lessons(all=all)
    nothing = "No lessons yet: a lesson needs the same mistake in two sessions. `ekglog import` reads past ones."
    print_answer(json, {"lessons": found}, table(("id", "errors", "lesson"), map(_cells, found)) or nothing)


@app.command()
def show(id: IdArgument, json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Show the evidence for a lesson, any fix that is held back, and whether telling it has helped.

    Example: ekglog lessons show 3f9a
    """
    opened = for_query(workspace)
    written_lessons.warn_of_written(opened.layout)
    lesson = opened.lesson(id)
    print_answer(json, lesson, *_evidence(lesson))


def _cells(lesson: Lesson) -> tuple[object, ...]:
    note = _STATES.get(lesson.state) or _KINDS.get(lesson.kind)
    note = f"{note}, told on {lesson.on_error!r}" if lesson.on_error else note
    return lesson.id, lesson.count, f"{lesson.message} [{note}]" if note else lesson.message


def _evidence(lesson: LessonEvidence) -> Iterator[str]:
    yield f"{lesson.message}\n\nId: {lesson.id} ({lesson.kind})"
    if lesson.state in _STATES and lesson.state != "held":
        yield f"Agents are not told: {_STATES[lesson.state]}."
    if lesson.occurrences:
        yield f"Error: {lesson.error}\nCost: {cost_text(lesson.cost)}"
    if lesson.kind == "written":
        yield f"Written in: {FILE_NAME}\nTold: in {count(lesson.told.sessions, 'session')}"
        if lesson.on_error:
            yield f"On error: {lesson.on_error}\nIt came back in {count(lesson.told.repeated, 'session')} once told."
        if lesson.stale:
            yield f"That error has long stopped coming. `ekglog lessons remove {lesson.id}` takes the lesson out."
        return
    yield f"Told: {told_text(lesson.told)}"
    for source in lesson.sources:
        yield f"Taught by {one_line(source.path)}:{source.line}: {one_line(source.text, 160)}"
    for fix in lesson.fixes:
        yield f"Fix ({fix.kind}, {fix.state}): {one_line(fix.text, 900)}; {trials_text(fix)}"
    if any(fix.state == "held" for fix in lesson.fixes):
        yield f"A held fix is not known to be harmless. `ekglog feedback {lesson.id} helpful` lets agents hear it."
    shown = lesson.occurrences[:_SHOWN_OCCURRENCES]
    yield "".join(f"\n{each.time[:19]}  {each.resume or each.session}\n  {one_line(each.call, 110)}" for each in shown)
    if lesson.sessions > len(shown):
        yield f"and {count(lesson.sessions - len(shown), 'earlier session')}"
