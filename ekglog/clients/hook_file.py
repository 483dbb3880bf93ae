"""The file that makes a client run the hook: JSON settings, or a script that starts the command."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from ekglog.core.errors import EkglogError
from ekglog.core.files import remove, remove_if_empty, rewrite, trying_to


class PriorState(TypedDict, total=False):
    """What was there, but empty, before the hooks went in. Removal leaves these in place."""

    # How many of the folders above the file had to be made. Release 0.2 may say only whether its own folder existed.
    new_folders: int
    folder: bool
    # The file's text, if it held no setting.
    text: str
    # Whether the file had an empty `hooks` object, and the events that had an empty list of hooks.
    hooks: bool
    events: list[str]


class HookFile(ABC):
    """Only `save` writes. The other methods raise `EkglogError` if the file must be left alone."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            with trying_to("read the client's settings"):
                self._saved = Path(path).read_bytes().decode() if os.path.exists(path) else None
        except UnicodeDecodeError:
            raise self._left_alone("it is not UTF-8", "save it as UTF-8") from None
        # What the file is to hold, or None if there is to be no file.
        self._wanted = self._saved

    @abstractmethod
    def commands(self) -> list[str]:
        """Return the ekglog commands that the file holds."""

    @abstractmethod
    def _edited(self, commands: Mapping[str, str], prior: PriorState) -> str | None:
        """Return the file's text with these hooks in place of ekglog's, or None if nothing is left of it."""

    def is_enforcing(self) -> bool:
        return any(command.endswith("--enforce") for command in self.commands())

    def prior_state(self) -> PriorState:
        """Return what removal has to restore. This is asked before the first hooks go in."""
        return PriorState(new_folders=sum(not os.path.isdir(folder) for folder in Path(self.path).parents))

    def put(self, commands: Mapping[str, str], prior: PriorState) -> None:
        """Make ekglog's hooks exactly `commands`, a shell command for each event. An empty mapping removes them."""
        self._wanted = self._edited(commands, prior)
        if self.is_changed() and self._saved is not None and not os.access(self.path, os.W_OK):
            raise self._left_alone("it is read-only", "make it writable, or choose another --scope,")

    def is_changed(self) -> bool:
        return self._wanted != self._saved

    def save(self, prior: PriorState) -> None:
        """Write the file, or delete it, with the folders that were made for it, if it held only ekglog's hooks."""
        if self.is_changed() and self._wanted is None:
            delete(self.path, prior.get("new_folders", 0 if prior.get("folder") else 1))
        elif self.is_changed():
            write(self.path, self._wanted or "")

    def _left_alone(self, cause: str, remedy: str = "correct it") -> EkglogError:
        return EkglogError(f"{self.path} was left alone, because {cause}; {remedy} and run this again")


def write(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
    rewrite(path, text.encode())


def delete(path: str, folders: int) -> None:
    """Delete a file that `write` made, and up to this many of the folders above it, if they are left empty."""
    remove(os.path.realpath(path), path)
    remove_if_empty(*map(str, Path(path).parents[:folders]))
