"""Finds a workspace and its files. Paths are strings, since the hook cannot afford to import `pathlib`."""

import os
from collections.abc import Iterator

from ekglog.core.errors import EkglogError
from ekglog.core.files import stamp
from ekglog.core.system import is_same_path
from ekglog.version import FOLD_VERSION

LOG_NAME = "ekg-events.jsonl"
# This folder of `memory/` holds the progress of a link to other hosts.
LINK_FOLDER = "ekg-link"
# This one holds what keeps forgotten events from returning.
FORGOTTEN_FOLDER = "ekg-forgotten"
# While this file is in `memory/`, no sweep such as `git clean` has been through there.
MARKER_NAME = ".ekg-kept"
# It holds the launcher of hooks at the user's scope and the settings of links, and exists only if there are any.
USER_FOLDER = "~/.local/share/ekglog"


class Layout:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = os.path.abspath(os.path.expanduser(root))
        self.settings = os.path.join(self.root, "ekglog.toml")
        self.long_term_notes = os.path.join(self.root, "MEMORY.md")
        self.memory = os.path.join(self.root, "memory")
        self.log = os.path.join(self.memory, LOG_NAME)
        self.snapshot = os.path.join(self.memory, "ekg-snapshot.json")
        self.derived = os.path.join(self.memory, "ekg")
        self.store = self.own(f"state-{FOLD_VERSION}.db")
        self.fold_lock = self.own("state.lock")
        self.publish_lock = self.own("publish.lock")
        self.import_lock = self.own("import.lock")
        self.imported = self.own("imported.cache")
        self.daemon_lock = self.own("daemon.lock")
        # The daemon holds this while it folds more than a hook could wait for.
        self.backlog_lock = self.own("catch-up.lock")
        self.daemon_log = self.own("daemon.log")
        self.notified = self.own("notified.json")
        self.advice_json = self.own("advice.json")
        self.insights_lock = self.own("insights.lock")
        self.insights_json = self.own("insights.json")
        self.insights_md = self.own("insights.md")
        self.knowledge = self.own("knowledge.json")
        self.knowledge_lock = self.own("knowledge.lock")
        self.templates = self.own("templates")
        self.proposals = self.own("proposals.json")
        self.shared_lines = self.own("shared-lines.txt")
        self.advice_md = self.own("advice.md")
        # The inode of a live log that can be appended to without a look at its spare.
        self.safeguarded_log: int | None = None

    def own(self, name: str) -> str:
        return os.path.join(self.derived, name)

    def other_stores(self) -> list[str]:
        """Return the paths of the stores of other fold versions, the one that was written last at the end."""
        names = os.listdir(self.derived) if os.access(self.derived, os.R_OK) and os.path.isdir(self.derived) else []
        paths = {self.own(name) for name in names if name.startswith(("state.", "state-")) and name.endswith(".db")}
        return sorted(paths - {self.store}, key=last_written)

    def daily_notes(self, date: str) -> str:
        return os.path.join(self.memory, f"{date}.md")

    def exists(self) -> bool:
        """Tell whether the log, the store or the spares exist. Rotation or `git clean` can take the live log away."""
        return os.path.lexists(self.log) or os.path.exists(self.store) or os.path.isdir(self.spare() or "")

    def spare(self) -> str | None:
        """Return the folder, inside git's own, for spares of the lasting files. Outside a repository there is none."""
        root = os.path.realpath(self.root)
        if not (checkout := checkout_root(root)):
            return None
        place = os.path.relpath(os.path.join(root, "memory"), checkout)
        return os.path.join(git_folder(checkout), "ekglog-spare", place.replace("%", "%25").replace(os.sep, "%2F"))

    def create(self) -> None:
        os.makedirs(self.derived, exist_ok=True)
        if not os.path.exists(self.log):
            os.close(os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, self.file_mode()))

    def check_not_log(self, path: str, what: str) -> None:
        """Refuse a path that the user names as the place for `what` if writing there would replace the log."""
        # A Mac's disk ignores the case of names.
        if os.path.basename(os.path.realpath(path)).lower().startswith(LOG_NAME) or is_same_path(path, self.log):
            raise EkglogError(f"{what} would replace the log {path}; name another file")

    def file_mode(self) -> int:
        """Return the permissions for a new file, which are those of the log. A new log is the owner's alone."""
        for path in (self.log, self.store):
            try:
                return os.stat(path).st_mode & 0o666 | 0o600
            except OSError:
                continue
        return 0o600


def named_workspace() -> str | None:
    return os.environ.get("EKGLOG_WORKSPACE") or None


def find_workspace(start: str) -> str | None:
    """Return `EKGLOG_WORKSPACE`, else the nearest workspace at or above `start`, else the main checkout's."""
    return named_workspace() or next((folder for folder in nearby_folders(start) if Layout(folder).exists()), None)


def nearby_folders(start: str) -> Iterator[str]:
    """Yield the folders that may hold the workspace for `start`, the nearest first."""
    yield from _up_to_checkout(start)
    if (checkout := checkout_root(start)) and (main := main_checkout(checkout)):
        yield from _up_to_checkout(os.path.join(main, os.path.relpath(start, checkout)))


def checkout_root(start: str) -> str | None:
    *_, top = _up_to_checkout(start)
    return top if os.path.exists(os.path.join(top, ".git")) else None


def main_checkout(checkout: str) -> str | None:
    """Return the checkout that a linked git worktree was made from, or None for any other folder."""
    common = common_git_folder(checkout)
    return os.path.dirname(common) if common != git_folder(checkout) and os.path.basename(common) == ".git" else None


def git_folder(checkout: str) -> str:
    """Return the folder that holds the checkout's index. In a linked worktree or a submodule, `.git` points to it."""
    dot_git = os.path.join(checkout, ".git")
    return _pointed_to(dot_git) or dot_git


def common_git_folder(checkout: str) -> str:
    """Return the folder that all of a repository's worktrees share."""
    private = git_folder(checkout)
    return _pointed_to(os.path.join(private, "commondir")) or private


def _pointed_to(pointer: str) -> str | None:
    if not os.path.isfile(pointer):
        return None
    try:
        with open(pointer, encoding="utf-8") as file:
            target = file.readline().removeprefix("gitdir:").strip()
    except (OSError, ValueError):
        return None
    return os.path.abspath(os.path.join(os.path.dirname(pointer), target))


def _up_to_checkout(start: str) -> Iterator[str]:
    folder = os.path.abspath(start)
    while True:
        yield folder
        parent = os.path.dirname(folder)
        if parent == folder or os.path.exists(os.path.join(folder, ".git")):
            return
        folder = parent


def current_place(root: str) -> tuple[str, str]:
    """Return the checkout that this process uses for the workspace at `root`, and its folder below that top.

    A worktree shares the workspace, but has files and stuck sessions of its own.
    """
    here = os.getcwd()
    is_near = any(is_same_path(folder, root) for folder in nearby_folders(here))
    # A named workspace that is in no repository of its own serves whichever one is in use.
    is_shared = is_same_path(named_workspace() or here, root) and not checkout_root(root)
    if not is_near and not is_shared:
        here = root
    checkout = checkout_root(here) or root
    folder = os.path.relpath(os.path.realpath(here), os.path.realpath(checkout))
    return checkout, "" if folder == "." or folder.startswith("..") else folder


def last_written(store: str) -> float:
    # Merely opening a store makes an empty write-ahead log.
    return (
        max((known.mtime_ns for known in map(stamp, (store, store + "-wal")) if known and known.size), default=0) / 1e9
    )
