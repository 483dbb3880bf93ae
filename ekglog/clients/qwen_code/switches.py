"""Finds the settings that turn Qwen Code's hooks off."""

import os
import sys

from ekglog.clients.contract import HookFile
from ekglog.clients.qwen_code.settings import SETTINGS
from ekglog.clients.switches import Switch, read_json_layers, switch_in

_SYSTEM = "/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code"


def find_switch(project: str, hooks: HookFile) -> Switch | None:
    """Return the switch in force. The system's settings override the project's, the user's and its own defaults."""
    system = os.environ.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or os.path.join(_SYSTEM, "settings.json")
    defaults = os.environ.get("QWEN_CODE_SYSTEM_DEFAULTS_PATH") or os.path.join(
        os.path.dirname(system), "system-defaults.json"
    )
    own = (SETTINGS.settings_path(scope, project) for scope in ("user", "project"))
    layers = read_json_layers([defaults, *own, system], allows_comments=SETTINGS.allows_comments)
    return switch_in(layers, "disableAllHooks", off=True)
