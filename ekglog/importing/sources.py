"""Turns the paths that the user gave into sessions, oldest first, each a stream of events in time order."""

from __future__ import annotations

import heapq
import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ekglog.base.errors import EkglogError
from ekglog.base.text import count, one_line
from ekglog.events import Event
from ekglog.importing.formats import ALIASES, FORMATS
from ekglog.readers.format import FileStart, Format, SkippedRecords, event_time
from ekglog.readers.objects import check_not_one_oversized, read_objects
from ekglog.readers.records import TOO_LARGE, read_records
from ekglog.readers.sqlite_copy import is_database

if TYPE_CHECKING:
    from ekglog.importing.unchanged import Unchanged

# Clients keep notes, settings and saved output beside their transcripts. Only a file that is named like a
# transcript, or that the user named, is worth a complaint.
_TRANSCRIPT_NAME = re.compile(r"(?i)\.(?:jsonl|ndjson)(?:[.-]\d[\dTZ_.:-]*)?(?:\.(?:gz|zstd?|xz|bz2))?$")


class Source(NamedTuple):
    path: Path
    format: Format
    start: FileStart


class FailedFile(NamedTuple):
    path: str
    cause: str


def find_sessions(
    paths: list[Path], format: str | None, failed: list[FailedFile], passed_over: str, unchanged: Unchanged
) -> list[list[Source]]:
    """Return the files of each session, all sorted by their start. Files that cannot be used are added to `failed`.

    The folder `passed_over` is not searched: closing a file there would release this process's locks on it.
    """
    # A client's name may be both a format, its database, and an alias for the format of its older files.
    names = dict.fromkeys((format.lower(), ALIASES.get(format.lower(), ""))) if format else {}
    forced = [FORMATS[name] for name in names if name in FORMATS]
    known = ", ".join(FORMATS)
    if format is not None and not forced:
        raise EkglogError(f"unknown format {one_line(format.lower())!r}; use one of: {known}")
    for path in paths:
        if not os.path.exists(path):
            raise EkglogError(f"{_shown(path)} does not exist; give a transcript or a folder of them")

    sources: list[Source] = []
    recognised = False
    for path, expected in _files(paths, failed, os.path.realpath(passed_over)):
        if (recalled := unchanged.recall(path, expected)) is not None:
            sources += recalled
            recognised = recognised or bool(recalled)
            continue
        try:
            if expected or path.name.lower().endswith((".json", ".json.gz", ".json.zst")):
                # Asked first, or every format would read the whole of it again.
                check_not_one_oversized(path)
            if found := _recognise(path, forced, expected):
                recognised = True
                if start := found.start(path):
                    sources.append(Source(path, found, start))
                    unchanged.note_file(path, sources[-1])
            elif not expected:
                unchanged.note_file(path, None)
            elif path.stat().st_size:
                failed.append(
                    FailedFile(str(path), _why_unknown(path, ", ".join(each.name for each in forced) or known))
                )
        except OSError as error:
            failed.append(_failure(path, error))
    if not recognised:
        failed += [FailedFile(str(path), "the file is empty") for path in paths if not failed and path.is_file()]
        detail = f"{_shown(failed[0].path)}: {failed[0].cause}" if failed else f"no transcript in {_shown(*paths)}"
        raise EkglogError(f"nothing to import: {detail}; give a transcript or a folder of them")

    sessions: dict[tuple[str, str], list[Source]] = {}
    for source in sorted(sources, key=lambda source: source.start):
        sessions.setdefault((source.format.name, source.start.session), []).append(source)
    return list(sessions.values())


def _files(paths: list[Path], failed: list[FailedFile], passed_over: str) -> Iterator[tuple[Path, bool]]:
    """Yield each regular file once, and whether it ought to be a transcript."""
    seen: set[str] = set()
    for given in paths:
        in_folder = given.is_dir()
        for path in _walk(given, failed) if in_folder else [given]:
            if (real := os.path.realpath(path)) in seen or (in_folder and os.path.dirname(real) == passed_over):
                continue
            seen.add(real)
            expected = not in_folder or bool(_TRANSCRIPT_NAME.search(path.name))
            # A pipe cannot be read twice, and opening one may block for good.
            if os.path.isfile(path):
                yield path, expected
            elif expected:
                failed.append(FailedFile(str(path), "not a regular file; save its content to one first"))


def _walk(root: Path, failed: list[FailedFile]) -> Iterator[Path]:
    for folder, folders, names in os.walk(root, onerror=lambda error: failed.append(_failure(error.filename, error))):
        folders[:] = sorted(name for name in folders if name not in (".git", "node_modules"))
        yield from (Path(folder, name) for name in sorted(names))


def _recognise(path: Path, forced: list[Format], expected: bool) -> Format | None:
    try:
        if not forced:
            sure = (candidate for candidate in FORMATS.values() if candidate.detect(path))
            likely = (each for each in FORMATS.values() if expected and each.might_be and each.might_be(path))
            return next(chain(sure, likely), None)
        return next((each for each in forced if each.detect(path) or (expected and each.start(path))), None)
    except OSError:
        if expected:
            raise
        return None


def _why_unknown(path: Path, formats: str) -> str:
    """Explain why a file was not recognised.

    A transcript that an editor or `jq` has reformatted gets its own remedy.
    """
    if is_database(path):
        return f"an SQLite database, but not with the tables of a known format ({formats})"
    skipped_records = SkippedRecords()
    first = next(read_objects(path, skipped_records), None)
    if large := next((reject for reject in skipped_records.rejects if reject.reason == TOO_LARGE), None):
        return f"line {large.line}: {large.reason}"
    looks_right = first and not skipped_records.rejects and first.record.keys() & {"sessionId", "payload"}
    if first and looks_right and not any(read_records(path, first=1)):
        flatten = "jq -c '.[]'" if first.array else "jq -c ."
        return f"a client's transcript has one JSON object a line, which `{flatten}` restores"
    torn = next((reject for reject in skipped_records.rejects[:1] if "invalid JSON" in reject.reason), None)
    return f"not a transcript in a known format ({formats})" + (f"; line {torn.line}: {torn.reason}" if torn else "")


def session_events(
    sources: list[Source],
    skipped_records: SkippedRecords,
    failed: list[FailedFile],
    file_done: Callable[[], None],
    fruitful: set[Path],
) -> Iterator[Event]:
    """Yield the files' events, merged by time. A file is opened when its time comes: a session can have hundreds.

    Each file that yields an event is added to `fruitful`.
    """

    def read(source: Source) -> Iterator[Event]:
        try:
            for event in source.format.events(source.path, skipped_records):
                fruitful.add(source.path)
                yield event
        except OSError as error:
            failed.append(_failure(source.path, error))
        file_done()

    def advance(number: int, stream: Iterator[Event]) -> None:
        if (event := next(stream, None)) is not None:
            heapq.heappush(heads, (event_time(event), number, event, stream))

    heads: list[tuple[float, int, Event, Iterator[Event]]] = []
    unopened = deque(enumerate(sources))
    while heads or unopened:
        if unopened and (not heads or unopened[0][1].start.time <= heads[0][0]):
            number, source = unopened.popleft()
            advance(number, read(source))
        else:
            _, number, event, stream = heapq.heappop(heads)
            yield event
            advance(number, stream)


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


def _failure(path: Path | str, error: OSError) -> FailedFile:
    return FailedFile(str(path), error.strerror or str(error))


def _shown(*paths: Path | str) -> str:
    return one_line(", ".join(map(str, paths)), 400)
