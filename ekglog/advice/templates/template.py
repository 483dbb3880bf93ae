"""Declares a template and its file, which is user data: every later version must read what this one writes."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

import msgspec
import orjson

from ekglog.core.errors import EkglogError
from ekglog.core.files import read_text, trying_to
from ekglog.parse.calls.work import SESSION_TYPES

VERSION = 1
_NAME = r"\w[\w.-]{0,79}"
_STORED = ("id", "type", "description", "tags", "session", "created_at", "calls")


@dataclass(kw_only=True)
class Template:
    """Each call has a `tool`, `args`, `result` and maybe a `batch`. The counts of uses come from the log."""

    name: str
    id: str = ""
    type: str = "mixed"
    description: str = ""
    tags: list[str] = field(default_factory=list)
    session: str = ""
    created_at: str = ""
    calls: list[dict[str, Any]]
    uses: int = 0
    successes: int = 0
    failures: int = 0

    def serialized(self) -> bytes:
        stored = {"version": VERSION, "name": self.name, **{key: getattr(self, key) for key in _STORED}}
        return orjson.dumps(stored, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def path_of(folder: str, name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise EkglogError(
            f"{name!r:.100} is no template name; use up to 80 letters, digits, dots, dashes and underscores"
        )
    return os.path.join(folder, f"{name}.json")


def check_type(type_: str) -> None:
    if type_ not in SESSION_TYPES:
        raise EkglogError(f"unknown session type {type_!r:.40}; use one of {', '.join(SESSION_TYPES)}")


def existing_path(folder: str, name: str) -> str:
    path = path_of(folder, name)
    if not os.path.isfile(path):
        raise EkglogError(f"there is no template {name!r}; `ekglog template list` names those there are")
    return path


def load(folder: str, name: str) -> Template:
    path = existing_path(folder, name)
    try:
        with trying_to("read the template"):
            stored = msgspec.json.decode(read_text(path), type=dict[str, Any])
        if stored.get("version") not in (None, VERSION, str(VERSION)):
            raise EkglogError(f"{path} has format version {stored['version']!r:.20}; upgrade ekglog to read it")
        given = {"name": name, "id": name} | {key: stored[key] for key in _STORED if stored.get(key)}
        template = msgspec.convert(given, Template)
    except msgspec.DecodeError as error:
        raise EkglogError(f"{path} is not a valid template ({error}); correct it or delete it") from None
    template.type = template.type.strip().lower()
    if template.type not in SESSION_TYPES:
        raise EkglogError(f"{path} has the unknown type {template.type!r:.40}; use one of {', '.join(SESSION_TYPES)}")
    for number, call in enumerate(template.calls, 1):
        if not isinstance(call.get("tool"), str) or not isinstance(call.get("args", {}), dict):
            raise EkglogError(f"{path} has no 'tool' name or no 'args' object in call {number}; correct or delete it")
    return template
