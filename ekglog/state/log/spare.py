"""Keeps a spare of each file that cannot be made again, in git's own folder, where `git clean` does not reach.

A spare is a hard link, so it takes no space and is never behind. Across file systems it is a copy. An ignored marker
lies beside the log. While the marker is there, the spares follow the workspace, deletions included. If it is gone,
the workspace was swept as a whole, and the spares are put back. The settings and the written lessons, which lie beside
`memory/`, are kept in the same way while git does not track them.
"""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ekglog.core.files import append_lines, new_file, read_text, remove, replace_file, stamp
from ekglog.core.layout import LOG_NAME, MARKER_NAME, Layout, checkout_root, git_folder
from ekglog.core.system import copy_access, is_mine, locked_folder, read_at
from ekglog.core.tracked import run_git, tracked_files
from ekglog.state.log.lasting import lasting_files
from ekglog.state.log.parts import next_part, rotated_parts
from ekglog.state.log.privacy import tighten

IGNORE_HEADING = ("# Written by `ekglog init`.", "/.gitignore")
# A sweep takes its files one by one, and must have ended before its outcome is judged.
_SETTLE_SEC = 0.2
_MOST_SETTLES = 10
_EDGE = 4096
_DRAFT = ".ekg-spare.tmp"
_WRITTEN = ("ekglog.toml", "ekglog-lessons.toml")
# This file among the spares says how those two and git's index stood when they were last kept.
_WRITTEN_STATE = "written-state"


def safeguard(layout: Layout) -> None:
    """Restore a swept workspace, make it private, and bring its spares up to date. A fault never stops the caller."""
    restore(layout)
    with suppress(OSError):
        tighten(layout)
    with suppress(OSError):
        _keep(layout)


def restore(layout: Layout) -> None:
    """Put back what a sweep has taken. If that fails, the spares stay as they are for the next try."""
    with suppress(OSError):
        if (spare := _usable_spare(layout)) and _was_swept(layout, spare):
            with locked_folder(spare):
                if _was_swept(layout, spare):
                    _settle(layout)
                    _put_back(layout, spare)


@contextmanager
def safeguarding(layout: Layout) -> Iterator[None]:
    """Surround a change to a lasting file, so that it starts from what was kept and is kept in its turn."""
    restore(layout)
    try:
        yield
    finally:
        safeguard(layout)


@contextmanager
def erasing(layout: Layout) -> Iterator[None]:
    """Surround an erasure, so that it reaches the spares too. It raises `OSError` if they are out of reach."""
    restore(layout)
    spare = _usable_spare(layout)
    if spare and _was_swept(layout, spare):
        _keep(layout)
    try:
        yield
    finally:
        if spare and os.path.isdir(spare):
            _keep(layout, edited=True)


def _keep(layout: Layout, *, edited: bool = False) -> None:
    """Make the spares match the workspace. An erasure passes `edited`, since it changes no file's size or time."""
    if not (spare := _usable_spare(layout)):
        return
    if not os.path.isdir(spare):
        if not os.path.isfile(layout.log) or not is_mine(os.path.dirname(os.path.dirname(spare))):
            return
        _mark(layout)
        os.makedirs(spare, exist_ok=True)
    _keep_written(layout, spare)
    if not edited and _wanted(layout) == lasting_files(spare):
        return
    with locked_folder(spare):
        if lasting_files(spare).keys() - _wanted(layout).keys():
            _settle(layout)
        if _was_swept(layout, spare):
            _put_back(layout, spare)
        _match_folder_access(layout.memory, spare)
        held, wanted = lasting_files(spare), _wanted(layout)
        # The live log goes last, since after a rotation its old spare is the only one of the new part.
        for name in sorted(wanted, key=lambda name: name == LOG_NAME):
            _update(os.path.join(layout.memory, name), os.path.join(spare, name), edited=edited)
        for name in held.keys() - wanted.keys():
            os.unlink(os.path.join(spare, name))
        # A process that was killed may have left a draft with the text that has now been erased.
        if edited:
            remove(*(os.path.join(folder, _DRAFT) for folder, _, _ in os.walk(spare)))


def _keep_written(layout: Layout, spare: str) -> None:
    """Make the spares of the settings and the written lessons match. It asks git only after a change."""
    record = os.path.join(spare, _WRITTEN_STATE)
    if read_text(record) == _written_state(layout):
        return
    with locked_folder(spare):
        if _written_in(spare) - _written_in(layout.root):
            _settle(layout)
        if _was_swept(layout, spare):
            _put_back(layout, spare)
        state, wanted = _written_state(layout), _untracked(layout, _written_in(layout.root))
        for name in wanted:
            _update(os.path.join(layout.root, name), os.path.join(spare, name), edited=True)
        for name in _written_in(spare) - wanted:
            os.unlink(os.path.join(spare, name))
        replace_file(record, state.encode(), layout.file_mode())


def _written_state(layout: Layout) -> str:
    if not (names := _written_in(layout.root)):
        return "none"
    index = os.path.join(git_folder(checkout_root(os.path.realpath(layout.root)) or layout.root), "index")
    return repr([stamp(index), *((name, stamp(os.path.join(layout.root, name))) for name in sorted(names))])


def _written_in(folder: str) -> set[str]:
    paths = {name: os.path.join(folder, name) for name in _WRITTEN}
    return {name for name, path in paths.items() if os.path.isfile(path) and not os.path.islink(path)}


def _untracked(layout: Layout, names: set[str]) -> set[str]:
    listing = run_git(layout.root, "ls-files", "--", *names) if names else None
    return names - set((listing or "").splitlines())


def is_linked_to_spare(layout: Layout, inode: int) -> bool:
    """Tell whether appending to the live log, which has this inode, leaves no spare behind."""
    spare = layout.spare()
    try:
        return not spare or os.stat(os.path.join(spare, LOG_NAME)).st_ino == inode
    except OSError:
        return True


def discard(layout: Layout) -> None:
    """Delete the spares, so that nothing comes back."""
    if (spare := layout.spare()) and os.path.isdir(spare):
        with locked_folder(spare):
            shutil.rmtree(spare)
        with suppress(OSError):
            os.rmdir(os.path.dirname(spare))


def has_other_name(path: str) -> bool:
    """Tell whether a file of the log has a hard link other than its spare."""
    spare = Layout(os.path.dirname(os.path.dirname(path))).spare()
    if not spare or not os.path.isdir(spare):
        return os.stat(path).st_nlink > 1
    with locked_folder(spare):
        status = os.stat(path)
        spares = (os.stat(os.path.join(spare, name)) for name in lasting_files(spare))
        return status.st_nlink > 1 + sum(os.path.samestat(status, each) for each in spares)


def _usable_spare(layout: Layout) -> str | None:
    """Return the spares' folder. A sweep takes only the link to a folder that lies elsewhere, so that needs none."""
    return None if os.path.islink(layout.memory) else layout.spare()


def _wanted(layout: Layout) -> dict[str, int]:
    """Return the files that need a spare. Git looks after those that it tracks, which may also be a stranger's."""
    tracked = tracked_files(layout)
    return {name: inode for name, inode in lasting_files(layout.memory).items() if f"memory/{name}" not in tracked}


def _was_swept(layout: Layout, spare: str) -> bool:
    is_marked = os.path.lexists(os.path.join(layout.memory, MARKER_NAME))
    return not (is_marked and (os.path.lexists(layout.log) or os.path.isdir(layout.derived))) and os.path.isdir(spare)


def _settle(layout: Layout) -> None:
    """Wait until files have stopped vanishing."""
    for _ in range(_MOST_SETTLES):
        before = _names(layout)
        time.sleep(_SETTLE_SEC)
        if before <= _names(layout):
            return


def _names(layout: Layout) -> set[str]:
    inside = {os.path.join(folder, name) for folder, _, names in os.walk(layout.memory) for name in names}
    return inside | set(os.listdir(layout.root))


def add_ignore_rules(layout: Layout, rules: Sequence[str]) -> bool:
    """Add to `memory/.gitignore` the rules that it lacks, and return whether it now has them."""
    ignore_file = os.path.join(layout.memory, ".gitignore")
    # Git reads no rules through a link, and the link may lead to any file.
    if os.path.islink(ignore_file):
        return False
    listed = read_text(ignore_file).splitlines()
    if missing := [rule for rule in (rules if listed else (*IGNORE_HEADING, *rules)) if rule not in listed]:
        append_lines(ignore_file, "".join(f"{rule}\n" for rule in missing).encode(), 0o666)
    return True


def _mark(layout: Layout) -> None:
    add_ignore_rules(layout, [f"/{MARKER_NAME}"])
    with suppress(FileExistsError):
        os.close(os.open(os.path.join(layout.memory, MARKER_NAME), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))


def _put_back(layout: Layout, spare: str) -> None:
    """Restore the missing files, and set the marker last, so that the next try finishes one that was killed."""
    if not os.path.isdir(layout.memory):
        os.makedirs(layout.memory, exist_ok=True)
        _match_folder_access(spare, layout.memory)
    os.makedirs(layout.derived, exist_ok=True)
    for name in sorted(lasting_files(spare), key=lambda name: name == LOG_NAME):
        source, target = os.path.join(spare, name), os.path.join(layout.memory, name)
        folder = os.path.dirname(target)
        if os.path.realpath(folder) != os.path.dirname(os.path.join(os.path.realpath(layout.memory), name)):
            continue
        os.makedirs(folder, exist_ok=True)
        if name == LOG_NAME:
            _put_back_log(source, layout)
        elif not os.path.lexists(target):
            _add(source, target)
    for name in _untracked(layout, _written_in(spare)):
        if not os.path.lexists(target := os.path.join(layout.root, name)):
            _add(os.path.join(spare, name), target)
    _mark(layout)


def _put_back_log(source: str, layout: Layout) -> None:
    """Restore the live log. If a writer has begun a new one meanwhile, the old one becomes the newest part."""
    present = filter(os.path.isfile, (layout.log, *rotated_parts(layout.log)))
    if os.path.getsize(source) and any(_begins_with(path, source) for path in present):
        return
    try:
        _add(source, layout.log)
    except FileExistsError:
        if os.path.getsize(source):
            _add(source, next_part(layout.log))
        if not os.path.islink(layout.log):
            with suppress(PermissionError):
                copy_access(os.stat(source), layout.log)


def _add(source: str, target: str) -> None:
    """Make `target` from `source`, and never replace a file that is there."""
    if _link(source, target):
        return
    draft = _free_draft(target)
    _copy(source, draft)
    try:
        if not _link(draft, target):
            if os.path.lexists(target):
                raise FileExistsError(target)
            os.rename(draft, target)
    finally:
        remove(draft)


def _update(source: str, target: str, *, edited: bool) -> None:
    now, held = os.stat(source), os.stat(target) if os.path.exists(target) else None
    if held and os.path.samestat(now, held):
        return
    draft = _free_draft(target)
    if not _link(source, draft):
        if held and not edited and _catch_up_copy(source, target):
            return
        _copy(source, draft)
    os.replace(draft, target)


def _catch_up_copy(source: str, copy: str) -> bool:
    """Bring a copy up to date if that takes no more than the log's new lines, and return whether it did."""
    now, held = os.stat(source), os.stat(copy)
    is_same = (held.st_size, held.st_mtime_ns) == (now.st_size, now.st_mtime_ns)
    has_grown = os.path.basename(source) == LOG_NAME and held.st_size < now.st_size and _begins_with(source, copy)
    if is_same or has_grown:
        _copy_rest(source, copy)
    return is_same or has_grown


def _free_draft(target: str) -> str:
    draft = os.path.join(os.path.dirname(target), _DRAFT)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    remove(draft)
    return draft


def _link(source: str, target: str) -> bool:
    try:
        os.link(source, target)
    except FileExistsError:
        raise
    except OSError:
        return False
    return True


def _copy(source: str, draft: str) -> None:
    new_file(draft, 0o600).close()
    try:
        _copy_rest(source, draft)
    except OSError:
        os.unlink(draft)
        raise


def _copy_rest(source: str, target: str) -> None:
    status = os.stat(source)
    with open(source, "rb") as original, open(target, "ab") as copy:
        original.seek(copy.tell())
        shutil.copyfileobj(original, copy)
    copy_access(status, target)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _begins_with(path: str, start: str) -> bool:
    """Tell, by its two ends, whether the content of the file `start` opens the file `path`."""
    size = os.path.getsize(start)
    edge = min(size, _EDGE)
    with open(path, "rb") as one, open(start, "rb") as other:
        return all(read_at(one.fileno(), at, edge) == read_at(other.fileno(), at, edge) for at in (0, size - edge))


def _match_folder_access(source: str, target: str) -> None:
    status = os.stat(source)
    with suppress(PermissionError):
        copy_access(status, target)
        os.chmod(target, status.st_mode & 0o7777 | 0o700)
