import gzip
import json
import subprocess
import sys

import pytest

from ekglog.clients.readers import objects, records
from ekglog.clients.readers.format import SkippedRecords
from tests.clients.support import bring
from tests.clients.transcripts import exchange, reply, result, use, write
from tests.support import run_json

LARGE = {"messages": [{"role": "user", "content": 'é "}, {" \\ \U0001f600\\'}] * 300}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("in_array", [False, True])
@pytest.mark.parametrize("limit", [5000, 50_000])
def test_an_object_past_the_limit_costs_only_itself(tmp_path, monkeypatch, indent, in_array, limit):
    for name, value in {"_PIECE": 7, "_LARGE": 100, "LONGEST_LINE": limit}.items():
        monkeypatch.setattr(objects, name, value)
    written = [{"a": 1}, LARGE, {"a": 2}]
    parts = [written] if in_array else written
    (tmp_path / "file").write_text("\n".join(json.dumps(part, indent=indent, ensure_ascii=False) for part in parts))
    skipped = SkippedRecords()
    found = [each.record for each in objects.read_objects(tmp_path / "file", skipped)]
    reasons = [reject.reason for reject in skipped.rejects]
    assert (found, reasons) == ((written, []) if limit > 5000 else (written[::2], [records.TOO_LARGE]))


def test_a_transcript_line_past_the_limit_is_named(ws, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "LONGEST_LINE", 2000)
    done = bring(ws, write(tmp_path / "s.jsonl", [*exchange(0, "a", "x" * 3000), *exchange(5, "b")]))
    assert (done.tool_calls, [reject[1:] for reject in done.rejects]) == (1, [(2, records.TOO_LARGE)])


def test_the_refusal_fits_in_400_mb(ws, tmp_path):
    with gzip.open(tmp_path / "big.json.gz", "wb", compresslevel=1) as file:
        file.write('{"messages":[{"role":"user","content":"\U0001f600'.encode() + b"x" * (65 << 20) + b'"}]}')
    script = 'ulimit -v 400000; exec "$0" -m ekglog import --format openai "$1"'
    done = subprocess.run(["sh", "-c", script, sys.executable, file.name], capture_output=True, text=True)
    assert done.returncode == 1 and "big.json.gz: line 1: an object is larger than 64 MiB" in done.stderr


def test_import_counts_failures_as_the_fold_does(ws, tmp_path):
    calls = [("grep x y", "Exit code 1", True), *[("pytest | tail", "=== 1 failed in 2.0s ===", False)] * 2]
    lines = []
    for at, (command, text, error) in enumerate(calls):
        lines += [reply(at, f"m{at}", use(f"c{at}", command=command)), result(at, f"c{at}", text, error=error)]
    assert bring(ws, write(tmp_path / "s.jsonl", lines)).errors == 2
    assert run_json("stats", "--window", "all")["errors"] == 2
