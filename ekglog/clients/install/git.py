"""The project's repository: its private folder, and keeping a personal settings file out of it."""

import os
import re
from pathlib import Path

from ekglog.core.files import append_lines
from ekglog.core.tracked import run_git

_MARK = b"# Written by `ekglog init --scope local`.\n"


class Repository:
    def __init__(self, project: str, common: str, prefix: str) -> None:
        self._project = project
        self._prefix = prefix
        # The folder that all of the repository's worktrees share.
        self.common = common
        self._exclude_file = Path(common, "info", "exclude")

    def tracks(self, path: str) -> bool:
        return bool(_git(self._project, "ls-files", "--", os.path.relpath(path, self._project)))

    def ignores(self, path: str) -> bool:
        return bool(_git(self._project, "check-ignore", "--", os.path.relpath(path, self._project)))

    def project_in_worktrees(self) -> list[str]:
        """Return the project's folder in each checkout that git knows of, whether or not it still exists."""
        lines = _git(self._project, "worktree", "list", "--porcelain").split("\n")
        tops = (line.removeprefix("worktree ") for line in lines if line.startswith("worktree "))
        return [os.path.realpath(os.path.join(top, self._prefix)) for top in tops]

    def is_hidden(self, path: str) -> bool:
        return self._rule(path) in self._excluded()

    def hide(self, path: str) -> None:
        if not self.is_hidden(path):
            os.makedirs(self._exclude_file.parent, exist_ok=True)
            append_lines(str(self._exclude_file), self._rule(path), 0o666)

    def reveal(self, path: str) -> None:
        if self.is_hidden(path):
            self._exclude_file.write_bytes(self._excluded().replace(self._rule(path), b""))

    def _rule(self, path: str) -> bytes:
        pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", self._prefix + os.path.relpath(path, self._project))
        return _MARK + os.fsencode(f"/{pattern}\n")

    def _excluded(self) -> bytes:
        try:
            return self._exclude_file.read_bytes()
        except FileNotFoundError:
            return b""


def find_repository(project: str) -> Repository | None:
    if not (answer := _git(project, "rev-parse", "--git-common-dir", "--show-prefix")):
        return None
    common, prefix, *_ = answer.split("\n")
    return Repository(project, os.path.realpath(os.path.join(project, common)), prefix)


def _git(folder: str, *arguments: str) -> str:
    return run_git(folder, *arguments) or ""
