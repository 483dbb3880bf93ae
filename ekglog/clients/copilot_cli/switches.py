"""Finds the settings that turn Copilot CLI's hooks off."""

import os

from ekglog.clients.contract import HookFile
from ekglog.clients.switches import Switch, read_json_layers, switch_in

# The client reads Claude Code's settings in a project as well as its own. The user's do not stop a project's hooks.
_FOLDERS = (".claude", ".github/copilot")
_FILES = ("settings.json", "settings.local.json")


def find_switch(project: str, hooks: HookFile) -> Switch | None:
    """Return the switch in the project's settings, or else one in the file of hooks itself."""
    paths = (os.path.join(project, folder, file) for folder in _FOLDERS for file in _FILES)
    switch = switch_in(read_json_layers(paths), "disableAllHooks", off=True)
    return switch or switch_in(read_json_layers([hooks.path]), "disableAllHooks", off=True)
