"""Builds the typer application. Only the module of the command in use is imported."""

from importlib import import_module
from typing import Annotated

import typer

import ekglog

# Each command: its module, its function or group there, and its heading in the help.
COMMANDS = {
    "init": ("init", "init", "Everyday"),
    "import": ("importing", "import_", "Everyday"),
    "brief": ("advice", "brief", "Everyday"),
    "audit": ("audit", "audit", "Everyday"),
    "status": ("status", "status", "Everyday"),
    "lessons": ("lessons", "app", "Everyday"),
    "review": ("review", "review", "Everyday"),
    "advise": ("advice", "advise", "Ask"),
    "check": ("advice", "check", "Ask"),
    "checks": ("advice", "checks", "Ask"),
    "rank": ("advice", "rank", "Ask"),
    "explain": ("advice", "explain", "Ask"),
    "stats": ("stats", "stats", "Ask"),
    "report": ("stats", "report", "Ask"),
    "record": ("recording", "record", "Write events"),
    "reset": ("recording", "reset", "Write events"),
    "feedback": ("insights", "feedback", "Write events"),
    "run": ("run", "app", "Connect"),
    "mcp": ("mcp", "mcp", "Connect"),
    "serve": ("serve", "serve", "Connect"),
    "link": ("link", "link", "Connect"),
    "daemon": ("daemon", "app", "Keep it running"),
    "sync": ("upkeep", "sync", "Keep it running"),
    "rebuild": ("upkeep", "rebuild", "Keep it running"),
    "rotate": ("upkeep", "rotate", "Keep it running"),
    "forget": ("forget", "forget", "Keep it running"),
    "insights": ("insights", "insights", "Explore"),
    "patterns": ("insights", "patterns", "Explore"),
    "similar": ("strategies", "similar", "Explore"),
    "strategy": ("strategies", "strategy", "Explore"),
    "consolidate": ("strategies", "consolidate", "Explore"),
    "template": ("templates", "app", "Explore"),
    "demo": ("demo", "demo", "Explore"),
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ekglog {ekglog.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A memory for failure, for AI agents. New here? In your project, run `ekglog init --agent auto --import`."""


def _with_example(command: object) -> str:
    """Return an everyday command's lines in the list of commands."""
    if isinstance(command, typer.Typer) and command.registered_callback:
        command = command.registered_callback.callback
    summary, *_, example = (command.__doc__ or "").strip().splitlines()
    return f"\b\n{summary}\n  {example.strip().removeprefix('Example: ')}"


def build_app(only: str | None = None) -> typer.Typer:
    """Return the whole application, or just enough of it to run the command `only`."""
    whole = only not in COMMANDS
    app = typer.Typer(
        name="ekglog",
        callback=_root,
        no_args_is_help=True,
        add_completion=whole,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, (module, attribute, heading) in COMMANDS.items():
        if whole or name == only:
            command = getattr(import_module(f"ekglog.cli.{module}"), attribute)
            short_help = _with_example(command) if heading == "Everyday" else None
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=heading, short_help=short_help)
            else:
                app.command(name, rich_help_panel=heading, short_help=short_help)(command)
    return app
