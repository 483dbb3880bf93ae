"""The script that makes a client run the hook, for clients whose hooks are JavaScript.

The whole file is ekglog's, and its first line says so. A file without that line is never changed or deleted.
"""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from ekglog.clients.contract import PriorState
from ekglog.clients.hook_file import left_alone, write
from ekglog.clients.readers.values import Record
from ekglog.core.errors import UnusableFile

MARK = "// Written by `ekglog init`, which replaces or removes this whole file."
_RUNNER = Path(__file__).with_name("script_runner.js")
_HOOKS = re.compile(r"(?ms)^const HOOKS = (.*?^\]);$")


class ScriptHookFile:
    """Implements `HookFile`. `handlers` is the client's part of the script, which calls `hook` of the shared part."""

    def __init__(self, path: str, handlers: Path) -> None:
        self.path = path
        self._handlers = handlers
        self._saved = self._read()
        self._is_foreign = os.path.lexists(path) and not self._saved.startswith(MARK)
        self._text = self._saved

    def _read(self) -> str:
        """Return the text without the line ends or the BOM that a checkout or an editor may have given it."""
        try:
            return Path(self.path).read_text("utf-8-sig", "replace") if os.path.isfile(self.path) else ""
        except OSError as error:
            raise UnusableFile("read the client's script", error) from None

    def commands(self) -> list[str]:
        if self._is_foreign or not self._text:
            return []
        listed = _HOOKS.search(self._text)
        with suppress(ValueError, LookupError, TypeError):
            return [str(hook["command"]) for hook in json.loads(listed[1] if listed else "")]
        # A formatter has rewritten the list. The file is still ours to replace or remove.
        return re.findall(r"ekglog-hook [a-z-]+(?: --enforce)?", self._text)

    def prior_state(self) -> PriorState:
        missing = takewhile(lambda folder: not folder.exists(), Path(self.path).parents)
        return PriorState(new_folders=len(list(missing)))

    def put(self, commands: Mapping[str, str], prior: PriorState) -> None:
        if not self._is_foreign:
            self._text = self._script(commands) if commands else ""
        elif commands:
            raise left_alone(self.path, "ekglog did not write it", "rename it")

    def _script(self, commands: Mapping[str, str]) -> str:
        hooks = [
            json.dumps({"events": [event for event in commands if commands[event] == command], "command": command})
            for command in dict.fromkeys(commands.values())
        ]
        listed = "// prettier-ignore\nconst HOOKS = [\n  " + ",\n  ".join(hooks) + "\n];\n"
        return "\n".join((MARK, listed, _RUNNER.read_text("utf-8"), self._handlers.read_text("utf-8")))

    def is_changed(self) -> bool:
        return self._text != self._saved

    def save(self, prior: PriorState) -> None:
        if not self.is_changed():
            return
        if not self._text:
            for path in {os.path.realpath(self.path), self.path}:
                Path(path).unlink(missing_ok=True)
            with suppress(OSError):
                for folder in Path(self.path).parents[: prior.get("new_folders", 1)]:
                    folder.rmdir()
        else:
            write(self.path, self._text)


def context(stage: str | None, text: str) -> Record | None:
    """Return the output from which the script adds context, at the stages at which it can."""
    return {"context": text} if stage in ("start", "prompt", "after") else None


def denial(reason: str) -> Record:
    return {"block": True, "reason": reason}


def without_remarks(result: str) -> str:
    """Return a tool's result, stripped, without what the script added to its end."""
    result = result.strip()
    while result.endswith("\n</ekglog>") and (start := f"\n{result}".rfind("\n<ekglog>\n")) >= 0:
        result = result[:start].rstrip()
    return result
