"""Small tools that many tests share."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

from ekglog.core.times import format_time
from tests.forking import can_fork, run_forked

# 2026-03-01T10:00:00Z
T0 = 1772359200
EKGLOG = [sys.executable, "-m", "ekglog"]
# With this in its environment, no answer of the hook depends on the machine's speed.
PATIENT_HOOK = {"EKGLOG_AUTO_DAEMON": "0", "EKGLOG_HOOK_SECONDS": "120"}
# A statistical test tries this many worlds, and nine in ten must come out right.
SEEDS = range(int(os.environ.get("SOAK_WORLDS", 10)))


def log_of(workspace) -> Path:
    return Path(workspace.layout.log)


def held_in(path: Path) -> bytes:
    """All that a file holds, with what is compressed in it opened up: an archive's lines, or a store's rows."""
    content = path.read_bytes()
    if path.suffix == ".gz":
        return gzip.decompress(content)
    if not path.match("state*.db"):
        return content
    with tempfile.TemporaryDirectory() as folder:
        for part in path.parent.glob(f"{path.name}*"):
            with suppress(FileNotFoundError):
                shutil.copy(part, folder)
        with closing(sqlite3.connect(Path(folder, path.name))) as store:
            is_begun = store.execute("SELECT 1 FROM sqlite_master WHERE name = 'samples'").fetchone()
            for name, sample in store.execute("SELECT * FROM samples").fetchall() if is_begun else ():
                rows = store.execute(f"SELECT value FROM {name}")
                content += b"".join(zlib.decompressobj(-15, sample).decompress(row) for (row,) in rows)
    return content


def line(at=None, **fields) -> bytes:
    return json.dumps(fields if at is None else {"time": format_time(T0 + at), **fields}).encode() + b"\n"


def write(workspace, *lines: bytes):
    """Append as another writer would, with none of ekglog's care."""
    log_of(workspace).parent.mkdir(parents=True, exist_ok=True)
    with log_of(workspace).open("ab") as log:
        log.write(b"".join(lines))


def error(at=None, log="disk full", task_id="t1", **fields) -> bytes:
    return line(at, task_id=task_id, status="error", log=log, **fields)


def shell(at, command, log=None, session="s1", **fields) -> bytes:
    """A shell call, which failed if it has a `log` and no other `status`."""
    fields = {"status": "error" if log else "success", "log": log, **fields}
    return line(at, session=session, tool="Bash", args={"command": command}, **fields)


def file_call(at, tool, path, log=None, session="s1", **fields) -> bytes:
    fields = {"status": "error" if log else "success", "log": log, **fields}
    return line(at, session=session, tool=tool, args={"file_path": path}, **fields)


def model_call(at, provider, log=None, **fields) -> bytes:
    return line(at, provider=provider, **{"status": "error" if log else "success", "log": log, **fields})


def run(*arguments, code=0, prefix=(), **options) -> subprocess.CompletedProcess:
    """Run a command, in a new interpreter if it is started in a special way or from a thread, and else in a fork."""
    words = [*map(str, arguments)]
    if prefix or not can_fork(options):
        done = subprocess.run([*prefix, *EKGLOG, *words], capture_output=True, text=True, timeout=300, **options)
    else:
        done = run_forked(words, timeout=300, **options)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def eventually(condition, patience=120.0):
    give_up = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.02)
    return result


def published(path):
    return json.loads(Path(path).read_bytes()) if Path(path).exists() else {}
