"""The script that makes a client run the hook, for clients whose hooks are JavaScript.

The whole file is ekglog's, and its first line says so. A file without that line is never changed or deleted.
"""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ekglog.clients.hook_file import HookFile, PriorState
from ekglog.clients.readers.values import Record

_MARK = "// Written by `ekglog init`, which replaces or removes this whole file."
_COMMAND = re.compile(r"sh -c .*' ekglog-hook [a-z-]+(?: --enforce)?")
_RUNNER = Path(__file__).with_name("script_runner.js")


class ScriptHookFile(HookFile):
    """`handlers` is the client's part of the script, which calls `hook` of the shared part."""

    def __init__(self, path: str, handlers: Path) -> None:
        super().__init__(path)
        self._handlers = handlers
        # A checkout or an editor may have given the file a BOM and other line ends.
        self._text = (self._saved or "").removeprefix("\ufeff").replace("\r\n", "\n")

    def commands(self) -> list[str]:
        # A formatter may have quoted the commands in another way, so the list is not read as JSON.
        return _COMMAND.findall(self._text) if self._text.startswith(_MARK) else []

    def _edited(self, commands: Mapping[str, str], prior: PriorState) -> str | None:
        if os.path.lexists(self.path) and not self._text.startswith(_MARK):
            raise self._left_alone("ekglog did not write it", "rename it")
        if not commands:
            return None
        hooks = [
            json.dumps({"events": [event for event in commands if commands[event] == command], "command": command})
            for command in dict.fromkeys(commands.values())
        ]
        listed = "// prettier-ignore\nconst HOOKS = [\n  " + ",\n  ".join(hooks) + "\n];\n"
        script = "\n".join((_MARK, listed, _RUNNER.read_text("utf-8"), self._handlers.read_text("utf-8")))
        return self._saved if script == self._text else script


def context(payload: Record, text: str) -> Record:
    return {"context": text}


def denial(reason: str) -> Record:
    return {"block": True, "reason": reason}


def without_remarks(result: str) -> str:
    """Return a tool's result, stripped, without what the script added to its end."""
    result = result.strip()
    while result.endswith("\n</ekglog>") and (start := f"\n{result}".rfind("\n<ekglog>\n")) >= 0:
        result = result[:start].rstrip()
    return result
