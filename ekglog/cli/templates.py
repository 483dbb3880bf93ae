"""Defines `template` and its subcommands."""

import sys
from typing import Annotated, Literal

import orjson
import typer

from ekglog.advice.templates.template import Template
from ekglog.cli.options import JsonOption, WorkspaceOption
from ekglog.cli.output import facts, print_answer, print_json, table
from ekglog.cli.workspaces import for_query, for_writing
from ekglog.core.decoding import decode_text
from ekglog.core.errors import EkglogError
from ekglog.core.json_text import to_json
from ekglog.core.text import count, one_line

app = typer.Typer(help="Save a good session's opening calls, and seed new sessions with them.", no_args_is_help=True)

NameArgument = Annotated[str, typer.Argument(help="The template's name.")]
TypeOption = Annotated[str | None, typer.Option(help="code, file, research or mixed.")]
TagsOption = Annotated[str, typer.Option(metavar="A,B", help="Tags, with commas between.", show_default=False)]


@app.command()
def create(
    session: Annotated[str, typer.Argument(help="The session to take the calls from, or the start of its name.")],
    name: Annotated[str | None, typer.Option(help="Default: from the type and the session.")] = None,
    type: TypeOption = None,
    description: Annotated[str | None, typer.Option(help="Default: the session's summary.")] = None,
    tags: TagsOption = "",
    max: Annotated[int, typer.Option(min=1, help="The most calls to take.")] = 10,
    force: Annotated[bool, typer.Option("--force", help="Overwrite a template of that name.")] = False,
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Make a template of a session's first successful calls."""
    templates = for_writing(workspace).template
    made = templates.create(session, name=name, type=type, description=description, tags=tags, max=max, force=force)
    print_answer(json, made, f"Saved {made.name} ({made.type}, {count(len(made.calls), 'call')}).")


@app.command("list")
def list_(
    type: TypeOption = None, tags: TagsOption = "", json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """List the templates of a type that have all the tags."""
    found = for_query(workspace).template.list(type, tags=tags)
    rows = [
        (t.name, one_line(t.type), len(t.calls), _uses(t), one_line(",".join(t.tags)), one_line(t.description, 60))
        for t in found
    ]
    listed = table(("name", "type", "calls", "uses", "tags", "description"), rows)
    print_answer(json, {"templates": found}, listed or "No templates. `ekglog template create SESSION` makes one.")


@app.command()
def get(
    type: Annotated[str, typer.Argument(help="code, file, research or mixed.")],
    tags: TagsOption = "",
    json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show the template of a type whose uses went best, then the least used."""
    best = for_query(workspace).template.get(type, tags=tags)
    if best is None:
        raise EkglogError(f"no {type} template{' has those tags' if tags else ''}; `ekglog template create` makes one")
    _print_template(json, best)


@app.command()
def show(name: NameArgument, json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Show a template and its calls."""
    _print_template(json, for_query(workspace).template.show(name))


@app.command()
def delete(name: NameArgument, json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Delete a template."""
    for_writing(workspace).template.delete(name)
    print_answer(json, {"deleted": name}, f"Deleted {name}.")


@app.command()
def stats(json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Count the templates and their uses."""
    totals = for_query(workspace).template.stats()
    by_type = ", ".join(f"{number} {name}" for name, number in totals["by_type"].items() if number)
    uses = {key: totals[key] for key in ("uses", "successes", "failures")}
    print_answer(json, totals, facts({"templates": totals["total"], "types": by_type, **uses}))


@app.command()
def inject(
    name: NameArgument,
    format: Annotated[Literal["openai", "anthropic"], typer.Option(help="The shape of the messages.")] = "openai",
    session: Annotated[str | None, typer.Option(help="The new session, whose outcome will judge this use.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Read a JSON list of messages on stdin, and print it with the template's calls as examples."""
    try:
        messages = orjson.loads(decode_text(sys.stdin.buffer.read()))
    except orjson.JSONDecodeError as error:
        raise EkglogError(f"stdin is not valid JSON ({error}); give a list of messages") from None
    print_json(for_writing(workspace).template.inject(name, messages, format=format, session=session))


def _uses(template: Template) -> str:
    judged = template.successes + template.failures
    return f"{template.uses}" + (f" ({template.successes} of {judged} went well)" if judged else "")


def _print_template(json: bool, template: Template) -> None:
    about = {key: one_line(getattr(template, key), 500) for key in ("name", "type", "description", "session")}
    heading = facts({**about, "tags": one_line(", ".join(template.tags)), "uses": _uses(template)})
    calls = ("  " + one_line(f"{call['tool']} {to_json(call.get('args', {}))}", 116) for call in template.calls)
    print_answer(json, template, heading, *calls)
