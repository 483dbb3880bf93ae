"""Writes paths as the project knows them, so that clones, worktrees and systems agree."""

import posixpath
import re
from functools import lru_cache

_DRIVE = r"^(?:([A-Za-z]):|/mnt/([a-z])|/([a-z]))(?=/)"
_WORKTREE = r"^(?:\.\w+/worktrees|\.?worktrees)/[^/]+(?:/|$)"
_IN_WORKTREE = r"/(?:\.\w+/worktrees|\.?worktrees)/.*"
_HOME = r"^(?:[a-z]:)?/(?:home|Users)/[^/]+|^/root(?=/)"
_TEMPORARY = r"^(?:/private)?/(?:tmp|var/folders|var/tmp|dev|proc)/|/AppData/Local/Temp/"


@lru_cache(maxsize=4096)
def project_path(path: str, checkout: str) -> str:
    """Return the path relative to the checkout, or else with `~` for a home folder. The checkout itself is `.`."""
    path = _with_slashes(path, checkout[1:2] == ":")
    for folder in spellings_of(checkout):
        if (path + "/").startswith(folder + "/"):
            path = path[len(folder) + 1 :]
            break
    if "worktrees/" in path:
        path = re.sub(_WORKTREE, "", path)
    return (re.sub(_HOME, "~", path) if "/" in path else path) or "."


@lru_cache(maxsize=256)
def spellings_of(checkout: str) -> tuple[str, ...]:
    """Return the folders that `project_path` takes for the checkout, with forward slashes."""
    root = _with_slashes(checkout, checkout[1:2] == ":")
    # An agent in a worktree also reads the main checkout that holds it.
    main = re.sub(_IN_WORKTREE, "", root)
    # On macOS, /tmp and /var are links into /private, and a client may spell its folder either way.
    return tuple(folder for folder in (root, main, _other_spelling(root), _other_spelling(main)) if len(folder) > 1)


def _other_spelling(folder: str) -> str:
    if folder.startswith(("/private/tmp/", "/private/var/")):
        return folder.removeprefix("/private")
    return f"/private{folder}" if folder.startswith(("/tmp/", "/var/")) else ""


def _with_slashes(path: str, is_windows: bool) -> str:
    if is_windows:
        path = re.sub(_DRIVE, lambda drive: f"{drive[drive.lastindex or 0].lower()}:", path.replace("\\", "/"))
    return posixpath.normpath(path) if path else path


def is_inside(path: str) -> bool:
    """Tell whether a path from `project_path` lies in the checkout."""
    return not path.startswith(("/", "~", "..", "$")) and path[1:2] != ":"


def is_temporary(path: str) -> bool:
    return bool(re.search(_TEMPORARY, path))


@lru_cache(maxsize=4096)
def with_parents(path: str) -> tuple[str, ...]:
    """Return the path and the folders above it, nearest first."""
    parts = path.split("/")
    return tuple(filter(None, ("/".join(parts[:end]) for end in range(len(parts), 0, -1))))
