"""Undated lines keep the time at which they were first seen."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


def test_times_outlast_rotation_forgetting_and_a_rebuild(tmp_path):
    log = tmp_path / "memory/ekg-events.jsonl"
    log.parent.mkdir()

    def run(*words):
        command = [Path(sys.executable).with_name("ekglog"), *words, "--workspace", tmp_path]
        return subprocess.run(command, text=True, capture_output=True).stdout

    def fail(*tasks, days_ago=0):
        with log.open("a") as file:
            file.writelines(json.dumps({"task_id": task, "status": "error", "log": "boom"}) + "\n" for task in tasks)
        os.utime(log, (time.time() - days_ago * 86400,) * 2)
        run("sync")

    fail(*["gone", "old", "again"] * 3, days_ago=40)
    fail("other")
    log.rename(f"{log}.1")
    fail("again", "again", "again")
    run("forget", "--task", "gone", "--yes")
    assert not any("gone" in part.read_text() for part in log.parent.glob("ekg-events*"))
    run("rebuild")
    answers = [json.loads(run("advise", "--task", task, "--json")) for task in ("old", "again")]
    assert [answer["strikes"] for answer in answers] == [0, 3]

    # A rebuild is the first to see these, which have the numbers and the task of rotated lines.
    log.rename(f"{log}.0")
    log.write_text((json.dumps({"task_id": "old", "status": "error", "log": "another"}) + "\n") * 6)
    run("rebuild")
    assert json.loads(run("advise", "--task", "old", "--json"))["strikes"] == 6
