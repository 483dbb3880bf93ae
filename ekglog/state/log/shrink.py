"""Makes the files of the log smaller: it drops the blank lines that an edit leaves, and compresses rotated parts.

Both replace a file, so both leave one alone while a writer holds it open. The caller holds the rotation's lock.
"""

import gzip
import os
import re
import shutil
import time
from contextlib import closing, suppress
from typing import BinaryIO

from ekglog.core.files import drafted, stamp
from ekglog.core.line_limits import LINE_LIMIT
from ekglog.core.system import is_open_for_writing
from ekglog.core.times import DAY
from ekglog.state.log.parts import Part, date_digits, next_part, rotated_parts
from ekglog.state.log.patch import padding
from ekglog.state.log.spare import has_other_name

_BLOCK = 1 << 20
# A writer that looked a name up just before it changed hands has opened the file after this long.
_OPENING_SEC = 0.1


def compact(log: str, path: str) -> None:
    """Drop the file's blank lines, unless it is in use or has another name. A part that has no others is deleted."""
    status = os.lstat(path)
    if os.path.islink(path) or has_other_name(path) or status.st_uid != os.geteuid():
        return
    if not _is_idle(path, live=path == log):
        return
    with open(path, "rb") as old, suppress(_InUse):
        with drafted(path, status, before_replacing=lambda draft: _set_aside(log, path, old, draft)) as draft:
            _copy_filled_lines(old, draft)
        time.sleep(_OPENING_SEC)
    finish_compacting(log)
    if path != log and not os.path.getsize(path):
        os.unlink(path)


class _InUse(Exception):
    """The file cannot be replaced just now."""


def _copy_filled_lines(old: BinaryIO, draft: BinaryIO) -> None:
    at_start = True
    while line := old.readline(LINE_LIMIT):
        ended = line.endswith(b"\n")
        if not (at_start and ended and line.isspace()):
            draft.write(line)
        at_start = ended


def _set_aside(log: str, path: str, old: BinaryIO, draft: BinaryIO) -> None:
    """Copy what has come meanwhile, and give the old file a second name that says how much of it was copied."""
    if is_open_for_writing(path):
        raise _InUse
    shutil.copyfileobj(old, draft)
    draft.flush()
    status = os.fstat(old.fileno())
    os.utime(draft.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
    try:
        os.link(path, f"{log}.copied-{old.tell()}")
    except OSError:
        raise _InUse from None
    if os.fstat(old.fileno()).st_size != old.tell() or not os.path.samestat(status, os.stat(path)):
        raise _InUse


def finish_compacting(log: str) -> None:
    """Delete the files that were set aside. One that a writer got to at the last instant becomes a part instead."""
    folder, live = os.path.split(log)
    for name in os.listdir(folder):
        if found := re.fullmatch(rf"{re.escape(live)}\.copied-(\d+)", name):
            path, copied = os.path.join(folder, name), int(found[1])
            if has_other_name(path) or (not is_open_for_writing(path) and os.path.getsize(path) == copied):
                os.unlink(path)
                continue
            with open(path, "r+b") as file:
                for start in range(0, copied, _BLOCK):
                    file.write(padding(min(_BLOCK, copied - start) - 1) + b"\n")
            os.rename(path, next_part(log))


def plain_dated_parts(log: str) -> list[str]:
    """Return the parts that may be compressed. Numbered parts are left to the program that renumbers them."""
    dated = (path for path in rotated_parts(log) if date_digits(log, path))
    return [path for path in dated if not path.endswith(".gz") and not os.path.islink(path)]


def compress(path: str) -> None:
    """Replace a part by its gzip twin, unless it is in use. Readers ignore the twin until the part is gone."""
    status, before, twin = os.stat(path), stamp(path), f"{path}.gz"
    if has_other_name(path) or not _is_idle(path, live=False) or not _may_replace(twin, path):
        return
    with open(path, "rb") as plain, drafted(twin, status) as draft, gzip.GzipFile("", "wb", 6, draft) as packed:
        shutil.copyfileobj(plain, packed)
    time.sleep(min(max(status.st_ctime + _OPENING_SEC - time.time(), 0), _OPENING_SEC))
    os.unlink(path if _is_idle(path, live=False) and stamp(path) == before else twin)


def _may_replace(twin: str, path: str) -> bool:
    """Tell whether the twin, if there is one, holds nothing that the plain part lacks."""
    if not (known := stamp(twin)):
        return True
    with closing(Part(twin, known, live=False)) as packed, open(path, "rb") as plain:
        while block := packed.read(plain.tell(), _BLOCK):
            if block != plain.read(len(block)):
                return False
    return True


def _is_idle(path: str, *, live: bool) -> bool:
    """Tell whether no writer holds the file. Where the system cannot say, a part must have been quiet for a day."""
    held = is_open_for_writing(path)
    return not live and time.time() - os.path.getmtime(path) > DAY if held is None else not held
