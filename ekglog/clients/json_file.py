"""One client's settings file, and our entries in it. Nothing else in the file changes, not even its spacing."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ekglog.clients import splice
from ekglog.clients.contract import PriorState
from ekglog.clients.hook_file import left_alone, write
from ekglog.clients.readers.values import Record
from ekglog.core.errors import UnusableFile

# The line that `Launcher.command` writes, or the bare command that a person may have put there.
OUR_COMMAND = re.compile(r"(sh -c '[^']*' |[^\s;|&]*/)?ekglog-hook [a-z-]+( --enforce| --batch)?")
_BOM = "\ufeff"


class Entry(NamedTuple):
    event: str
    group: int
    position: int
    command: str
    name: object = None


class JsonHookFile:
    """Implements `HookFile`. `make_entry` gives the object for an event and a command."""

    def __init__(self, path: str, make_entry: Callable[[str, str], Record], *, allows_comments: bool = False) -> None:
        self.path = path
        self._make_entry = make_entry
        self._allows_comments = allows_comments
        self._saved = self._read()
        self._bom = _BOM if (self._saved or "").startswith(_BOM) else ""
        self._text = (self._saved or "").removeprefix(_BOM)
        if not self._text.strip():
            self._text = "{}\n"
        self._check()

    def _read(self) -> str | None:
        try:
            with open(self.path, "rb") as file:
                return file.read().decode()
        except FileNotFoundError:
            return None
        except UnicodeDecodeError:
            raise left_alone(self.path, "it is not UTF-8", "save it as UTF-8") from None
        except OSError as error:
            raise UnusableFile("read the client's settings", error) from None

    def _check(self) -> None:
        try:
            content = self.content
        except json.JSONDecodeError as error:
            if not self._allows_comments and self._text.startswith(("//", "/*"), error.pos):
                raise left_alone(self.path, f"line {error.lineno} has a comment", "take the comments out") from None
            cause = f"it is not valid JSON at line {error.lineno} ({error.msg})"
            raise left_alone(self.path, cause, "correct it") from None
        except (RecursionError, ValueError):
            raise left_alone(self.path, "it cannot be read as JSON", "correct it") from None
        if not isinstance(content, dict) or not isinstance(content.get("hooks", {}), dict):
            raise left_alone(self.path, 'it, or its "hooks", is not a JSON object', "correct it")

    @property
    def content(self) -> Any:
        return json.loads(splice.without_comments(self._text) if self._allows_comments else self._text)

    def entries(self) -> Iterator[Entry]:
        for event, groups in self.content.get("hooks", {}).items():
            for number, group in enumerate(groups if isinstance(groups, list) else ()):
                hooks = group.get("hooks") if isinstance(group, dict) else None
                for position, hook in enumerate(hooks if isinstance(hooks, list) else ()):
                    if isinstance(hook, dict) and OUR_COMMAND.fullmatch(command := str(hook.get("command"))):
                        yield Entry(event, number, position, command, hook.get("name"))

    def commands(self) -> list[str]:
        return [entry.command for entry in self.entries()]

    def prior_state(self) -> PriorState:
        folder, hooks = os.path.dirname(self.path), self.content.get("hooks")
        prior = PriorState(
            folder=os.path.isdir(folder),
            hooks=hooks == {},
            events=[event for event, groups in (hooks or {}).items() if groups == []],
        )
        if self._saved is not None and not self.content:
            prior["text"] = self._saved
        return prior

    def put(self, commands: Mapping[str, str], prior: PriorState) -> None:
        """Make our entries exactly `commands`. An entry whose command is right stays as it is."""
        present = set()
        for entry in reversed(list(self.entries())):
            if entry.event not in present and entry.command == commands.get(entry.event):
                present.add(entry.event)
            else:
                self._delete(entry, prior)
        for event, command in commands.items():
            if event not in present:
                self._add(event, {"hooks": [self._make_entry(event, command)]})

    def _add(self, event: str, group: dict[str, Any]) -> None:
        hooks = self.content.get("hooks")
        if hooks is None:
            self._text = splice.append(self._text, [], {event: [group]}, "hooks")
        elif event not in hooks:
            self._text = splice.append(self._text, ["hooks"], [group], event)
        elif isinstance(hooks[event], list):
            self._text = splice.append(self._text, ["hooks", event], group)
        else:
            raise left_alone(self.path, f'its "hooks.{event}" is not a list', "correct it")

    def _delete(self, entry: Entry, prior: PriorState) -> None:
        """Delete the entry, and any list or object that holds nothing else."""
        hooks = self.content["hooks"]
        path: splice.Path
        if self._shares_group(entry):
            path = ["hooks", entry.event, entry.group, "hooks", entry.position]
        elif len(hooks[entry.event]) > 1 or entry.event in prior.get("events", ()):
            path = ["hooks", entry.event, entry.group]
        elif len(hooks) > 1 or prior.get("hooks"):
            path = ["hooks", entry.event]
        else:
            path = ["hooks"]
        self._text = splice.delete(self._text, path)

    def _shares_group(self, entry: Entry) -> bool:
        return len(self.content["hooks"][entry.event][entry.group]["hooks"]) > 1

    def is_changed(self) -> bool:
        return self._bom + self._text != self._saved

    def save(self, prior: PriorState) -> None:
        is_as_before = not self.content and splice.comments(self._text) == splice.comments(prior.get("text", ""))
        text = prior.get("text") if is_as_before else self._bom + self._text
        if text is None:
            os.unlink(os.path.realpath(self.path))
            if not prior.get("folder"):
                with suppress(OSError):
                    os.rmdir(os.path.dirname(self.path))
        elif text != self._saved:
            write(self.path, text)
