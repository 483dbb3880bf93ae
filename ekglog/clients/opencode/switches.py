"""Finds the environment variables that turn OpenCode's plug-ins off. Its settings files have no such switch."""

import os

from ekglog.clients.contract import HookFile
from ekglog.clients.opencode.settings import SETTINGS
from ekglog.clients.switches import Switch
from ekglog.core.system import is_same_path

_PURE, _NO_PROJECT = "OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"


def find_switch(project: str, hooks: HookFile) -> Switch | None:
    """Return the switch in force, if the client is started with the environment that this process has."""
    if os.environ.get(_PURE) in ("1", "true", "yes", "on", "y"):
        return _variable(_PURE)
    if os.environ.get(_NO_PROJECT, "").lower() in ("1", "true") and not _is_always_read(hooks.path):
        return _variable(_NO_PROJECT)
    return None


def _is_always_read(plugin: str) -> bool:
    folders = (SETTINGS.user_folder(), os.path.expanduser("~/.opencode"), os.environ.get("OPENCODE_CONFIG_DIR"))
    return any(is_same_path(folder, os.path.dirname(os.path.dirname(plugin))) for folder in folders if folder)


def _variable(name: str) -> Switch:
    return Switch("the environment", f"{name}={os.environ[name]}")
