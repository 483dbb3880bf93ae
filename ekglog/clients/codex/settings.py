"""Where Codex keeps its hooks and its history, and which settings turn ekglog off."""

import os
import re
import tomllib
from functools import partial
from pathlib import Path

from ekglog.clients.codex import CLIENT
from ekglog.clients.hook_file import HookFile
from ekglog.clients.json_file import Entry
from ekglog.clients.readers.values import Record, as_object
from ekglog.clients.settings import ClientSettings, switch_for
from ekglog.clients.start_folders import may_be_of
from ekglog.clients.switches import Switch, read_layers, switch_in, value_at
from ekglog.core.system import is_same_path

_REVIEW = "approve the ekglog hooks in /hooks. Until then Codex skips them, and `codex exec` does not say so."
_SUFFIXES = (".jsonl", ".zst")
_SYSTEM = "/etc/codex"


class CodexSettings(ClientSettings):
    name = CLIENT
    resume_words = ("codex", "resume")
    folder = ".codex"
    file = "hooks.json"
    home_variable = "CODEX_HOME"
    events = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUse", "Stop", "SubagentStop", "SessionEnd")
    before_tool = "PreToolUse"
    trust = f"Start Codex here, trust the project, then {_REVIEW}"
    user_trust = f"Start Codex and {_REVIEW}"

    def past_sessions(self, project: str) -> list[Path]:
        """Pick the project's files out of all projects' sessions, which Codex files together by date."""
        folders = (Path(self.user_folder(), name) for name in ("sessions", "archived_sessions"))
        rollouts = (path for folder in folders for path in folder.rglob("rollout-*.jsonl*"))
        return [path for path in rollouts if path.suffix in _SUFFIXES and may_be_of(project, path, "payload.cwd")]

    def find_switch(self, project: str, hooks: HookFile) -> Switch | None:
        """Return the switch in force. An administrator's requirements override all other settings."""
        user = os.path.join(self.user_folder(), "config.toml")
        required = read_layers([f"{_SYSTEM}/requirements.toml"], tomllib.loads)
        own = os.path.join(project, self.folder, "config.toml")
        files = f"{_SYSTEM}/config.toml", user, own, f"{_SYSTEM}/managed_config.toml"
        layers = read_layers(files, tomllib.loads) | required
        is_off = partial(_is_disabled, layers[user], hooks.path)
        return (
            switch_in(required, "allow_managed_hooks_only", off=True)
            or switch_in(layers, "features.hooks", "features.codex_hooks", off=False)
            or switch_for(hooks, user, "enabled = false under hooks.state", is_off)
        )


def _is_disabled(content: Record, hook_file: str, entry: Entry) -> bool:
    """Look for what `/hooks` writes into the user's settings, under the key `FILE:event_name:GROUP:POSITION`."""
    place = f":{re.sub(r'(?<=.)(?=[A-Z])', '_', entry.event).lower()}:{entry.group}:{entry.position}"
    states = as_object(value_at(content, "hooks.state"))
    off = (key for key, state in states.items() if as_object(state).get("enabled") is False and key.isprintable())
    return any(key.endswith(place) and is_same_path(key.removesuffix(place), hook_file) for key in off)


SETTINGS = CodexSettings()
