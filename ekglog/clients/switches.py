"""Reads a client's stacked settings files, to find the setting that keeps an installed hook from running."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from ekglog.clients.readers.values import Record, as_object
from ekglog.clients.splice import without_comments
from ekglog.core.files import read_text

# The content of settings files by their paths. A later file overrides an earlier one.
Layers = dict[str, Record]


class Switch(NamedTuple):
    """A setting that turns ekglog's hooks off."""

    file: str
    # The setting as the user would find it in that file.
    setting: str
    # The events whose hooks are off, or none if all are.
    events: tuple[str, ...] = ()


def read_layers(paths: Iterable[str], parse: Callable[[str], object] = json.loads) -> Layers:
    """Read the files. One that is missing or cannot be parsed sets nothing."""
    layers: Layers = {path: {} for path in paths}
    for path in layers:
        with suppress(OSError, ValueError, RecursionError):
            layers[path] = as_object(parse(read_text(path)))
    return layers


def gemini_layers(own: Iterable[str], prefix: str, system_folder: str) -> Layers:
    """Read the settings as Gemini CLI and its forks stack them. Variables with `prefix` move the system's files."""
    system = os.environ.get(f"{prefix}_SYSTEM_SETTINGS_PATH") or os.path.join(system_folder, "settings.json")
    usual_defaults = os.path.join(os.path.dirname(system), "system-defaults.json")
    defaults = os.environ.get(f"{prefix}_SYSTEM_DEFAULTS_PATH") or usual_defaults
    return read_layers([defaults, *own, system], lambda text: json.loads(without_comments(text)))


def value_at(content: Record, name: str) -> Any:
    """Return the value under a dotted name, or None."""
    value: Any = content
    for key in name.split("."):
        value = as_object(value).get(key)
    return value


def switch_in(layers: Layers, *names: str, off: bool) -> Switch | None:
    """Return the switch if the last file that sets one of these names sets it to `off`."""
    for path, content in reversed(layers.items()):
        for name in names:
            if isinstance(value := value_at(content, name), bool):
                return Switch(path, f"{name} = {json.dumps(value)}") if value == off else None
    return None
