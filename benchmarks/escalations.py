"""Prints every escalation that the hook gives on the real projects, under the calls that led to it."""

import tempfile
from pathlib import Path

from benchmarks.data import DATA
from benchmarks.replay import replay, show

_OPENINGS = ("ekglog: The same ", "ekglog: A rule ")


def main() -> None:
    for project in sorted((DATA / "projects").iterdir()):
        with tempfile.TemporaryDirectory() as folder:
            played = list(replay(project / "sessions", Path(folder)))
        found = [remark for session in played for remark in session.remarks if remark.text.startswith(_OPENINGS)]
        print(f"{project.name}: {len(found)} escalations in {len(played)} sessions")
        for remark in found:
            show(remark, 12)


if __name__ == "__main__":
    main()
