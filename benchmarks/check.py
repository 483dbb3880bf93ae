"""Asks `check` before every call of real projects, in order: how many of the calls that it warned of then failed?"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import orjson

from benchmarks.data import DATA
from benchmarks.replay import Remark, sessions_in, show
from ekglog import Workspace


def play(transcripts: Path, workspace: Workspace, *, verbose: bool) -> Counter:
    counts = Counter()
    workspace.layout.create()
    with open(workspace.layout.log, "ab", buffering=0) as log:
        for event in (event for events in sessions_in(transcripts) for event in events if event["kind"] != "llm"):
            if event["kind"] == "tool":
                place = {"agent": event["agent"], "checkout": event.get("checkout")}
                answer = workspace.check(event["tool"], event.get("args", {}), **place)
                counts["calls"] += 1
                if answer.verdict == "warn":
                    counts.update(["warned", event["status"]])
                    if verbose:
                        show(Remark(answer.message, [event]), 1)
            log.write(orjson.dumps(event) + b"\n")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", help="the names of the projects; by default all")
    parser.add_argument("--show", action="store_true", help="print every warning under its call")
    options = parser.parse_args()
    for name in options.projects or sorted(path.name for path in (DATA / "projects").iterdir()):
        with tempfile.TemporaryDirectory() as folder:
            counts = play(DATA / "projects" / name / "sessions", Workspace(folder), verbose=options.show)
        ends = f"{counts['error']} failed, {counts['success']} passed, {counts['cancelled']} never ran"
        print(f"{name}: warned of {counts['warned']} of {counts['calls']} calls; {ends}")


if __name__ == "__main__":
    main()
