"""Turns the paths that the user gave into files, and those into sessions."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ekglog.clients.formats.recognition import recognise, why_unknown
from ekglog.clients.readers.format import Format
from ekglog.core.errors import EkglogError
from ekglog.core.text import one_line
from ekglog.workspace.importing.results import File, Source

# Clients keep notes, settings and saved output beside their transcripts.
_TRANSCRIPT_NAME = re.compile(r"(?i)\.(?:jsonl|ndjson)(?:[.-]\d[\dTZ_.:-]*)?(?:\.(?:gz|zstd?|xz|bz2))?$")
_REMEDY = "give a transcript or a folder of them"


def list_files(paths: list[Path], own_folder: str) -> list[File]:
    """Return the files that the paths lead to, each once. A path that does not exist raises `EkglogError`.

    The files in `own_folder` are left out: closing one would release this process's locks on it.
    """
    files: dict[str, File] = {}
    own_folder = os.path.realpath(own_folder)
    for given in paths:
        if not os.path.exists(given):
            raise EkglogError(f"{_shown(given)} does not exist; {_REMEDY}")
        for file in _walk(given) if given.is_dir() else [File(given, is_expected=True)]:
            real = os.path.realpath(file.path)
            # A pipe cannot be read twice, and opening one may block for good.
            if not file.tally.failure and not os.path.isfile(real):
                if not file.is_expected:
                    continue
                file.tally.failure = "not a regular file; save its content to one first"
            if file.path == given or os.path.dirname(real) != own_folder:
                files.setdefault(real, file).given.add(given)
    return list(files.values())


def _walk(root: Path) -> Iterator[File]:
    errors: list[OSError] = []
    for folder, folders, names in os.walk(root, onerror=errors.append):
        folders[:] = sorted(name for name in folders if name not in (".git", "node_modules"))
        yield from (File(Path(folder, name), bool(_TRANSCRIPT_NAME.search(name))) for name in sorted(names))
    for error in errors:
        unreadable = File(Path(error.filename), is_expected=True)
        unreadable.fail(error)
        yield unreadable


def find_sessions(files: list[File], forced: list[Format]) -> list[list[Source]]:
    """Return the files of each session, all sorted by their start. What each file is goes in its tally."""
    sources = []
    for file in files:
        try:
            if format := recognise(file.path, forced, file.is_expected):
                file.tally.is_recognised = True
                if start := format.start(file.path):
                    file.tally.has_session = True
                    sources.append(Source(file, format, start))
            elif file.is_expected and file.path.stat().st_size:
                file.tally.failure = why_unknown(file.path, forced)
        except OSError as error:
            file.fail(error)
    sessions: dict[tuple[str, str], list[Source]] = {}
    for source in sorted(sources, key=lambda source: source.start):
        sessions.setdefault((source.format.name, source.start.session), []).append(source)
    return list(sessions.values())


def check_any_recognised(paths: list[Path], files: list[File]) -> None:
    """Raise `EkglogError`, with the likeliest cause, if no file is in a known format."""
    if not any(file.tally.is_recognised for file in files):
        causes = [f"{_shown(file.path)}: {file.tally.failure}" for file in files if file.tally.failure]
        causes += [f"{_shown(path)}: the file is empty" for path in paths if path.is_file()]
        cause = causes[0] if causes else f"no transcript in {_shown(*paths)}"
        raise EkglogError(f"nothing to import: {cause}; {_REMEDY}")


def _shown(*paths: Path) -> str:
    return one_line(", ".join(map(str, paths)), 400)
