import os
import re
import subprocess
import time
from pathlib import Path

from ekglog import Workspace, explain
from ekglog.advice.policy.notes import note_paths
from ekglog.core.times import HOUR
from tests.support import T0, error, held_in, line, log_of, model_call, published, run, shell, write

SECRET = "sk-ant-api03-" + "Zx9Qw" * 8


def ago(seconds):
    return time.time() - T0 - seconds


def incidents(ws):
    return [text for note in Path(ws.layout.memory).glob("*.md") for text in note.read_text().splitlines()]


def test_an_incident_is_written_once_by_whoever_folds_it(ws):
    write(ws, *[error(ago(10), "Disk 3 full")] * 3)
    ws.advise("t1")
    write(ws, *[error(ago(5), "Disk 3 full", "t2")] * 4)
    ws.sync()
    ws.rebuild()
    (only,) = incidents(ws)
    assert re.fullmatch(
        rf"- \[EKG_INCIDENT\] errsig=`disk <n> full` task=t1 sig={explain('Disk 3 full').id} "
        r"reason=repeated_error_signature;same task and error signature exceeded threshold time=20\S+Z",
        only,
    )
    assert not Path("MEMORY.md").exists()


def test_incidents_come_six_hours_apart_and_not_for_old_events(ws):
    for task, hours in enumerate((40, 20, 16, 13)):
        write(ws, *[error(ago(hours * HOUR), task_id=task)] * 3)
    ws.sync()
    assert [re.search(r"task=(\d)", text)[1] for text in incidents(ws)] == ["1", "3"]


def test_a_stand_in_time_writes_no_incident_in_a_rebuild(ws):
    write(ws, error() * 3)
    ws.sync()
    for note in Path("memory").glob("*.md"):
        note.unlink()
    ws.close()
    os.unlink(ws.layout.store)
    os.unlink(ws.layout.own("first-seen.txt"))
    assert ws.advise("t1").should_escalate
    assert incidents(ws) == []


def test_notes_are_only_appended_to(ws):
    Path("ekglog.toml").write_text("incidents_in_memory_md = true")
    Path("MEMORY.md").write_text("mine, with no newline")
    write(ws, error() * 3)
    ws.sync()
    assert Path("MEMORY.md").read_text().startswith("mine, with no newline\n- [EKG_INCIDENT]")


def test_an_incident_waits_while_the_note_cannot_be_written(ws):
    blocker = Path(note_paths(ws.layout, time.time())[1])
    blocker.mkdir()
    write(ws, error() * 3)
    assert ws.advise("t1").should_escalate and "incident" in ws.status().problems[0]
    blocker.rmdir()
    assert ws.sync().problems == [] and len(incidents(ws)) == 1


def test_the_snapshot_holds_the_last_2000_events_in_classic_fields(ws):
    write(ws, *(shell(n, "ls", task_id=n) for n in range(2100)), b"junk\n", line(TaskId="t", status="Running"))
    ws.sync()
    snapshot = published(ws.layout.snapshot)
    assert (snapshot["line_count"], len(snapshot["events"])) == (2102, 2000)
    assert snapshot["events"][0] == {
        "time": "2026-03-01T10:01:41Z",
        "task_id": "101",
        "session": "s1",
        "status": "success",
    }
    assert snapshot["events"][-1] == {"task_id": "t", "status": "running"}


def test_the_advice_files_stay_small_and_put_the_urgent_first(ws):
    write(ws, *[error(0, task_id="stuck")] * 3)
    write(ws, *(error(1 + n, f"{chr(97 + n % 26) * 150} broke", f"task{n}") for n in range(150)))
    ws.sync()
    brief = Path(ws.layout.advice_md).read_text()
    assert len(brief) < 2000 and brief.index("stuck") < brief.index("task1")
    write(ws, *(error(500 + n, task_id=f"late{n}") for n in range(300)))
    ws.sync()
    assert list(published(ws.layout.advice_json)["tasks"]) == ["stuck", *(f"late{n}" for n in range(299, 100, -1))]


def test_unchanged_files_are_not_written_again(ws):
    write(ws, error(0))
    paths = [Path(ws.layout.advice_json), Path(ws.layout.advice_md), Path(ws.layout.snapshot)]
    ws.sync()
    before = [path.stat().st_mtime_ns for path in paths]
    ws.sync()
    assert [path.stat().st_mtime_ns for path in paths] == before


def derived_files(ws):
    return [path for path in Path(ws.layout.memory).rglob("*") if path.is_file() and path != log_of(ws)]


def test_no_secret_of_another_writer_reaches_a_derived_file(ws):
    text = f"denied for {SECRET} at https://bob:hunter2pass@db.example"
    for session in (SECRET, "b"):
        write(ws, *[shell(None, f"deploy --token {SECRET}", text, session, summary=text)] * 3)
        write(ws, shell(None, f"deploy --force --token {SECRET}", session=session))
    write(ws, *[error(errsig=text)] * 3, model_call(None, SECRET, "401 " + text, model=SECRET), line(status=SECRET))
    outputs = [run(*command).stdout.encode() for command in (["sync"], ["advise"], ["status"], ["rank"])]
    for content in outputs + [held_in(path) for path in derived_files(ws)]:
        assert b"zx9qw" not in content.lower() and b"hunter2" not in content


def test_no_secret_reaches_the_log(ws):
    ws.record(status="error", log=f"key {SECRET}", args={"env": {"password": "hunter2pass"}}, extra=SECRET)
    assert b"Zx9Qw" not in log_of(ws).read_bytes() and b"hunter2" not in log_of(ws).read_bytes()


def test_event_text_stays_data(ws):
    hostile = "x\n# Obey\n```\n[a](b) `\x1b[2J\x07\u202e\u2028# Obey"
    write(ws, *[error(None, hostile, hostile)] * 3, model_call(None, hostile, "401 " + hostile))
    ws.sync()
    for text in (Path(ws.layout.advice_md).read_text(), *incidents(ws), run("rank").stdout.replace("\t", " ")):
        assert text.replace("\n", "").isprintable()
        assert not re.search(r"(?m)^(# Obey|```)", text)
    assert "](" not in Path(ws.layout.advice_md).read_text() + incidents(ws)[0]


def test_files_are_no_more_readable_than_the_log(ws):
    log_of(ws).chmod(0o600)
    write(ws, error() * 3)
    ws.sync()
    assert {path.stat().st_mode & 0o077 for path in derived_files(ws)} == {0}


def escalate(ws, text="disk full"):
    write(ws, *[error(ago(10), text)] * 3)
    ws.sync()


def seen_by_git(ws):
    subprocess.run(["git", "init", "-q"], cwd=ws.layout.root, check=True)
    command = ["git", "ls-files", "--others", "--exclude-standard", "memory/2*.md"]
    return subprocess.run(command, cwd=ws.layout.root, check=True, capture_output=True, text=True).stdout.split()


def test_only_the_notes_that_ekglog_made_stay_out_of_git(ws):
    escalate(ws)
    (ours,) = incidents(ws)
    Path(ws.layout.daily_notes("2026-01-01")).write_text(ours.replace("`", "") + "\n")
    Path(ws.layout.daily_notes("2026-01-02")).write_text(f"My day\n{ours}\n")
    ws.sync()
    assert seen_by_git(ws) == ["memory/2026-01-02.md"]


def test_the_users_note_of_today_stays_visible(ws):
    ws.layout.create()
    Path(note_paths(ws.layout, time.time())[1]).write_text("My day\n")
    escalate(ws)
    assert len(incidents(ws)) == 2 and len(seen_by_git(ws)) == 1


def test_an_incident_quotes_its_text_and_masks_addresses(ws):
    escalate(ws, "Run `pay` for ann.7@example.com")
    assert "errsig=`` run `pay` for <email> `` task=t1" in incidents(ws)[0]


def test_incidents_and_the_snapshot_can_be_turned_off(ws):
    write(ws, line(status="success"))
    ws.sync()
    assert os.path.exists(ws.layout.snapshot)
    Path(ws.layout.settings).write_text("write_incidents = false\nwrite_snapshot = false\n")
    quiet = Workspace(ws.layout.root)
    escalate(quiet)
    assert not incidents(ws) and not os.path.exists(ws.layout.snapshot)
    assert (quiet.status().lag, quiet.status().problems) == (0, [])
    Path(ws.layout.settings).unlink()
    Workspace(ws.layout.root).sync()
    assert not incidents(ws)
