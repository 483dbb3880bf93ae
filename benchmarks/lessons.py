"""Replays real projects in order: of the mistakes that came again, how many did the brief name beforehand?"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

import orjson

from benchmarks.data import DATA
from benchmarks.replay import PlayedSession, replay, show

_POINTS = 5


def score(project: Path, played: list[PlayedSession]) -> Counter:
    """Count the third and later sessions of each listed mistake, and those whose brief matched it."""
    briefs, counts = {session.name: session.brief for session in played}, Counter()
    for mistake in map(orjson.loads, (project / "mistakes.jsonl").read_bytes().splitlines()):
        sort = "rules" if mistake["kind"] == "rule" else "calls"
        for session in mistake["sessions"][2:]:
            counts[sort] += 1
            counts[f"{sort} named"] += bool(re.search(mistake["named_by"], briefs.get(session, "")))
    return counts


def describe(counts: Counter) -> str:
    shares = (f"{sort} {counts[f'{sort} named']} of {counts[sort]}" for sort in ("calls", "rules"))
    return ", ".join(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", help="the names of the projects; by default all with a list of mistakes")
    parser.add_argument("--show", action="store_true", help="print the brief at five points, and every remark")
    options, total = parser.parse_args(), Counter()
    for name in options.projects or sorted(path.parent.name for path in DATA.glob("projects/*/mistakes.jsonl")):
        with tempfile.TemporaryDirectory() as folder:
            played = list(replay(DATA / "projects" / name / "sessions", Path(folder)))
        total += (counts := score(DATA / "projects" / name, played))
        longest = max(len(session.brief) for session in played)
        print(f"{name}: named {describe(counts)}; the longest brief has {longest} characters")
        for point in range(1, _POINTS + 1) if options.show else ():
            number = len(played) * point // _POINTS
            print(f"\nSession {number}: {played[number - 1].brief}\n")
        for remark in (remark for session in played for remark in session.remarks) if options.show else ():
            show(remark, 1)
    print(f"all: named {describe(total)}")


if __name__ == "__main__":
    main()
