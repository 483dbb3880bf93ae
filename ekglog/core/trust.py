"""Decides whether a workspace that was merely come across may be used. Naming one is consent to use it.

`objection` is the one check. `ekglog init` accepts what is there at that moment, so files that a later pull brings are
objected to again. The record of that is kept in git's own folder or in the user's, where no repository can ship it.
"""

import os
from contextlib import suppress
from stat import S_IWOTH
from typing import NamedTuple

from ekglog.core import origin
from ekglog.core.documents import RECORDS, read_record, user_record, write_record
from ekglog.core.errors import EkglogError
from ekglog.core.files import remove, remove_if_empty
from ekglog.core.layout import LOG_NAME, Layout, checkout_root, common_git_folder, named_workspace, nearby_folders
from ekglog.core.system import is_mine, is_same_path, trusted_users
from ekglog.core.tracked import CACHE, tracked_files

_ACCEPTED = "accepted.json"
_ORIGIN = "origin.json"
# What has been accepted in each workspace of a repository.
_Accepted = dict[str, list[str]]


class Objection(NamedTuple):
    """Says why a workspace may be someone else's. No session is briefed from it, and the hook leaves it alone.

    If it `is_foreign`, it is known to have come from elsewhere, and nothing opens it. Otherwise it may just as well be
    the log of the user's own program, so it takes events and answers questions.
    """

    reason: str
    is_foreign: bool


def find_trusted_workspace(start: str) -> str | None:
    """Return `EKGLOG_WORKSPACE`, else the nearest workspace to which there is no objection."""
    if named := named_workspace():
        return named
    layouts = map(Layout, nearby_folders(start))
    return next((layout.root for layout in layouts if layout.exists() and not objection(layout, start)), None)


def admit(layout: Layout, start: str) -> str | None:
    """Raise if the workspace is foreign. Otherwise return why it must brief no session, or None if it may."""
    if not (found := objection(layout, start)):
        return None
    remedy = f"if you trust {layout.root}, run `ekglog init` there or pass --workspace"
    if found.is_foreign:
        raise EkglogError(f"{found.reason}, so this workspace came from elsewhere and is not used; {remedy}")
    return f"{found.reason}, so no session is briefed from this log; {remedy}"


def objection(layout: Layout, start: str) -> Objection | None:
    """Return what speaks against using the workspace from the folder `start`, if anything does."""
    if not os.path.lexists(layout.memory):
        return None
    if (owners := _not_accepted(layout, _other_owners(layout))) and not _is_in_project(layout, start):
        return Objection(owners[0], is_foreign=True)
    if reasons := _not_accepted(layout, _tracked(layout)):
        reason = reasons[0] + (f" (and {len(reasons) - 1} more)" if reasons[1:] else "")
        return Objection(reason, is_foreign=not _is_own_commit(layout))
    if checkout_root(os.path.realpath(layout.root)) or _began_here(layout):
        return None
    if origin.was_unpacked(layout):
        return Objection(f"memory/{LOG_NAME} was unpacked from an archive", is_foreign=True)
    return Objection(f"nothing shows that memory/{LOG_NAME} was begun on this machine", is_foreign=False)


def accept(layout: Layout) -> list[str]:
    """Accept the workspace as it stands, and return what was foreign about it until now."""
    found = _tracked(layout) | _other_owners(layout)
    if reasons := _not_accepted(layout, found):
        path, place = _record_of(layout)
        write_record(path, read_record(path, _Accepted) | {place: sorted(found)})
    if not checkout_root(os.path.realpath(layout.root)):
        _note_origin(layout, began_here=True)
    return reasons


def note_begun(layout: Layout) -> None:
    """Remember that ekglog has just made `memory/`. Inside a repository, git's index tells that."""
    if not checkout_root(os.path.realpath(layout.root)):
        with suppress(OSError):
            _note_origin(layout, began_here=True)


def withdraw(layout: Layout) -> None:
    """Forget that the workspace was accepted, and delete the records that nothing else needs."""
    remove(user_record(layout.root, _ORIGIN))
    path, place = _record_of(layout)
    if others := {key: value for key, value in read_record(path, _Accepted).items() if key != place}:
        write_record(path, others)
        return
    folder = os.path.dirname(path)
    remove(path, os.path.join(folder, CACHE))
    remove_if_empty(folder)


def _began_here(layout: Layout) -> bool:
    """Judge a log that is outside any repository. The first verdict stands, since a query would forge the evidence."""
    record = read_record(user_record(layout.root, _ORIGIN), dict[str, object])
    if record.get("folder") == _folder_inode(layout):
        return record.get("began_here") is True
    if not (files := origin.log_files(layout)):
        return True
    began_here = not any(file.st_size for file in files) or origin.was_read_in_place(layout)
    with suppress(OSError):
        _note_origin(layout, began_here=began_here)
    return began_here


def _note_origin(layout: Layout, *, began_here: bool) -> None:
    write_record(user_record(layout.root, _ORIGIN), {"folder": _folder_inode(layout), "began_here": began_here})


def _folder_inode(layout: Layout) -> int:
    """Return what tells this `memory/` from another that is later put in its place."""
    return os.lstat(layout.memory).st_ino


def _is_own_commit(layout: Layout) -> bool:
    """Tell whether the tracked files are plain ones that nobody else has committed."""
    tracked = tracked_files(layout)
    return not any(tracked.values()) and origin.was_committed_here(layout, list(tracked))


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
    for path in (layout.log, layout.store, *layout.other_stores(), layout.derived, layout.memory):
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
    accepted = read_record(path, _Accepted).get(place, ())
    return [reason for key, reason in found.items() if key not in accepted]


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
