"""Tells a project's transcripts from others', for clients that file them under the project's path with dashes in it."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from unicodedata import normalize

from ekglog.clients.readers.records import read_records
from ekglog.clients.readers.values import as_text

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
    starts = {file: start_folder(file) for file in transcripts}
    is_own_folder = filed_under == name_of(project)
    # The rest of the project's own folder is from before a move, or says nothing of where it began.
    return [
        file
        for file, start in starts.items()
        if is_below(start, project) or (is_own_folder and name_of(start) != filed_under)
    ]


def start_folder(transcript: Path) -> str:
    """Return the folder in which the session began, or an empty string if the file does not say."""
    try:
        records = filter(None, read_records(transcript, first=_HEAD_LINES)) if transcript.is_file() else ()
        return next(filter(None, (as_text(record.get("cwd")) for record in records)), "")
    except OSError:
        return ""
