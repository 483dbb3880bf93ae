"""Finds and reads the file of written lessons. The hook does so often, so a file that is absent costs one stat."""

import os
from functools import lru_cache
from stat import S_ISLNK, S_ISREG, S_IWOTH

from ekglog.base.errors import EkglogError, UnusableFile
from ekglog.base.files import read_text
from ekglog.base.layout import checkout_root, nearby_folders
from ekglog.base.system import trusted_users
from ekglog.lessons.written.entries import FILE_NAME, MOST_BYTES, WrittenLessons


def load_written(root: str) -> WrittenLessons:
    """Return the written lessons of the workspace at `root`, and the mistakes in their file. This never raises."""
    path = os.path.join(root, FILE_NAME)
    try:
        if (status := checked_status(path)) is None:
            return WrittenLessons([], [])
        found = _parsed(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except EkglogError as error:
        return WrittenLessons([], [str(error)])
    except OSError as error:
        return WrittenLessons([], [str(UnusableFile(f"read {FILE_NAME}", error))])
    return WrittenLessons(list(found.lessons), list(found.problems))


def checked_status(path: str) -> os.stat_result | None:
    """Return the file's status, or None if it is absent. Raise if it is no file to read lessons from."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if S_ISLNK(status.st_mode):
        # A repository can ship a link to any file of the user's.
        if not os.path.realpath(path).startswith(os.path.join(os.path.realpath(os.path.dirname(path)), "")):
            raise EkglogError(f"{FILE_NAME} is a link that leads out of the workspace; put the file itself there")
        status = os.stat(path)
    if not S_ISREG(status.st_mode):
        raise EkglogError(f"{FILE_NAME} is not a plain file; move it away")
    if status.st_size > MOST_BYTES:
        raise EkglogError(f"{FILE_NAME} has {status.st_size:,} bytes, over the limit of {MOST_BYTES:,}; shorten it")
    return status


@lru_cache(maxsize=8)
def _parsed(path: str, _version: tuple[int, ...]) -> WrittenLessons:
    from ekglog.lessons.written.parsing import parse_entries

    return parse_entries(read_text(path)).written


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
