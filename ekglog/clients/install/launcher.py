"""How a settings file, which may be shared, reaches this machine's Python.

The settings hold a line of `sh` that is the same on every machine. It runs an untracked launcher, else the
`ekglog-hook` on PATH, else it drains its input; and it exits 0 with nothing on stderr. In a repository the launcher
is in git's own folder, which every worktree shares and no commit can write to.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from contextlib import suppress
from functools import cached_property

from ekglog.clients import all_settings
from ekglog.clients.hook_file import PriorState
from ekglog.clients.settings import ClientSettings
from ekglog.core.documents import read_record, write_record
from ekglog.core.files import (
    read_text,
    remove,
    remove_if_empty,
    replace_file,
)
from ekglog.core.layout import USER_FOLDER
from ekglog.core.system import is_mine, output_of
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
_Receipt = dict[str, PriorState]


class Launcher:
    """Manages the script and its receipt, which lists the settings files that use it and what each was like before."""

    def __init__(self, folder: str, steps: str, options: str = "") -> None:
        self._folder = folder
        self._steps = steps
        self._options = options
        self.path = os.path.join(folder, "hook.sh")
        self._receipt = os.path.join(folder, "installed.json")

    @classmethod
    def for_user(cls) -> Launcher:
        return cls(os.path.expanduser(USER_FOLDER), f"ekg_sh={USER_FOLDER}/hook.sh; {_RUN_IF_MINE}", " --user")

    @classmethod
    def for_project(cls, project: str, git_folder: str) -> Launcher:
        if git_folder:
            return cls(os.path.join(git_folder, "ekglog"), _IN_GIT)
        return cls(os.path.join(project, "memory", "ekg", "launcher"), f"{_IN_WORKSPACE}; {_RUN_IF_MINE}")

    def command(self, client: ClientSettings) -> str:
        start = f'cd "${client.start_variable}"; ' if client.start_variable else ""
        return f"sh -c 'exec 2>/dev/null; {start}{self._steps}' ekglog-hook {client.name}"

    @cached_property
    def problem(self) -> str | None:
        """What is wrong with the launcher, in words that follow "The hooks"."""
        unusable = f"run only if the client's PATH has ekglog: the launcher {self.path}"
        if not os.path.exists(self.path):
            return f"{unusable} is missing"
        if not is_mine(self.path):
            return f"{unusable} belongs to another user"
        python = answer = None
        with suppress(OSError, ValueError, IndexError):
            words = shlex.split(read_text(self.path), comments=True)
            python = words[words.index("exec") + 1]
            answer = output_of([python, "-E", "-P", "-c", _PROBE], timeout=30)
        if answer is None:
            return f"{unusable} names no Python that has ekglog installed"
        release = answer.strip().rpartition("\n")[2]
        is_older = release and _age_order(release) < _age_order(__version__)
        return f"run an older ekglog, that of {python}" if is_older else None

    def prior_state(self, settings: str) -> PriorState:
        return read_record(self._receipt, _Receipt).get(self._key(settings), {})

    def enrol(self, settings: str, prior: PriorState) -> bool:
        """Note that a settings file uses the launcher, and return whether the script had to be written."""
        write_record(self._receipt, read_record(self._receipt, _Receipt) | {self._key(settings): prior})
        # One launcher serves every client.
        marks = "|".join(f"*{shlex.quote(mark)}*" for each in all_settings().values() for mark in each.batch_marks)
        script = _SCRIPT.format(python=shlex.quote(sys.executable), options=self._options, marks=marks)
        if changed := read_text(self.path) != script or not is_mine(self.path):
            replace_file(self.path, os.fsencode(script), 0o644)
        return changed

    def release(self, settings: str, *, keep: bool) -> None:
        """Note that a settings file has stopped using the launcher. The last to go deletes it, unless `keep` is set."""
        receipt = read_record(self._receipt, _Receipt)
        was_listed = receipt.pop(self._key(settings), None) is not None
        if not keep and not any(os.path.exists(os.path.join(self._folder, key)) for key in receipt):
            remove(self.path, self._receipt)
            remove_if_empty(self._folder)
        elif was_listed:
            write_record(self._receipt, receipt)

    def _key(self, settings: str) -> str:
        """Return the file's key in the receipt. It is a relative path, so that the project can be moved."""
        return os.path.relpath(os.path.realpath(settings), os.path.realpath(self._folder))


def _age_order(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]
