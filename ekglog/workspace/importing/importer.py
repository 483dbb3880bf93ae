"""Appends the events of transcripts that the log does not have yet.

An event is new if its id is and it has not been forgotten, so an import that was cut short is finished by running it
again. What is remembered about files only spares reading them.
"""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ekglog.clients.formats.recognition import formats_named
from ekglog.clients.readers.format import LISTED_REJECTS
from ekglog.core.system import locked
from ekglog.core.text import count
from ekglog.workspace.facade import Workspace
from ekglog.workspace.importing.appending import append_new
from ekglog.workspace.importing.reading import read_sessions
from ekglog.workspace.importing.results import FailedFile, File, ImportResult
from ekglog.workspace.importing.sources import check_any_recognised, find_sessions, list_files
from ekglog.workspace.importing.unchanged import Unchanged


def import_paths(
    workspace: Workspace,
    paths: Iterable[str | os.PathLike[str]],
    *,
    format: str | None = None,
    narrowed: Iterable[str] = (),
    warn: Callable[[str], None],
    progress: Callable[[int, int], None] | None = None,
) -> ImportResult:
    """Import transcripts, and folders of them, oldest session first.

    `format` is detected for each file unless given. `warn` is called before anything is written if the import will
    push another writer's recent events out of the classic window. `progress` gets the files read and those to read.
    A bad file is listed in the result's `failed`; a missing path, an unknown format or nothing recognised raises
    EkglogError. Of the paths in `narrowed`, a file that all projects share gives only this project's sessions.
    """
    layout, forced = workspace.layout, formats_named(format)
    given = list(dict.fromkeys(Path(os.path.expanduser(path)) for path in paths))
    files = list_files(given, layout.derived)
    unchanged = Unchanged(workspace, format)
    sessions = find_sessions([file for file in files if not file.tally.failure and not unchanged.recall(file)], forced)
    check_any_recognised(given, files)
    # So far only the unchanged files have a count of events.
    result = ImportResult(duplicates=sum(file.tally.events for file in files))
    done, to_read = itertools.count(), sum(map(len, sessions))

    def report() -> None:
        if progress:
            progress(next(done), to_read)

    os.makedirs(layout.derived, exist_ok=True)
    with locked(layout.import_lock, layout.file_mode()):
        report()
        append_new(workspace, read_sessions(layout, sessions, set(map(Path, narrowed)), result, report), result, warn)
        unchanged.save()
    for file in files:
        _add_tally(file, result)
    result.empty = list(_empty_paths(given, files))
    return result


def _add_tally(file: File, result: ImportResult) -> None:
    tally = file.tally
    result.files += tally.has_session
    result.skipped += tally.skipped
    result.unfinished += tally.unfinished
    result.rejects += tally.rejects[: LISTED_REJECTS - len(result.rejects)]
    if tally.failure:
        result.failed.append(FailedFile(str(file.path), tally.failure))
    elif not tally.is_recognised and not file.is_expected:
        result.passed_over.append(str(file.path))


def _empty_paths(given: list[Path], files: list[File]) -> Iterator[FailedFile]:
    """Yield the given paths that yielded no event, and why. One with a failed file has its explanation already."""
    explained = {path for file in files if file.tally.events or file.tally.failure for path in file.given}
    transcripts = Counter(path for file in files if file.tally.has_session for path in file.given)
    for path in given:
        if path not in explained:
            place = f"its {count(transcripts[path], 'transcript')}" if path.is_dir() else "it"
            cause = f"no finished call or usable event is in {place}" if transcripts[path] else "no session is in it"
            yield FailedFile(str(path), cause)
