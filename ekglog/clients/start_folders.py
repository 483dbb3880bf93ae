"""Tells a project's transcripts from others' by the folder in which they began."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from unicodedata import normalize

from ekglog.clients.readers.records import read_records
from ekglog.clients.readers.values import as_text
from ekglog.clients.switches import value_at

_HEAD_LINES = 200


def dashed(path: str) -> str:
    """Return the path with a dash for each UTF-16 unit that is no ASCII letter or digit."""
    return re.sub(r"[^a-zA-Z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", path)


def is_below(folder: str, project: str) -> bool:
    """Return whether the folder is the project or lies in it."""
    return Path(normalize("NFC", folder)).is_relative_to(normalize("NFC", project))


def begun_in(project: str, transcripts: Iterable[Path], filed_under: str, name_of: Callable[[str], str]) -> list[Path]:
    """Return those of one folder's transcripts that began in the project or below it.

    `filed_under` is the folder's name, and `name_of` gives the client's name for a path. A name only narrows the
    search: `app/x`, `app-x` and `app.x` share one. The transcripts decide.
    """
    starts = {file: _start_folder(file, "cwd") or "" for file in transcripts}
    is_own_folder = filed_under == name_of(project)
    # The rest of the project's own folder is from before a move, or says nothing of where it began.
    return [
        file
        for file, start in starts.items()
        if is_below(start, project) or (is_own_folder and name_of(start) != filed_under)
    ]


def may_be_of(project: str, transcript: Path, field: str) -> bool:
    """Return whether the transcript began in the project or below it, or cannot be read, and so should be named."""
    return (start := _start_folder(transcript, field)) is None or is_below(start, project)


def _start_folder(transcript: Path, field: str) -> str | None:
    """Return the first value of a dotted field, which is empty if the file has none, and None if it is unreadable."""
    try:
        records = filter(None, read_records(transcript, first=_HEAD_LINES)) if transcript.is_file() else ()
        return next(filter(None, (as_text(value_at(record, field)) for record in records)), "")
    except OSError:
        return None
