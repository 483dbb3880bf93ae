"""Finds the settings that turn Gemini CLI's hooks off."""

import os
import sys

from ekglog.clients.contract import HookFile
from ekglog.clients.gemini_cli.settings import SETTINGS
from ekglog.clients.readers.values import as_objects
from ekglog.clients.switches import Switch, read_json_layers, switch_in, value_at

_SYSTEM = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"


def find_switch(project: str, hooks: HookFile) -> Switch | None:
    """Return the switch in force. The last file decides `enabled`, while the lists of disabled hooks add up."""
    system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or os.path.join(_SYSTEM, "settings.json")
    defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or os.path.join(
        os.path.dirname(system), "system-defaults.json"
    )
    own = (SETTINGS.settings_path(scope, project) for scope in ("user", "project"))
    layers = read_json_layers([defaults, *own, system], allows_comments=SETTINGS.allows_comments)
    if switch := switch_in(layers, "hooksConfig.enabled", off=False):
        return switch
    commands = hooks.commands()
    # The client knows a hook by its name, and by its command only if it has none.
    names = {
        event: hook.get("name") or hook["command"]
        for event in (*SETTINGS.events, SETTINGS.before_tool)
        for group in as_objects(value_at(layers.get(hooks.path, {}), f"hooks.{event}"))
        for hook in as_objects(group.get("hooks"))
        if hook.get("command") in commands
    }
    for path, content in layers.items():
        disabled = value_at(content, "hooksConfig.disabled")
        if isinstance(disabled, list) and (off := tuple(event for event, name in names.items() if name in disabled)):
            return Switch(path, "hooksConfig.disabled", off if len(off) < len(names) else ())
    return None
