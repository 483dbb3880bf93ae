"""How a settings file, which may be shared, reaches this machine's Python.

The settings hold a line of `sh` that is the same on every machine. It runs an untracked launcher, else the
`ekglog-hook` on PATH, else it drains its input; and it exits 0 with nothing on stderr. In a repository the launcher
is in git's own folder, which every worktree shares and no commit can write to.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress

from ekglog.clients import all_settings
from ekglog.clients.contract import ClientSettings, PriorState
from ekglog.clients.json_settings import JsonSettings
from ekglog.core.files import read_text, replace_file
from ekglog.core.json_text import to_json
from ekglog.core.layout import USER_FOLDER
from ekglog.core.system import is_mine
from ekglog.version import __version__

# A client may replace `$NAME` in its settings when NAME is in its environment: hence `~`, and an unlikely name.
_IN_WORKSPACE = 'ekg_sh=memory/ekg/launcher/hook.sh; until [ -O "$ekg_sh" ] || [ . -ef .. ]; do cd -P .. || break; done'
_RUN_IF_MINE = '([ -O "$ekg_sh" ] && . "$ekg_sh") || ekglog-hook "$@" || cat >/dev/null; exit 0'
# This one is committed and reviewed, so it is short. `$0` is `ekglog-hook`, and stderr is /dev/null by then.
# It needs no test of the owner, since git names no repository that the user does not trust.
_IN_GIT = 'sh "$(git rev-parse --git-common-dir)/ekglog/hook.sh" $* || $0 $* || cat >&2; :'
# -E and -P keep the project's PYTHONPATH and files from standing in for our imports.
_SCRIPT = """\
# Written by `ekglog init --agent`, and sourced by the hook command in the client's settings.
ekg_hook() {{ exec {python} -E -P -c 'from ekglog.hook import main; main()' "$@"{options}; }}
[ "$2" = --batch ] && [ -x {python} ] || ekg_hook "$@"
# Each call that ran has had a hook of its own.
ekg_input=$(cat)
case $ekg_input in {marks}) printf %s "$ekg_input" | ekg_hook "$@" ;; esac
"""
# It prints the release, from names that every release has.
_PROBE = "import ekglog.hook; from ekglog.version import __version__; print(__version__)"


class Launcher:
    """Manages the launcher script and its receipt, which lists the settings files that use it and what each was like
    before.
    """

    def __init__(self, folder: str, steps: str, options: str = "") -> None:
        self._folder = folder
        self._steps = steps
        self._options = options
        self.path = os.path.join(folder, "hook.sh")
        self._receipt_path = os.path.join(folder, "installed.json")
        # `problem` sets this to the Python that the script names, if that has an older ekglog than this one.
        self.older_python: str | None = None

    @classmethod
    def for_user(cls) -> Launcher:
        return cls(os.path.expanduser(USER_FOLDER), f"ekg_sh={USER_FOLDER}/hook.sh; {_RUN_IF_MINE}", " --user")

    @classmethod
    def for_project(cls, project: str, git_folder: str | None) -> Launcher:
        if git_folder:
            return cls(os.path.join(git_folder, "ekglog"), _IN_GIT)
        return cls(os.path.join(project, "memory", "ekg", "launcher"), f"{_IN_WORKSPACE}; {_RUN_IF_MINE}")

    def command(self, client: ClientSettings, *, enforce: bool = False) -> str:
        start = f'cd "${client.start_variable}"; ' if client.start_variable else ""
        line = f"exec 2>/dev/null; {start}{self._steps}"
        return f"sh -c '{line}' ekglog-hook {client.name}" + (" --enforce" if enforce else "")

    def problem(self) -> str | None:
        if not os.path.exists(self.path):
            return f"the launcher {self.path} is missing"
        if not is_mine(self.path):
            return f"the launcher {self.path} belongs to another user"
        try:
            words = shlex.split(read_text(self.path), comments=True)
            python = words[words.index("exec") + 1]
            probe = [python, "-E", "-P", "-c", _PROBE]
            answer = subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=30)
        except (OSError, ValueError, IndexError, subprocess.SubprocessError):
            return f"the launcher {self.path} names no Python that has ekglog installed"
        build = answer.stdout.decode(errors="replace").strip().rpartition("\n")[2]
        self.older_python = python if build and _age_order(build) < _age_order(__version__) else None
        return None

    def prior_state(self, settings: str) -> PriorState:
        return self._receipt().get(self._key(settings), PriorState())

    def enrol(self, settings: str, prior: PriorState) -> bool:
        """Note that a settings file uses the launcher, and return whether the script had to be written."""
        os.makedirs(self._folder, exist_ok=True)
        _write(self._receipt_path, to_json({**self._receipt(), self._key(settings): prior}))
        script = _SCRIPT.format(python=shlex.quote(sys.executable), options=self._options, marks=_batch_pattern())
        return _write(self.path, script)

    def release(self, settings: str, *, keep: bool) -> None:
        """Note that a settings file has stopped using the launcher.

        The last one to go deletes it, unless `keep` is set.
        """
        receipt = self._receipt()
        receipt.pop(self._key(settings), None)
        if keep or any(os.path.exists(os.path.join(self._folder, key)) for key in receipt):
            if os.path.isdir(self._folder):
                _write(self._receipt_path, to_json(receipt))
            return
        for path in (self.path, self._receipt_path):
            with suppress(FileNotFoundError):
                os.unlink(path)
        with suppress(OSError):
            os.rmdir(self._folder)

    def _key(self, settings: str) -> str:
        """Return the file's key in the receipt. It is a relative path, so that the project can be moved."""
        return os.path.relpath(os.path.realpath(settings), os.path.realpath(self._folder))

    def _receipt(self) -> dict[str, PriorState]:
        try:
            receipt = json.loads(read_text(self._receipt_path))
        except ValueError:
            return {}
        return receipt if isinstance(receipt, dict) else {}


def _batch_pattern() -> str:
    """Return the shell's pattern for a batch that is worth a hook. One launcher serves every client."""
    marks = (mark for each in all_settings().values() if isinstance(each, JsonSettings) for mark in each.batch_marks)
    return "|".join(f"*{shlex.quote(mark)}*" for mark in marks)


def _age_order(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]


def _write(path: str, text: str) -> bool:
    if changed := read_text(path) != text or not is_mine(path):
        replace_file(path, os.fsencode(text), 0o644)
    return changed
