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
from functools import partial

from ekglog.core.documents import read_record, write_record
from ekglog.core.files import append_lines, is_plain_file, read_text, remove, remove_if_empty, stamp
from ekglog.core.layout import LOG_NAME, MARKER_NAME, Layout, checkout_root, git_folder
from ekglog.core.system import copy_access, is_mine, locked_folder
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
        _restore(layout)


def _restore(layout: Layout) -> None:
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
    _restore(layout)
    try:
        yield
    finally:
        if os.path.isdir(layout.spare() or ""):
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
    if not edited and _wanted(layout, spare) == _held(spare):
        return
    with locked_folder(spare):
        if _held(spare).keys() - _wanted(layout, spare).keys():
            _settle(layout)
        if _was_swept(layout, spare):
            _put_back(layout, spare)
        _match_folder_access(layout.memory, spare)
        wanted = _wanted(layout, spare)
        # The live log goes last, since after a rotation its old spare is the only one of the new part.
        for name in sorted(wanted, key=lambda name: name == LOG_NAME):
            _update(_home(layout, name), os.path.join(spare, name), edited=edited)
        remove(*(os.path.join(spare, name) for name in _held(spare).keys() - wanted.keys()))
        # A process that was killed may have left a draft with the text that has now been erased.
        if edited:
            remove(*(os.path.join(folder, _DRAFT) for folder, _, _ in os.walk(spare)))


def _home(layout: Layout, name: str) -> str:
    return os.path.join(layout.root if name in _WRITTEN else layout.memory, name)


def _held(spare: str) -> dict[str, int]:
    return lasting_files(spare) | _written_in(spare)


def _wanted(layout: Layout, spare: str) -> dict[str, int]:
    """Return the files that need a spare. Git looks after those that it tracks, which may also be a stranger's."""
    tracked = tracked_files(layout)
    lasting = {name: inode for name, inode in lasting_files(layout.memory).items() if f"memory/{name}" not in tracked}
    written = _written_in(layout.root).items()
    return lasting | {name: inode for name, inode in written if not _is_tracked(layout, spare, name)}


def _written_in(folder: str) -> dict[str, int]:
    paths = {name: os.path.join(folder, name) for name in _WRITTEN}
    return {name: os.stat(at).st_ino for name, at in paths.items() if is_plain_file(at)}


def _is_tracked(layout: Layout, spare: str, name: str) -> bool:
    """Tell whether git tracks one of the written files. The answer is kept until git's index changes."""
    checkout = checkout_root(os.path.realpath(layout.root)) or layout.root
    index, path = repr(stamp(os.path.join(git_folder(checkout), "index"))), os.path.join(spare, "tracked.json")
    if (record := read_record(path, dict[str, str])).get("index") != index:
        record = {"index": index, "names": run_git(layout.root, "ls-files", "--", *_WRITTEN) or ""}
        with suppress(OSError):
            write_record(path, record)
    return name in record.get("names", "").splitlines()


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
        remove_if_empty(os.path.dirname(spare))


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
        if name == LOG_NAME:
            _put_back_log(source, layout)
        elif not os.path.lexists(target):
            _add(source, target)
    for name in _written_in(spare):
        if not os.path.lexists(target := _home(layout, name)) and not _is_tracked(layout, spare, name):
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
    with _draft_for(target) as draft:
        if not _link(source, draft):
            _copy_rest(source, draft)
        if not _link(draft, target):
            if os.path.lexists(target):
                raise FileExistsError(target)
            os.rename(draft, target)


def _update(source: str, target: str, *, edited: bool) -> None:
    if os.path.exists(target) and os.path.samefile(source, target):
        return
    with _draft_for(target) as draft:
        if not _link(source, draft):
            _copy_rest(source, target if not edited and _only_lacks_lines(source, target) else draft)
        if os.path.exists(draft):
            os.replace(draft, target)


def _only_lacks_lines(source: str, copy: str) -> bool:
    """Tell whether the copy is up to date, or would be with the log's new lines."""
    if not (now := stamp(source)) or not (held := stamp(copy)):
        return False
    has_grown = os.path.basename(source) == LOG_NAME and held.size < now.size and _begins_with(source, copy)
    return has_grown or (held.size, held.mtime_ns) == (now.size, now.mtime_ns)


@contextmanager
def _draft_for(target: str) -> Iterator[str]:
    os.makedirs(folder := os.path.dirname(target), exist_ok=True)
    remove(draft := os.path.join(folder, _DRAFT))
    try:
        yield draft
    finally:
        remove(draft)


def _link(source: str, target: str) -> bool:
    with suppress(OSError):
        os.link(source, target)
        return True
    return False


def _copy_rest(source: str, target: str) -> None:
    status = os.stat(source)
    with open(source, "rb") as original, open(target, "ab", opener=partial(os.open, mode=0o600)) as copy:
        original.seek(copy.tell())
        shutil.copyfileobj(original, copy)
    copy_access(status, target)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _begins_with(path: str, start: str) -> bool:
    """Tell, by its two ends, whether the content of the file `start` opens the file `path`."""
    size = os.path.getsize(start)
    edge = min(size, _EDGE)
    with open(path, "rb") as one, open(start, "rb") as other:
        return all(os.pread(one.fileno(), edge, at) == os.pread(other.fileno(), edge, at) for at in (0, size - edge))


def _match_folder_access(source: str, target: str) -> None:
    status = os.stat(source)
    with suppress(PermissionError):
        copy_access(status, target)
        os.chmod(target, status.st_mode & 0o7777 | 0o700)
