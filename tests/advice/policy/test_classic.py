import json
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.parse.signatures.classic import classic_bytes, classic_signature
from tests.support import error, line, model_call, write


def rows(path):
    return [json.loads(text) for text in path.read_bytes().splitlines()]


def test_every_recorded_signature(data):
    recorded = rows(data / "classic/signatures.jsonl")
    assert [classic_signature(row["text"]) for row in recorded] == [row["signature"] for row in recorded]


def test_every_recorded_answer(data, tmp_path):
    for number, row in enumerate(rows(data / "classic/answers.jsonl")):
        ws = Workspace(tmp_path / str(number))
        write(ws, *(f"{text}\n".encode() for text in row["lines"]), line(status="success") * row["padding"])
        if row["memory_md"]:
            Path(ws.layout.long_term_notes).write_text(row["memory_md"])
        advice = ws.advise(row["task"], row["error"], policy="classic", threshold=row["threshold"])
        assert {key: getattr(advice, key) for key in row["advice"]} == row["advice"]
        for key, text in (("rank", None), ("rank_for_error", row["error"])):
            assert [rank.name for rank in ws.rank(row["candidates"], text, policy="classic")] == row[key]


@pytest.mark.parametrize(
    ("text", "signature"),
    [
        ("  Read D:\\a\\b and /c/d\tat 0xFF, 12 times in 3s ", "read <path> and <path> at <hex>, <n> times in 3s"),
        ("ΟΔΟΣ İ", "οδοσ i"),
        ("x" * 238 + "€", "x" * 238 + "\ufffd\ufffd"),
    ],
)
def test_signature(text, signature):
    assert classic_signature(text) == signature
    assert len(classic_bytes(text)) <= 240


@pytest.mark.parametrize(("padding", "strikes"), [(1997, 3), (1998, 2)])
def test_the_window_holds_2000_events_running_ones_included(ws, padding, strikes):
    write(ws, error() * 3, b"junk\n\n", line(task_id=5, status="error"), line(status="running") * padding)
    assert ws.advise("t1", "disk full", policy="classic").strikes == strikes


def test_fields_count_as_written(ws):
    write(ws, error(), line(task_id="t1", status="failed", log="disk full"), error(), line(taskId="t1", status="error"))
    assert ws.advise("t1", "disk full", policy="classic").strikes == 1


def test_the_memory_link_comes_first_and_needs_no_single_line(ws):
    Path("MEMORY.md").write_text("[ekg_incident]\n\nDISK FULL")
    write(ws, error() * 3)
    assert ws.advise("t1", "disk full", policy="classic").reason[0] == "memory_linked_repeated_error_signature"


def test_rank(ws):
    write(ws, model_call(0, "a", "x", errsig="boom 1"), model_call(0, "b", "x", errsig="other") * 2)
    write(ws, model_call(0, "c", status="suppressed"))
    scores = [
        [(rank.name, rank.score) for rank in ws.rank(list("edcba"), text, policy="classic")]
        for text in (None, "boom 2")
    ]
    assert scores[0] == [("c", 0.2), ("d", 0), ("e", 0), ("a", -1), ("b", -2)]
    assert scores[1][3:] == [("b", -0.8), ("a", -2.5)]
