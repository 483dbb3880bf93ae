"""Writes the pages that are made from the code. `make docs` runs it, and a test checks that they are current."""

import json
from collections.abc import Iterator
from pathlib import Path

import typer

from ekglog.cli.app import COMMANDS, build_app
from ekglog.core.events import ATTEMPT_KINDS, FIELD_TYPES, OWN_KINDS, STATUSES
from ekglog.core.settings import SETTINGS, Settings

_SHARED = ("--workspace", "--json", "--help")
_JSON_TYPES = {str: "string", int: "integer", float: "number", dict: "object"}


def commands(group=None, path="ekglog") -> Iterator[tuple[str, object]]:
    """Each command that does something, with its full name."""
    for name, command in (group or typer.main.get_command(build_app())).commands.items():
        is_group = bool(getattr(command, "commands", None))
        if not is_group or command.invoke_without_command:
            yield f"{path} {name}", command
        if is_group:
            yield from commands(command, f"{path} {name}")


def reference() -> str:
    lines = [
        "# Commands and settings",
        "",
        "<!-- Made from the code by `make docs`. -->",
        "",
        "Every command takes `--workspace FOLDER` (`-w`) and `--help`, which adds an example. Those marked `[--json]`",
        "can print one JSON object instead. Exit codes are 0, 1 with a one-line message, and 2 for wrong usage; 3 is",
        "noted where it is used.",
    ]
    described: dict[tuple[str, str], str] = {}
    for name, command in sorted(commands(), key=lambda each: list(COMMANDS).index(each[0].split()[1])):
        lines += ["", *_describe(name, command, described)]
    lines += ["", "## Settings", "", "These are the keys of the optional `ekglog.toml`, with their defaults."]
    lines += [
        "A key that is unknown or unreadable is skipped, and `status` names it. Until it is corrected,",
        "`keep_days` is off, and so are `record_prompts` and `record_excerpts`, unless valid TOML turns them on.",
        "",
    ]
    lines += [f"- `{key}={json.dumps(value)}`: {SETTINGS[key].meaning}" for key, value in Settings()._asdict().items()]
    return "\n".join(lines) + "\n"


def _describe(name: str, command, described: dict[tuple[str, str], str]) -> Iterator[str]:
    """Yield a command's section. `described` has the command under which each option was first explained."""
    shown = [parameter for parameter in command.params if not getattr(parameter, "hidden", False)]
    arguments = [parameter for parameter in shown if parameter.param_type_name == "argument"]
    takes_json = any("--json" in parameter.opts for parameter in shown)
    short_name = name.removeprefix("ekglog ")
    yield f"## {' '.join((short_name, *map(_label, arguments), *['[--json]'] * takes_json))}"
    for paragraph in (command.help or "").split("\n\n"):
        if not (text := " ".join(paragraph.split())).startswith("Example: "):
            yield from ("", text)
    items, repeated = [], {}
    for parameter in shown:
        if parameter.opts[0] in _SHARED or not parameter.help:
            continue
        label = f"`{_label(parameter)}`"
        if short_name == "record" and parameter.name in FIELD_TYPES:
            repeated.setdefault("the [event's fields](events.md#fields)", []).append(label)
        elif (first := described.setdefault((label, parameter.help), short_name)) != short_name and "--" in label:
            repeated.setdefault(f"for `{first}`", []).append(label)
        else:
            default = f" Default: {parameter.default}." if parameter.default not in (None, False, "") else ""
            items.append(f"- {label}: {parameter.help}{default}")
    items += [f"- {', '.join(labels)}: as {where}." for where, labels in repeated.items()]
    if items:
        yield from ("", *items)


def _label(parameter) -> str:
    if parameter.param_type_name == "option":
        return ", ".join(parameter.opts)
    name = (parameter.metavar or parameter.name.upper()).strip("[]") + "…" * (parameter.nargs == -1)
    return name if parameter.required else f"[{name}]"


def schema() -> str:
    properties = {name: {"type": _JSON_TYPES[kind]} for name, kind in FIELD_TYPES.items()}
    properties["time"]["format"] = "date-time"
    properties["status"]["enum"] = list(STATUSES)
    properties["kind"]["enum"] = [*ATTEMPT_KINDS, *OWN_KINDS]
    described = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ekglog event",
        "description": "The clean form of one line of the log. The reader accepts looser ones too.",
        "type": "object",
        "properties": properties,
        "anyOf": [{"required": ["status"]}, {"required": ["kind"], "properties": {"kind": {"enum": list(OWN_KINDS)}}}],
    }
    return json.dumps(described, indent=2) + "\n"


PAGES = {"reference.md": reference, "event.schema.json": schema}

if __name__ == "__main__":
    for page, make in PAGES.items():
        Path(__file__).with_name(page).write_text(make())
