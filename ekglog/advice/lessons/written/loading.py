"""Finds and reads the file of written lessons. The hook does so often, so a file that is absent costs one stat."""

import os
from functools import lru_cache
from stat import S_ISLNK, S_ISREG, S_IWOTH

from ekglog.advice.lessons.written.entries import FILE_NAME, MOST_BYTES, WrittenLessons
from ekglog.advice.lessons.written.held_rules import with_held_rules
from ekglog.advice.lessons.written.parsing import parse_entries, salvage
from ekglog.core.errors import EkglogError
from ekglog.core.files import is_within, read_text, trying_to
from ekglog.core.layout import checkout_root, nearby_folders
from ekglog.core.system import trusted_users


def load_written(root: str) -> WrittenLessons:
    """Return the written lessons of the workspace at `root`, and the mistakes in their file. This never raises.

    Whatever is wrong with the file, the entries that can be read count, and so do the rules that last denied.
    """
    path = os.path.join(root, FILE_NAME)
    try:
        with trying_to(f"read {FILE_NAME}"):
            if (status := checked_status(path)) is None:
                return WrittenLessons([], [])
            found, is_toml = _parsed(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except EkglogError as error:
        found, is_toml = WrittenLessons([], [str(error)]), False
    return with_held_rules(root, found, is_toml=is_toml)


def checked_status(path: str) -> os.stat_result | None:
    """Return the file's status, or None if it is absent. Raise if it is no file to read lessons from."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if S_ISLNK(status.st_mode):
        # A repository can ship a link to any file of the user's.
        if not is_within(path, os.path.dirname(path)):
            raise EkglogError(f"{FILE_NAME} is a link that leads out of the workspace; put the file itself there")
        status = os.stat(path)
    if not S_ISREG(status.st_mode):
        raise EkglogError(f"{FILE_NAME} is not a plain file; move it away")
    if status.st_size > MOST_BYTES:
        raise EkglogError(f"{FILE_NAME} has {status.st_size:,} bytes, over the limit of {MOST_BYTES:,}; shorten it")
    return status


@lru_cache(maxsize=8)
def _parsed(path: str, _version: tuple[int, ...]) -> tuple[WrittenLessons, bool]:
    """Return what the file holds, and whether it is valid TOML."""
    text = read_text(path)
    try:
        return parse_entries(text)[1], True
    except EkglogError as error:
        return WrittenLessons(salvage(text), [str(error)]), False


def find_written_root(start: str) -> str | None:
    """Return the nearest folder that has written lessons, for a clone in which no workspace has been made yet."""
    for folder in nearby_folders(start):
        try:
            owner = os.lstat(os.path.join(folder, FILE_NAME)).st_uid
            # Anyone can plant a file in a common folder.
            if owner in trusted_users() or (checkout_root(folder) and not os.stat(folder).st_mode & S_IWOTH):
                return folder
        except (OSError, ValueError):
            continue
    return None
