"""A simulation: agents that follow what ekglog tells them, against the same agents ignoring it.

Each task has a type, and an agent tries strategies until one succeeds, five times at most. Left to itself it picks
at random. In the world with structure each type has one strategy that succeeds 85% of the time and three that
succeed 40%; in the world of noise all succeed 50%. Both arms meet the same tasks, habits and luck.
"""

import random
import tempfile

from benchmarks.generate import START
from ekglog import Workspace

TYPES = ("bugfix", "feature", "migration")
STRATEGIES = ("plan", "probe", "rewrite", "test-first")
AGENTS = ("one", "two", "three")
TASKS = 300
SEEDS = 20


def failed_attempts(seed: int, *, structured: bool, workspace: Workspace | None) -> int:
    world = random.Random(seed)
    best = {name: world.choice(STRATEGIES) for name in TYPES}
    failures = 0
    for number in range(TASKS):
        task = {"task_id": f"t{number}", "task_type": world.choice(TYPES), "agent": world.choice(AGENTS)}
        for attempt in range(5):
            told = None
            if workspace:
                told = workspace.strategy(task["task_type"], task["agent"], task=task["task_id"]).strategy
            strategy = told or random.Random(f"{seed} {number} {attempt}").choice(STRATEGIES)
            chance = (0.85 if strategy == best[task["task_type"]] else 0.4) if structured else 0.5
            passed = random.Random(f"{seed} {number} {attempt} {strategy}").random() < chance
            if workspace:
                workspace.record(
                    **task, strategy=strategy, status="ok" if passed else "error", time=START + number * 600
                )
            if passed:
                break
            failures += 1
    return failures


def main() -> None:
    for world, structured in (("structure", True), ("noise", False)):
        ignoring = following = 0
        for seed in range(SEEDS):
            ignoring += failed_attempts(seed, structured=structured, workspace=None)
            with tempfile.TemporaryDirectory() as folder:
                workspace = Workspace(folder)
                following += failed_attempts(seed, structured=structured, workspace=workspace)
                workspace.close()
        print(f"{world}: {following:,} failed attempts against {ignoring:,} ({following / ignoring - 1:+.1%})")


if __name__ == "__main__":
    main()
