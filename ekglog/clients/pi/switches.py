"""Finds the entry of `extensions` that keeps pi from loading ekglog's, such as the one that `pi config` writes."""

import json
from fnmatch import fnmatchcase
from pathlib import Path

from ekglog.clients.contract import HookFile
from ekglog.clients.switches import Switch, read_json_layers


def find_switch(project: str, hooks: HookFile) -> Switch | None:
    """Return the switch in force. Only the settings of the extension's own scope count.

    `-PATH` overrides `+PATH`, which overrides `!PATTERN`.
    """
    extension = Path(hooks.path)
    settings = str(extension.parent.with_name("settings.json"))
    listed = read_json_layers([settings])[settings].get("extensions")
    entries = [entry for entry in listed if isinstance(entry, str)] if isinstance(listed, list) else []
    paths = (f"{extension.parent.name}/{extension.name}", hooks.path)
    exact = [entry for entry in entries if entry[1:].removeprefix("./") in paths]
    off = [entry for entry in exact if entry.startswith("-")]
    if not any(entry.startswith("+") for entry in exact):
        patterns = (entry for entry in entries if entry.startswith("!"))
        off += [entry for entry in patterns if any(_matches(path, entry[1:]) for path in (extension.name, *paths))]
    return Switch(settings, f"{json.dumps(off[0])} under extensions") if off else None


def _matches(path: str, pattern: str) -> bool:
    """Match as the client does, though without braces. A wildcard passes over hidden names, and only `**` nests."""
    names = path.split("/")
    # Each of these is a number of leading names that the pattern so far can match.
    reached = {0}
    for part in pattern.split("/"):
        for at, name in enumerate(names):
            if part == "**" and at in reached and not name.startswith("."):
                reached.add(at + 1)
        if part != "**":
            reached = {at + 1 for at, name in enumerate(names) if at in reached and _matches_name(name, part)}
    return len(names) in reached


def _matches_name(name: str, part: str) -> bool:
    return fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))
