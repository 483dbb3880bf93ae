"""Declares a template and its file, which is user data: every later version must read what this one writes."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

import orjson

from ekglog.core.errors import EkglogError
from ekglog.core.files import read_text, trying_to
from ekglog.parse.calls.work import SESSION_TYPES

VERSION = 1
_NAME = r"\w[\w.-]{0,79}"
_STORED = {"id": str, "type": str, "description": str, "tags": list, "session": str, "created_at": str, "calls": list}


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
            stored = orjson.loads(read_text(path))
    except orjson.JSONDecodeError as error:
        raise EkglogError(f"{path} is not valid JSON ({error}); correct it or delete it") from None
    if fault := _fault_in(stored):
        raise EkglogError(f"{path} {fault}")
    given: dict[str, Any] = {"id": name} | {key: stored[key] for key in _STORED if stored.get(key)}
    template = Template(name=name, **given)
    template.type = template.type.strip().lower()
    return template


def _fault_in(stored: Any) -> str | None:
    if not isinstance(stored, dict) or not stored.get("calls"):
        return "holds no calls; correct it or delete it"
    if stored.get("version") not in (None, VERSION, str(VERSION)):
        return f"has format version {stored['version']!r:.20}; upgrade ekglog to read it"
    for key, wanted in _STORED.items():
        if stored.get(key) and not isinstance(stored[key], wanted):
            return f"has a {key!r} of the wrong type; correct it or delete it"
    if stored.get("type") and stored["type"].strip().lower() not in SESSION_TYPES:
        return f"has the unknown type {stored['type']!r:.40}; use one of {', '.join(SESSION_TYPES)}"
    if not all(isinstance(tag, str) for tag in stored.get("tags") or ()):
        return "has a tag that is not text; correct it or delete it"
    for number, call in enumerate(stored["calls"], 1):
        fields = call if isinstance(call, dict) else {}
        if not isinstance(fields.get("tool"), str) or not isinstance(fields.get("args", {}), dict):
            return f"has no 'tool' name or no 'args' object in call {number}; correct it or delete it"
    return None
