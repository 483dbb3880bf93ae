"""Edits a file of Copilot CLI's hooks, which has a `version` and lists each event's hooks without groups."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ekglog.clients import splice
from ekglog.clients.contract import PriorState
from ekglog.clients.json_file import OUR_COMMAND, Entry, JsonHookFile
from ekglog.clients.readers.values import as_object

_NO_HOOKS = {"version": 1}


class FlatHookFile(JsonHookFile):
    """Implements `HookFile`. Each hook stands where the usual layout has a group."""

    def prior_state(self) -> PriorState:
        prior, folder = super().prior_state(), os.path.dirname(self.path)
        prior["new_folders"] = sum(not os.path.isdir(each) for each in (folder, os.path.dirname(folder)))
        if self._saved is not None and self.content == _NO_HOOKS:
            prior["text"] = self._saved
        return prior

    def put(self, commands: Mapping[str, str], prior: PriorState) -> None:
        if commands and not self.content:
            self._text = splice.append(self._text, [], 1, "version")
        super().put(commands, prior)
        if not commands and self.content == _NO_HOOKS:
            self._text = splice.delete(self._text, ["version"])

    def save(self, prior: PriorState) -> None:
        super().save(prior)
        if prior.get("new_folders") == 2 and not os.path.lexists(self.path):
            with suppress(OSError):
                os.rmdir(os.path.dirname(os.path.dirname(self.path)))

    def entries(self) -> Iterator[Entry]:
        for event, hooks in self.content.get("hooks", {}).items():
            for number, hook in enumerate(hooks if isinstance(hooks, list) else ()):
                if OUR_COMMAND.fullmatch(command := str(as_object(hook).get("bash"))):
                    yield Entry(event, number, 0, command)

    def _add(self, event: str, group: dict[str, Any]) -> None:
        super()._add(event, group["hooks"][0])

    def _shares_group(self, entry: Entry) -> bool:
        return False
