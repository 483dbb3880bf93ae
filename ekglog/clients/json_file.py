"""One client's JSON settings, and our entries in them. Nothing else in the file changes, not even its spacing."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ekglog.clients import splice
from ekglog.clients.hook_file import HookFile, PriorState
from ekglog.clients.readers.values import Record, as_object

# The line that `Launcher.command` writes, or the bare command that a person may have put there.
_OUR_COMMAND = re.compile(r"(sh -c '[^']*' |[^\s;|&]*/)?ekglog-hook [a-z-]+( --enforce| --batch)?")
_BOM = "\ufeff"


class Entry(NamedTuple):
    """One of ekglog's hooks. An event's list holds groups of hooks, or hooks that each stand for a group."""

    event: str
    group: int
    position: int
    command: str
    name: object


class JsonHookFile(HookFile):
    """`make_item` is `ClientSettings.entry`, and `header` what the client wants in a file that sets nothing."""

    def __init__(
        self, path: str, make_item: Callable[[str, int], Record], *, allows_comments: bool, header: Record | None = None
    ) -> None:
        super().__init__(path)
        self._make_item = make_item
        self._header = header or {}
        self._bom = _BOM if (self._saved or "").startswith(_BOM) else ""
        self._text = (self._saved or "").removeprefix(_BOM)
        if not self._text.strip():
            self._text = "{}\n"
        try:
            content = self._content() if allows_comments else json.loads(self._text)
        except json.JSONDecodeError as error:
            if not allows_comments and self._text.startswith(("//", "/*"), error.pos):
                raise self._left_alone(f"line {error.lineno} has a comment", "take the comments out") from None
            raise self._left_alone(f"it is not valid JSON at line {error.lineno} ({error.msg})") from None
        except (RecursionError, ValueError):
            raise self._left_alone("it cannot be read as JSON") from None
        if not isinstance(content, dict) or not isinstance(content.get("hooks", {}), dict):
            raise self._left_alone('it, or its "hooks", is not a JSON object')

    def entries(self) -> list[Entry]:
        found = []
        for event, groups in self._content().get("hooks", {}).items():
            for number, group in enumerate(groups if isinstance(groups, list) else ()):
                hooks = as_object(group).get("hooks", [group])
                for position, hook in enumerate(map(as_object, hooks if isinstance(hooks, list) else ())):
                    if _OUR_COMMAND.fullmatch(command := str(hook.get("bash") or hook.get("command"))):
                        found.append(Entry(event, number, position, command, hook.get("name")))
        return found

    def commands(self) -> list[str]:
        return [entry.command for entry in self.entries()]

    def prior_state(self) -> PriorState:
        prior, hooks = super().prior_state(), self._content().get("hooks")
        prior["hooks"] = hooks == {}
        prior["events"] = [event for event, groups in (hooks or {}).items() if groups == []]
        if self._saved is not None and self._sets_nothing():
            prior["text"] = self._saved
        return prior

    def _edited(self, commands: Mapping[str, str], prior: PriorState) -> str | None:
        for key, value in () if self._content() else self._header.items():
            self._text = splice.append(self._text, [], value, key)
        missing = dict(commands)
        for entry in reversed(self.entries()):
            if entry.command == missing.get(entry.event):
                del missing[entry.event]
            else:
                self._text = splice.delete(self._text, self._extent(entry, prior))
        for event, command in missing.items():
            # The hook ends itself sooner than this. Clients allow less time at a session's end.
            self._add(event, self._make_item(command, 3 if event == "SessionEnd" else 15))
        if self._sets_nothing() and splice.comments(self._text) == splice.comments(prior.get("text", "")):
            return prior.get("text")
        return self._bom + self._text

    def _add(self, event: str, item: Record) -> None:
        hooks = self._content().get("hooks")
        if hooks is None:
            self._text = splice.append(self._text, [], {event: [item]}, "hooks")
        elif event not in hooks:
            self._text = splice.append(self._text, ["hooks"], [item], event)
        elif isinstance(hooks[event], list):
            self._text = splice.append(self._text, ["hooks", event], item)
        else:
            raise self._left_alone(f'its "hooks.{event}" is not a list')

    def _extent(self, entry: Entry, prior: PriorState) -> splice.Path:
        """Return the path of the entry, or of the outermost list or object that was made only for it."""
        hooks = self._content()["hooks"]
        if len(hooks[entry.event][entry.group].get("hooks", ())) > 1:
            return ["hooks", entry.event, entry.group, "hooks", entry.position]
        if len(hooks[entry.event]) > 1 or entry.event in prior.get("events", ()):
            return ["hooks", entry.event, entry.group]
        return ["hooks", entry.event] if len(hooks) > 1 or prior.get("hooks") else ["hooks"]

    def _sets_nothing(self) -> bool:
        return self._content() in ({}, self._header)

    def _content(self) -> Any:
        return json.loads(splice.without_comments(self._text))
