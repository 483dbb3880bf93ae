"""Provides small file operations that several layers share."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from stat import S_ISREG
from typing import BinaryIO, NamedTuple

from ekglog.core.decoding import decode_text
from ekglog.core.errors import UnusableFile
from ekglog.core.system import copy_access, taking_turns

# A writer that is suspended must not hold up the rest, who risk only a blank line by going ahead.
_PATIENCE_SEC = 0.25


class Stamp(NamedTuple):
    """Holds enough of a file's status to notice a change cheaply."""

    inode: int
    # The size is in bytes, and the time of the last change in nanoseconds since the epoch.
    size: int
    mtime_ns: int


def stamp(path: str) -> Stamp | None:
    """Return the file's stamp, or None if there is no such file."""
    try:
        stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Stamp(stat.st_ino, stat.st_size, stat.st_mtime_ns)


def file_size(path: str) -> int:
    """Return the file's size in bytes, or 0 if there is no such file."""
    return known.size if (known := stamp(path)) else 0


def is_plain_file(path: str) -> bool:
    """Tell whether the path is a regular file, and no link to one. A repository can ship a link to any file."""
    return os.path.isfile(path) and not os.path.islink(path)


def is_within(path: str, folder: str) -> bool:
    """Tell whether the path lies below the folder, once the links in both are resolved."""
    return os.path.realpath(path).startswith(os.path.join(os.path.realpath(folder), ""))


@contextmanager
def trying_to(doing: str) -> Iterator[None]:
    """Report the system's refusal of a file as `UnusableFile`."""
    try:
        yield
    except OSError as error:
        raise UnusableFile(doing, error) from None


def remove(*paths: str) -> None:
    """Delete those of the files that exist."""
    for path in paths:
        with suppress(FileNotFoundError):
            os.unlink(path)


def remove_if_empty(*folders: str) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


def new_file(path: str, mode: int) -> BinaryIO:
    """Open a file that is made afresh, and so is no link to another."""
    remove(path)
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))


@contextmanager
def _replacing(path: str, mode: int) -> Iterator[BinaryIO]:
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name}.tmp")
    try:
        with new_file(draft, mode) as file:
            yield file
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


def replace_file(path: str, content: bytes, mode: int) -> None:
    """Replace the file so that readers never see a part of it. The caller must be the only writer of `path`."""
    with _replacing(path, mode) as file:
        file.write(content)


def rewrite(path: str, content: bytes) -> None:
    """Make or replace a file of the user's. It keeps its owner and permissions, and a link to it stays a link."""
    real = os.path.realpath(path)
    before = os.stat(real) if os.path.exists(real) else None
    if before and not os.access(real, os.W_OK):
        raise UnusableFile(f"write {path}", "it is read-only")
    with _replacing(real, 0o600 if before else 0o666) as file:
        file.write(content)
        if before:
            copy_access(before, file.name)


@contextmanager
def drafted(
    path: str, like: os.stat_result, before_replacing: Callable[[BinaryIO], object] | None = None
) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is on disk, with the owner, mode and times in `like`."""
    with _replacing(path, 0o600) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        os.utime(file.name, ns=(like.st_atime_ns, like.st_mtime_ns))
        copy_access(like, file.name)
        if before_replacing:
            before_replacing(file)


def make_ignored_folder(folder: str) -> None:
    """Make a folder in which git ignores everything."""
    if not os.path.exists(ignore_file := os.path.join(folder, ".gitignore")):
        os.makedirs(folder, exist_ok=True)
        replace_file(ignore_file, b"*\n", 0o666)


def append_lines(path: str, lines: bytes, mode: int) -> None:
    """Append in one write, starting on a fresh line even if the last writer died in mid-line."""
    fd = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, mode)
    try:
        # A line that only looks torn is still being written, so a writer in doubt waits for the others and looks again.
        in_doubt = _ends_in_mid_line(fd)
        with taking_turns(fd, alone=in_doubt, patience=_PATIENCE_SEC):
            if in_doubt and _ends_in_mid_line(fd):
                lines = b"\n" + lines
            # A short write means a full disk, and the next one raises the error that says so.
            while lines:
                lines = lines[os.write(fd, lines) :]
    finally:
        os.close(fd)


def _ends_in_mid_line(fd: int) -> bool:
    size = os.fstat(fd).st_size
    return size > 0 and os.pread(fd, 1, size - 1) not in (b"\n", b"")


def restrict(paths: list[str], mode: int) -> None:
    """Take from each of the user's plain files the permissions that `mode` lacks."""
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):
            held = os.lstat(path).st_mode
            if S_ISREG(held) and held & 0o666 & ~mode:
                os.chmod(path, held & mode)


def read_text(path: str) -> str:
    """Return the text of a file that a person may have saved from any editor, or "" if there is no such file."""
    try:
        with open(path, "rb") as file:
            return decode_text(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return ""


def read_beside(module_file: str, name: str) -> str:
    """Return the text of one of ekglog's own data files. A hook cannot afford to import `importlib.resources`."""
    with open(os.path.join(os.path.dirname(module_file), name), encoding="utf-8") as file:
        return file.read()
