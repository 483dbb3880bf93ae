"""Decides whether the hook may use a workspace that it merely came across.

A workspace is foreign if git tracks its files, or if another user made it outside the project. `ekglog init` accepts
what is there at that moment, so files that a later pull brings are foreign again. The record of that is kept in git's
own folder or in the user's, where no repository can ship it.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from stat import S_IWOTH

from ekglog.base.layout import LOG_NAME, Layout, checkout_root, common_git_folder, named_workspace, nearby_folders
from ekglog.base.system import is_mine, is_same_path, trusted_users
from ekglog.base.tracked import CACHE, RECORDS, read_record, tracked_files, user_record, write_record

_ACCEPTED = "accepted.json"


def find_trusted_workspace(start: str) -> str | None:
    """Return `EKGLOG_WORKSPACE`, else the nearest workspace that is not foreign."""
    if named := named_workspace():
        return named
    layouts = map(Layout, nearby_folders(start))
    return next((layout.root for layout in layouts if layout.exists() and not objection(layout, start)), None)


def objection(layout: Layout, start: str) -> str | None:
    """Return why a hook that runs in `start` must leave the workspace alone, or None if it may use it."""
    found = _tracked(layout)
    if (owners := _other_owners(layout)) and not _is_in_project(layout, start):
        found |= owners
    reasons = _not_accepted(layout, found)
    if not reasons:
        return None
    return reasons[0] + (f" (and {len(reasons) - 1} more)" if reasons[1:] else "")


def objection_to_writing(layout: Layout, names: str) -> str | None:
    """Return why the files that match the pattern `names` must not be written, or None if they may be.

    Only a link is a reason. A program that records into a log that its project commits must go on working.
    """
    links = ((name, target) for name, target in tracked_files(layout).items() if target)
    tracked = (link for link in links if re.fullmatch(names, link[0], re.IGNORECASE))
    return next(iter(_not_accepted(layout, dict(_key_and_reason(*item) for item in tracked))), None)


def accept(layout: Layout) -> list[str]:
    """Accept the workspace as it stands, and return what was foreign about it until now."""
    found = _tracked(layout) | _other_owners(layout)
    if reasons := _not_accepted(layout, found):
        path, place = _record_of(layout)
        write_record(path, read_record(path) | {place: sorted(found)})
    return reasons


def withdraw(layout: Layout) -> None:
    """Forget that the workspace was accepted, and delete the records that nothing else needs."""
    path, place = _record_of(layout)
    if others := {key: value for key, value in read_record(path).items() if key != place}:
        write_record(path, others)
        return
    folder = os.path.dirname(path)
    for stale in (path, os.path.join(folder, CACHE)):
        with suppress(FileNotFoundError):
            os.unlink(stale)
    with suppress(OSError):
        os.rmdir(folder)


def _tracked(layout: Layout) -> dict[str, str]:
    """Return a reason for each tracked file, under the key by which it is accepted."""
    found: dict[str, str] = {}
    for name, target in tracked_files(layout).items():
        found.setdefault(*_key_and_reason(name, target))
    return found


def _key_and_reason(name: str, target: str) -> tuple[str, str]:
    if target:
        return f"{name} -> {target}", f"git tracks {name}, a link to {target}"
    # Whoever accepts a committed log, or committed templates, expects more files of that kind.
    kinds = (f"memory/{LOG_NAME}", "memory/ekg/templates/")
    return next(filter(name.startswith, kinds), name), f"git tracks {name}"


def _other_owners(layout: Layout) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in (layout.log, layout.store, layout.derived, layout.memory):
        try:
            owner = os.lstat(path).st_uid
        except OSError:
            continue
        if owner not in trusted_users():
            found.setdefault(f"user {owner}", f"{path} belongs to another user (uid {owner})")
    return found


def _is_in_project(layout: Layout, start: str) -> bool:
    """Tell whether the workspace is part of the project that the user chose to work in."""
    checkout = checkout_root(layout.root)
    # Whoever can plant a workspace in a common folder can plant a `.git` beside it.
    if checkout and os.lstat(os.path.join(checkout, ".git")).st_uid in (*trusted_users(), os.stat(checkout).st_uid):
        return True
    return is_same_path(start, layout.root) and not os.stat(layout.root).st_mode & S_IWOTH


def _not_accepted(layout: Layout, found: dict[str, str]) -> list[str]:
    if not found:
        return []
    path, place = _record_of(layout)
    accepted = read_record(path).get(place)
    return [reason for key, reason in found.items() if not isinstance(accepted, list) or key not in accepted]


def _record_of(layout: Layout) -> tuple[str, str]:
    """Return the file that says what was accepted, and the workspace's key in it.

    In git's folder the record moves with the project, and does not outlive it to vouch for another clone.
    """
    root = os.path.realpath(layout.root)
    if (checkout := checkout_root(root)) and is_mine(os.path.join(checkout, ".git")):
        common = common_git_folder(checkout)
        if os.path.isdir(common) and is_mine(common):
            return os.path.join(common, RECORDS, _ACCEPTED), ascii(os.path.relpath(root, checkout))
    return user_record(root, _ACCEPTED), "."
