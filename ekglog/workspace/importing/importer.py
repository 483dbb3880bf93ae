"""Appends the events of transcripts that the log does not have yet.

An event is new if its id is and it has not been forgotten, so an import that was cut short is finished by running it
again. What is remembered about files only spares reading them.
"""

import os
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path

from ekglog.clients.readers.format import SkippedRecords
from ekglog.core.system import locked
from ekglog.workspace.facade import Workspace
from ekglog.workspace.importing.appending import append_sessions
from ekglog.workspace.importing.known import stored_ids
from ekglog.workspace.importing.results import ImportResult, Source, Tally
from ekglog.workspace.importing.sources import empty_paths, find_sessions
from ekglog.workspace.importing.unchanged import Unchanged


def import_paths(
    workspace: Workspace,
    paths: Iterable[str | os.PathLike[str]],
    *,
    format: str | None = None,
    narrowed: Iterable[str] = (),
    warn: Callable[[str], None],
    progress: Callable[[int, int], None] | None = None,
    processes: int = 0,
) -> ImportResult:
    """Import transcripts, and folders of them, oldest session first.

    `format` is detected for each file unless given. `warn` is called before anything is written if the import will
    push another writer's recent events out of the classic window. `progress` gets the files done and their total.
    A bad file is listed in the result's `failed`; a missing path, an unknown format or nothing recognised raises
    EkglogError. Of the paths in `narrowed`, a file that all projects share gives only this project's sessions.
    Up to `processes` workers are forked to read a large import, which is safe only in a program with one thread.
    """
    result, skipped_records, layout = ImportResult(), SkippedRecords(), workspace.layout
    fruitful: set[Path] = set()
    given = [Path(os.path.expanduser(path)) for path in paths]
    unchanged = Unchanged(layout, format)
    sessions = find_sessions(given, format, result, layout.derived, unchanged)
    shared = set(map(Path, narrowed))
    sessions = [
        [each._replace(project=layout.root) if each.path in shared else each for each in files] for files in sessions
    ]
    result.files = sum(map(len, sessions))
    files_done = count()

    def report() -> None:
        if progress:
            progress(next(files_done), result.files)

    def add(files: list[Source], tally: Tally) -> None:
        unchanged.note_session(files, tally)
        skipped_records.add(tally.records)
        fruitful.update(tally.fruitful)
        result.failed += tally.failed
        result.forgotten += tally.forgotten

    with locked(layout.import_lock, layout.file_mode()):
        generation = _generation(workspace)
        spared = unchanged.tallies(sessions, generation, partial(stored_ids, workspace))
        if unread := [files for number, files in enumerate(sessions) if number not in spared]:
            append_sessions(workspace, unread, result, processes, warn=warn, advance=report, session_done=add)
        else:
            report()
        for number, tally in spared.items():
            result.duplicates += tally.events
            add(sessions[number], tally)
            for _ in sessions[number]:
                report()
        # A store that was rebuilt meanwhile may lack events that were taken for duplicates.
        if (latest := _generation(workspace)) == generation or not generation:
            unchanged.save(latest)
    result.skipped, result.unfinished = skipped_records.skipped, skipped_records.unfinished
    result.rejects = skipped_records.rejects
    result.empty = empty_paths(given, sessions, fruitful, result.failed)
    return result


def _generation(workspace: Workspace) -> str:
    """Catch up, and return the name of this build of the store. It is empty while there is no log."""
    return workspace.engine.read(lambda store: store.progress["generation"]) if workspace.exists() else ""
