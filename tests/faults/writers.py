"""Writers in processes of their own: the Python API, shell `echo` and Node.

Each strikes its own task, so that task's strikes say whether a line was lost or counted twice. No event has an
id, which would hide a repeat. After each round of two events, a writer adds one byte to its tally file.
"""

import os
import sys
from pathlib import Path

# The log grows with the clock, so on a busy machine fast writers make ever more work for the test that is reading it.
PAUSE_SEC = float(os.environ.get("SOAK_PAUSE", 0.03))
_API = """
import os, sys, time, ekglog
name, workspace, round = sys.argv[1], ekglog.Workspace("."), 0
with open(f"{name}.tally", "ab", buffering=0) as tally:
    while not os.path.exists("stop"):
        round += 1
        workspace.record(task_id=name, status="error", log="disk full", round=round)
        outcome = {"status": "success"} if round % 3 else {"status": "error", "log": "503 overloaded"}
        workspace.record(provider=name, duration_ms=round, **outcome)
        tally.write(b".")
        time.sleep(float(sys.argv[2]))
"""
_SHELL = r"""
round=0
while [ ! -e stop ]; do
    round=$((round + 1)) && start="{\"round\":$round,\"time\":$(date +%s)"
    echo "$start,\"task_id\":\"$1\",\"status\":\"error\",\"log\":\"disk full\"}" >> memory/ekg-events.jsonl
    echo "$start,\"session\":\"$1-$((round / 9))\",\"tool\":\"Read\",\"status\":\"ok\"}" >> memory/ekg-events.jsonl
    printf . >> "$1.tally"
    sleep "$2"
done
"""
_NODE = r"""
const fs = require("fs"), name = process.argv[1];
let round = 0;
const record = (event) =>
  fs.appendFileSync("memory/ekg-events.jsonl", JSON.stringify({ round, time: new Date(), ...event }) + "\n");
setInterval(() => {
  if (fs.existsSync("stop")) process.exit(0);
  round++;
  record({ task_id: name, status: "error", log: "disk full" });
  const outcome = round % 2 ? { status: "success", log: "é".repeat(3000) } : { status: "error", log: "no rule" };
  record({ session: `${name}-${round >> 3}`, tool: "Bash", args: { command: "make" }, ...outcome });
  fs.appendFileSync(`${name}.tally`, ".");
}, 1000 * process.argv[2]);
"""
_COMMANDS = {"api": [sys.executable, "-c", _API], "shell": ["sh", "-c", _SHELL, "sh"], "node": ["node", "-e", _NODE]}


class Writers:
    def __init__(self, processes, kinds):
        self.names = [f"{kind}{number}" for number, kind in enumerate(kinds)]
        self._running = []
        for kind, name in zip(kinds, self.names, strict=True):
            Path(f"{name}.tally").touch()
            self._running.append(processes.start([*_COMMANDS[kind], name, PAUSE_SEC * (2 if kind == "shell" else 1)]))

    def rounds(self):
        return {name: Path(f"{name}.tally").stat().st_size for name in self.names}

    def stop(self):
        Path("stop").touch()
        assert [writer.wait(60) for writer in self._running] == [0] * len(self.names)
        return self.rounds()
