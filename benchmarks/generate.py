"""A seeded log: events of about 200 bytes, half tool and half model calls, 10% errors with varying ids."""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

import orjson

from ekglog.core.times import format_time

START = 1_767_225_600
SESSIONS_AT_ONCE = 20
EVENTS_PER_SESSION = 200
_MODELS = (("alpha", "alpha-large"), ("alpha", "alpha-small"), ("beta", "beta-pro"), ("gamma", "gamma-2"))
_COMMANDS = ("pytest tests/test_{}.py -q", "git diff src/{}.py", "rg -n {} src", "npm run lint", "git status")
_MODULES = tuple(f"{area}_{part}" for area in ("cart", "user", "order", "auth") for part in ("api", "db", "view"))
_TOOL_ERRORS = (
    "ModuleNotFoundError: No module named '{module}'",
    "Command timed out after {number}s (pid {pid})",
    "open /tmp/tmp{token}/out.json: no such file or directory",
)
_MODEL_ERRORS = (
    "429 Rate limit reached. Try again in {number}s (req_{token})",
    "500 Internal server error (req_{token})",
    "529 Overloaded (req_{token})",
)


def events(count: int, *, seed: int = 1, ids: bool = False) -> Iterator[dict]:
    rng = random.Random(seed)
    sessions = list(range(SESSIONS_AT_ONCE))
    for number in range(count):
        slot = rng.randrange(SESSIONS_AT_ONCE)
        if rng.random() < 1 / EVENTS_PER_SESSION:
            sessions[slot] = max(sessions) + 1
        event = {"time": format_time(START + number / 4), "session": f"session-{sessions[slot]:06}", "agent": "coder"}
        module, failed = rng.choice(_MODULES), rng.random() < 0.1
        if number % 2:
            provider, model = rng.choice(_MODELS)
            event |= {"provider": provider, "model": model, "tokens_in": rng.randrange(500, 90_000)}
            event["tokens_out"] = rng.randrange(20, 4000)
        elif rng.random() < 0.5:
            event |= {"tool": "Bash", "args": {"command": rng.choice(_COMMANDS).format(module)}, "exit_code": +failed}
        else:
            event |= {"tool": rng.choice(("Read", "Edit")), "args": {"file_path": f"src/shop/services/{module}.py"}}
        event |= {"status": "error" if failed else "success", "duration_ms": rng.randrange(5, 9000)}
        if failed:
            varying = {"number": rng.randrange(1, 60), "pid": rng.randrange(99_999), "token": rng.randbytes(8).hex()}
            event["log"] = rng.choice(_MODEL_ERRORS if number % 2 else _TOOL_ERRORS).format(module=module, **varying)
        if ids:
            event["id"] = rng.randbytes(12).hex()
        yield event


def all_distinct(count: int) -> Iterator[dict]:
    """The worst case for the store: failing calls, no two of which share a task, a tool or an error."""
    for number in range(count):
        word = str(number).translate(str.maketrans("0123456789", "abcdefghij"))
        names = {"task_id": f"task-{word}", "tool": f"tool_{word}", "log": f"No module named '{word}'"}
        yield {"time": format_time(START + number), "status": "error", **names}


def write_log(workspace: Path, count: int, *, ids: bool = False, distinct: bool = False) -> Path:
    log = workspace / "memory" / "ekg-events.jsonl"
    log.parent.mkdir(parents=True)
    with log.open("wb") as file:
        written = all_distinct(count) if distinct else events(count, ids=ids)
        file.writelines(orjson.dumps(event) + b"\n" for event in written)
    return log


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--ids", action="store_true", help="give every event an id")
    options = parser.parse_args()
    print(write_log(options.workspace, options.events, ids=options.ids))
