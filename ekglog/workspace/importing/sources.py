"""Turns the paths that the user gave into sessions, oldest first."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from ekglog.clients.formats.recognition import formats_named, recognise, why_unknown
from ekglog.core.errors import EkglogError
from ekglog.core.text import count, one_line
from ekglog.workspace.importing.results import FailedFile, ImportResult, Source
from ekglog.workspace.importing.unchanged import Unchanged

# Clients keep notes, settings and saved output beside their transcripts. Only a file that is named like a
# transcript, or that the user named, is worth a complaint.
_TRANSCRIPT_NAME = re.compile(r"(?i)\.(?:jsonl|ndjson)(?:[.-]\d[\dTZ_.:-]*)?(?:\.(?:gz|zstd?|xz|bz2))?$")


def find_sessions(
    paths: list[Path], format: str | None, result: ImportResult, passed_over: str, unchanged: Unchanged
) -> list[list[Source]]:
    """Return the files of each session, all sorted by their start. Files that cannot be used are noted in `result`.

    The folder `passed_over` is not searched: closing a file there would release this process's locks on it.
    """
    if format is not None:
        formats_named(format)
    for path in paths:
        if not os.path.exists(path):
            raise EkglogError(f"{_shown(path)} does not exist; give a transcript or a folder of them")

    sources: list[Source] = []
    recognised, failed = False, result.failed
    for path, expected in _files(paths, failed, os.path.realpath(passed_over)):
        if (recalled := unchanged.recall(path, expected)) is not None:
            sources += recalled
            recognised = recognised or bool(recalled)
            if not recalled:
                result.passed_over.append(str(path))
            continue
        try:
            if found := recognise(path, formats_named(format), expected):
                recognised = True
                if start := found.start(path):
                    sources.append(Source(path, found.name, start))
                    unchanged.note_file(path, sources[-1])
            elif not expected:
                unchanged.note_file(path, None)
                result.passed_over.append(str(path))
            elif path.stat().st_size:
                failed.append(FailedFile(str(path), why_unknown(path, formats_named(format))))
        except OSError as error:
            failed.append(failure_of(path, error))
    if not recognised:
        failed += [FailedFile(str(path), "the file is empty") for path in paths if not failed and path.is_file()]
        detail = f"{_shown(failed[0].path)}: {failed[0].cause}" if failed else f"no transcript in {_shown(*paths)}"
        raise EkglogError(f"nothing to import: {detail}; give a transcript or a folder of them")

    sessions: dict[tuple[str, str], list[Source]] = {}
    for source in sorted(sources, key=lambda source: source.start):
        sessions.setdefault((source.format, source.start.session), []).append(source)
    return list(sessions.values())


def _files(paths: list[Path], failed: list[FailedFile], passed_over: str) -> Iterator[tuple[Path, bool]]:
    """Yield each regular file once, and whether it ought to be a transcript."""
    seen: set[str] = set()
    real_folder = cache(os.path.realpath)
    for given in paths:
        in_folder = given.is_dir()
        for path in _walk(given, failed) if in_folder else [given]:
            folder, name = os.path.split(path)
            real = os.path.realpath(path) if os.path.islink(path) else os.path.join(real_folder(folder), name)
            if real in seen or (in_folder and os.path.dirname(real) == passed_over):
                continue
            seen.add(real)
            expected = not in_folder or bool(_TRANSCRIPT_NAME.search(path.name))
            # A pipe cannot be read twice, and opening one may block for good.
            if os.path.isfile(path):
                yield path, expected
            elif expected:
                failed.append(FailedFile(str(path), "not a regular file; save its content to one first"))


def _walk(root: Path, failed: list[FailedFile]) -> Iterator[Path]:
    for folder, folders, names in os.walk(root, onerror=lambda error: failed.append(failure_of(error.filename, error))):
        folders[:] = sorted(name for name in folders if name not in (".git", "node_modules"))
        yield from (Path(folder, name) for name in sorted(names))


def empty_paths(
    given: list[Path], sessions: list[list[Source]], fruitful: set[Path], failed: list[FailedFile]
) -> list[FailedFile]:
    """Return the given paths that yielded no event, and why. One with a failed file has its explanation already."""
    explained = _files_under(chain(fruitful, (Path(each.path) for each in failed)))
    if all(explained[os.path.realpath(path)] for path in given):
        return []
    read = _files_under(source.path for files in sessions for source in files)
    empty = []
    for path in dict.fromkeys(given):
        if explained[real := os.path.realpath(path)]:
            continue
        if not read[real]:
            cause = "no session is in it"
        elif path.is_dir():
            cause = f"no finished call or usable event is in its {count(read[real], 'transcript')}"
        else:
            cause = "no finished call or usable event is in it"
        empty.append(FailedFile(str(path), cause))
    return empty


def _files_under(files: Iterable[Path]) -> Counter[str]:
    """Count the files at or below each real path. A link counts both where it is and where it leads."""

    @cache
    def upwards(path: str) -> list[str]:
        real = Path(os.path.realpath(path))
        return [str(each) for each in (real, *real.parents)]

    places: Counter[str] = Counter()
    for file in files:
        folder, name = os.path.split(file)
        above = upwards(folder)
        itself = upwards(str(file)) if os.path.islink(file) else [os.path.join(above[0], name)]
        places.update({*itself, *above})
    return places


def failure_of(path: Path | str, error: OSError) -> FailedFile:
    return FailedFile(str(path), error.strerror or str(error))


def _shown(*paths: Path | str) -> str:
    return one_line(", ".join(map(str, paths)), 400)
