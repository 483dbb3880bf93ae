"""How often each policy would have escalated during recorded runs, by whether the run passed in the end."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import orjson

from benchmarks.data import DATA
from ekglog import Workspace
from ekglog.advice.policy.classic import count_strikes


def read_runs(path: Path) -> list[tuple[list[dict], bool]]:
    """Each run's calls, and the benchmark's verdict."""
    sessions = defaultdict(list)
    for line in path.read_bytes().splitlines():
        event = orjson.loads(line)
        sessions[event["session"]].append(event)
    return [(events[:-1], events[-1]["status"] == "success") for events in sessions.values()]


def classic_escalates(calls: list[dict]) -> bool:
    return any(
        count_strikes(calls[: done + 1], call.get("log", "")) >= 3
        for done, call in enumerate(calls)
        if call["status"] == "error"
    )


def first_escalation(calls: list[dict]):
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        try:
            for call in calls:
                workspace.record(**call)
                if (advice := workspace.advise(call["session"])).should_escalate:
                    return advice
        finally:
            workspace.close()
    return None


def main() -> None:
    print(f"{'runs':<18}{'verdict':<9}{'total':>6}{'classic':>9}{'ekglog':>8}")
    for path in sorted((DATA / "runs").glob("*.jsonl")):
        counts = {True: Counter(), False: Counter()}
        for calls, passed in read_runs(path):
            counts[passed].update(total=1, classic=classic_escalates(calls), ekglog=bool(first_escalation(calls)))
        for passed, count in counts.items():
            verdict = "passed" if passed else "failed"
            print(f"{path.stem:<18}{verdict:<9}{count['total']:>6}{count['classic']:>9}{count['ekglog']:>8}")


if __name__ == "__main__":
    main()
