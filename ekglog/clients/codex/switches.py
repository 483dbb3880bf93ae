"""Finds the settings that turn Codex's hooks off."""

import os
import re
import tomllib

from ekglog.clients.codex.settings import SETTINGS
from ekglog.clients.contract import HookFile
from ekglog.clients.readers.values import Record, as_object, as_objects
from ekglog.clients.switches import Layers, Switch, read_json_layers, switch_in, value_at
from ekglog.core.files import read_text
from ekglog.core.system import is_same_path

_SYSTEM = "/etc/codex"


def find_switch(project: str, hooks: HookFile) -> Switch | None:
    """Return the switch in force. An administrator's requirements override the project's and the user's settings."""
    user = os.path.join(SETTINGS.user_folder(), "config.toml")
    required = _read_layers(f"{_SYSTEM}/requirements.toml")
    own = os.path.join(project, SETTINGS.folder, "config.toml")
    layers = _read_layers(f"{_SYSTEM}/config.toml", user, own, f"{_SYSTEM}/managed_config.toml") | required
    return (
        switch_in(required, "allow_managed_hooks_only", off=True)
        or switch_in(layers, "features.hooks", "features.codex_hooks", off=False)
        or _disabled_one_by_one(user, layers[user], hooks)
    )


def _disabled_one_by_one(path: str, content: Record, hooks: HookFile) -> Switch | None:
    """Look for what `/hooks` writes into the user's settings, under the key `FILE:event_name:GROUP:POSITION`."""
    disabled = set()
    for key, state in as_object(value_at(content, "hooks.state")).items():
        file, *place = key.rsplit(":", 3)
        if as_object(state).get("enabled") is False and file.isprintable() and is_same_path(file, hooks.path):
            disabled.add(":".join(place))
    listed, commands = read_json_layers([hooks.path])[hooks.path], hooks.commands()
    places = {
        event: f"{re.sub(r'(?<=.)(?=[A-Z])', '_', event).lower()}:{number}:{position}"
        for event in (*SETTINGS.events, SETTINGS.before_tool)
        for number, group in enumerate(as_objects(value_at(listed, f"hooks.{event}")))
        for position, hook in enumerate(as_objects(group.get("hooks")))
        if hook.get("command") in commands
    }
    off = tuple(event for event, place in places.items() if place in disabled)
    return Switch(path, "enabled = false under hooks.state", off if len(off) < len(places) else ()) if off else None


def _read_layers(*paths: str) -> Layers:
    layers: Layers = {}
    for path in paths:
        try:
            layers[path] = tomllib.loads(read_text(path))
        except (OSError, ValueError, RecursionError):
            layers[path] = {}
    return layers
