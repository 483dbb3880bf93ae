import gzip
import json
import os
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog import EkglogError, Workspace
from ekglog.workspace.forgetting import Tombstones
from ekglog.workspace.forgetting.blanking import Blanker
from tests.support import T0, error, held_in, line, log_of, run, run_json, shell, write

linux = pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="only Linux tells who has a file open")


def contents(ws):
    files = (path for path in Path(ws.layout.root).rglob("*") if path.is_file())
    return {path: held_in(path) for path in files}


def holders(ws, text):
    return [path.name for path, data in contents(ws).items() if text.lower().encode() in data.lower()]


def events(ws):
    return [json.loads(each) for each in log_of(ws).read_bytes().splitlines() if each.strip()]


def configure(ws, text):
    Path(ws.layout.settings).write_text(text)


@pytest.mark.parametrize("what", [{"session": "s9"}, {"task": "s9"}, {"where": "channel=x"}, {"text": "ZanZibar"}])
def test_the_text_leaves_every_file(ws, what):
    for _ in range(3):
        ws.record(session="s9", channel="x", tool="Bash", args={"command": "go"}, status="error", log="no Zanzibar")
        ws.record(task_id="other", status="error", log="disk full")
        ws.record(session="s9", task_id="s9/sub", channel="x", status="success", summary="visit zanzibar")
        ws.rotate()
    ws.record(session="s9", channel="x", tool="Read", args={"file_path": "zanzibar.txt"}, status="success")
    write(ws, b'{"session":"s9","channel":"x","log":"ZANZIBAR torn', error(task_id="last"))
    configure(ws, "compress_parts = true")
    ws.template.create("s9", name="kept")
    ws.consolidate()
    ws.report()
    assert any(name.endswith(".md") and name[0] == "2" for name in holders(ws, "zanzibar"))
    reader = Workspace(ws.layout.root)
    time.sleep(0.05)
    assert reader.status().events == 11
    found = ws.forget(**what)
    assert (found.events, holders(ws, "zanzibar")) == (7, [])
    assert reader.status().events == (11 if "text" in what else 4)
    assert ws.advise(task="other").strikes == 3
    assert any(name[0] == "2" for name in holders(ws, "task=other") + holders(ws, "task=`other"))
    assert len(ws.template.list()) == ("text" in what)
    reader.close()


def test_it_refuses_without_a_terminal_and_a_dry_run_changes_nothing(ws):
    write(ws, shell(0, "ls"), shell(1, "ls", session="s2"))
    before = contents(ws)
    assert "--yes" in run("forget", "--session", "s1", code=1, input="y\n").stderr
    found = run_json("forget", "--session", "s1", "--dry-run")
    assert (found["events"], found["files"], contents(ws)) == (1, 1, before)
    assert run_json("forget", "--session", "s1", "--yes") == found
    assert [event["session"] for event in events(ws)] == ["s2"]


@pytest.mark.parametrize(
    "what", [{}, {"text": "ab"}, {"text": "status"}, {"text": "2026"}, {"where": "x"}, {"task": " "}, {"before": "x"}]
)
def test_bad_requests_change_nothing(ws, what):
    write(ws, error(0))
    with pytest.raises(EkglogError):
        ws.forget(**what)
    assert log_of(ws).read_bytes() == error(0)


@given(st.text('abéß😀"\\/\n ', max_size=6), st.text('né"\\\n', max_size=4), st.booleans())
def test_a_text_is_blanked_in_any_spelling(middle, around, ascii_only):
    text = f"nQ{middle}zw"
    held = around + text.replace("é", "É").replace("Q", "q") + around
    event = {"status": "error", "log": held, "args": {held: json.dumps([held])}}
    old = json.dumps(event, ensure_ascii=ascii_only).encode()
    new = Blanker(text).blank(old)
    assert len(new) == len(old)
    assert "zw" not in str(json.loads(new))


def test_ids_stay_distinct_and_numbers_stay_valid(ws):
    write(ws, error(id="a-code4711"), error(id="a-CODE4711"), error(id="a-code4711"))
    ws.forget(text="code4711")
    write(ws, error(args={"card": 14711}), error(id=147110), error(id=147111))
    ws.forget(text="4711")
    assert b"4711" not in log_of(ws).read_bytes()
    assert (ws.status().events, ws.status().rejected) == (5, 0)


def test_the_users_own_lines_stay(ws):
    Path("MEMORY.md").write_text("I like Zanzibar.\n")
    assert "MEMORY.md" in run("forget", "--text", "zanzibar", "--yes").stderr
    assert Path("MEMORY.md").read_text() == "I like Zanzibar.\n"


@pytest.mark.parametrize("held", [False, True])
def test_the_mode_the_time_and_an_open_writer_survive(ws, held):
    write(ws, error(), error(task_id="gone"), error(task_id="gone-not"))
    log_of(ws).chmod(0o640)
    os.utime(log_of(ws), (T0, T0))
    with log_of(ws).open("ab" if held else "rb", buffering=0) as writer:
        ws.forget(task="gone")
        assert (log_of(ws).stat().st_mtime, log_of(ws).stat().st_mode & 0o777) == (T0, 0o640)
        if held:
            writer.write(error(task_id="late"))
    assert [event["task_id"] for event in events(ws)] == ["t1", "gone-not", "late"][: 2 + held]


def test_files_that_start_with_blanked_lines_are_not_taken_for_copies(ws):
    with ExitStack() as writers:
        for number in range(3):
            writers.enter_context(log_of(ws).open("ab"))
            write(ws, error(task_id="gone", log="x" * 5000), error(number), error(task_id="gone", log="y" * 500))
            if number < 2:
                ws.rotate()
        ws.forget(task="gone")
    assert ws.status().events == 3


def test_tombstones_filter_without_holding_the_text(ws):
    for what in ({"session": "secret-s"}, {"text": "Zanzíbar"}, {"before": T0}, {"where": "args.host=hidden"}):
        ws.forget(**what)
    assert holders(ws, "secret-s") + holders(ws, "zanz") + holders(ws, "hidden") == []
    keep, event = Tombstones.load(ws.layout).filter, {"time": T0 + 1, "status": "error", "log": "fine"}
    assert keep(event) == event
    for change in ({"session": "secret-s"}, {"time": T0 - 1}, {"args": {"host": "hidden"}}):
        assert keep(event | change) is None
    assert keep(event | {"log": "in ZANZÍBAR!"})["log"] == "in *********!"


def test_an_import_does_not_bring_it_back(ws, tmp_path):
    source = tmp_path / "events.jsonl"
    source.write_bytes(shell(0, "ls", id="1") + shell(1, "cd zanzibar", session="s2", id="zanzibar-2"))
    assert run_json("import", source)["imported"] == 2
    ws.forget(session="s1")
    ws.forget(text="zanzibar")
    assert run_json("import", source)["imported"] == 0
    assert (ws.status().events, holders(ws, "zanzibar")) == (1, [])


def test_keep_days_erases_with_slack_and_keeps_feedback(ws):
    configure(ws, "keep_days = 10")
    ws.forget(keep_days=10)
    edge = time.time() - 10 * 86400
    write(ws, error(time=edge - 60), line(time=edge - 60, kind="feedback", item="i", value="helpful"), error())
    assert ws.sync().events == 2
    write(ws, error(time=edge - 60))
    assert ws.sync().events == 3
    write(ws, error(time=edge - 86400))
    assert ws.sync().events == 2
    assert Tombstones.load(ws.layout).filter({"time": edge - 60, "status": "error"}) is None


@linux
def test_a_part_is_compressed_once_its_writer_has_let_go(ws):
    configure(ws, "compress_parts = true")
    with log_of(ws).open("ab", buffering=0) as writer:
        writer.write(error(0))
        part = ws.rotate()
        ws.sync()
        writer.write(error(1))
    assert ws.sync().events == 2
    assert not os.path.exists(part)
    assert gzip.decompress(Path(f"{part}.gz").read_bytes()) == error(0) + error(1)
