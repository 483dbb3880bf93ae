"""The project's repository: its private folder, and keeping a personal settings file out of it."""

import os
import re
from pathlib import Path

from ekglog.core.files import append_lines
from ekglog.core.tracked import run_git

_MARK = b"# Written by `ekglog init --scope local`.\n"


class Repository:
    """Outside a repository, `common` is empty, and nothing is tracked, ignored or hidden."""

    def __init__(self, project: str) -> None:
        self._project = project
        common, self._prefix, *_ = f"{self._git('rev-parse', '--git-common-dir', '--show-prefix')}\n".split("\n")
        # The folder that all of the repository's worktrees share.
        self.common = common and os.path.realpath(os.path.join(project, common))
        self._exclude_file = Path(self.common, "info", "exclude")

    def tracks(self, path: str) -> bool:
        return bool(self._git("ls-files", "--", os.path.relpath(path, self._project)))

    def ignores(self, path: str) -> bool:
        return bool(self._git("check-ignore", "--", os.path.relpath(path, self._project)))

    def project_in_worktrees(self) -> list[str]:
        """Return the project's folder in each checkout that git knows of, whether or not it still exists."""
        tops = re.findall(r"(?m)^worktree (.*)", self._git("worktree", "list", "--porcelain"))
        return [os.path.realpath(os.path.join(top, self._prefix)) for top in tops]

    def is_hidden(self, path: str) -> bool:
        return bool(self.common) and self._exclude_file.exists() and self._rule(path) in self._exclude_file.read_bytes()

    def hide(self, path: str, *, hidden: bool) -> bool:
        """Add or take out the rule by which git ignores the file, and return whether that changed anything."""
        if not self.common or self.is_hidden(path) == hidden:
            return False
        if hidden:
            self._exclude_file.parent.mkdir(exist_ok=True)
            append_lines(str(self._exclude_file), self._rule(path), 0o666)
        else:
            self._exclude_file.write_bytes(self._exclude_file.read_bytes().replace(self._rule(path), b""))
        return True

    def _rule(self, path: str) -> bytes:
        pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", self._prefix + os.path.relpath(path, self._project))
        return _MARK + os.fsencode(f"/{pattern}\n")

    def _git(self, *arguments: str) -> str:
        return run_git(self._project, *arguments) or ""
