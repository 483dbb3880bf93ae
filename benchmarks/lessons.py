"""Replays real sessions in order: of the errors that an earlier session had hit, how many did the brief name?"""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import orjson

from benchmarks.data import DATA
from ekglog import Workspace
from ekglog.fold.prepare import prepare
from ekglog.importing import import_paths
from ekglog.lessons.ranking import TOP_LESSONS
from ekglog.signatures import family_of


def sessions_of(transcripts: Path, folder: Path) -> list[list[dict]]:
    workspace = Workspace(folder)
    import_paths(workspace, [transcripts], warn=print)
    sessions = defaultdict(list)
    for line in Path(workspace.layout.log).read_bytes().splitlines():
        event = orjson.loads(line)
        sessions[event["session"]].append(event)
    return list(sessions.values())


def errors_in(session: list[dict]) -> list[str]:
    events = [prepare(event, float("inf"), "") for event in session if event["kind"] == "tool"]
    return [family_of(event.signature.text)[0] for event in events if event.status == "error"]


def main() -> None:
    counts, seen = Counter(), set()
    with tempfile.TemporaryDirectory() as folder:
        replay = Workspace(Path(folder, "replay"))
        for session in sessions_of(DATA / "transcripts/claude-code/context-evaluator", Path(folder, "source")):
            brief, errors = {lesson.id: lesson for lesson in replay.lessons()[:TOP_LESSONS]}, errors_in(session)
            for error in errors:
                fixed = error in brief and brief[error].fix is not None
                counts.update(errors=1, repeated=int(error in seen), named=int(error in brief), fixed=int(fixed))
            seen.update(errors)
            for event in session:
                replay.record(**event)
        print(f"{counts['errors']} tool errors, of which {counts['repeated']} had come in an earlier session")
        for label, key in (("named in the brief beforehand", "named"), ("named with a fix", "fixed")):
            print(f"{label}: {counts[key]} ({counts[key] / counts['repeated']:.0%}); the classic policy has no brief")
        print(*(lesson.message for lesson in replay.lessons()), sep="\n")


if __name__ == "__main__":
    main()
