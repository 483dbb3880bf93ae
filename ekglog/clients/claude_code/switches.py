"""Finds the settings that turn Claude Code's hooks off."""

import os
import sys
from pathlib import Path

from ekglog.clients.claude_code.settings import SETTINGS
from ekglog.clients.contract import HookFile
from ekglog.clients.switches import Switch, read_json_layers, switch_in

_MANAGED = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


def find_switch(project: str, hooks: HookFile) -> Switch | None:
    """Return the switch in force. An administrator's files override the local, the project's and the user's."""
    folder = Path(os.environ.get("CLAUDE_CODE_MANAGED_SETTINGS_PATH") or _MANAGED)
    files = [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/[!.]*.json"))]
    managed = read_json_layers(map(str, files))
    own = read_json_layers(SETTINGS.settings_path(scope, project) for scope in ("user", "project", "local"))
    only_managed = switch_in(managed, "allowManagedHooksOnly", off=True)
    return only_managed or switch_in(own | managed, "disableAllHooks", off=True)
