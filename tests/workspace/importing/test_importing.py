import gzip
import json
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.core.errors import EkglogError
from ekglog.core.times import DAY, format_time
from ekglog.workspace.importing import import_paths
from tests.clients.transcripts import exchange, prompt, reply, result, use, write


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "transcripts"
    path.mkdir()
    return path


def run(workspace, *paths, warn=pytest.fail, **options):
    return import_paths(workspace, paths, warn=warn, **options)


def logged(workspace):
    return [json.loads(line) for line in Path(workspace.layout.log).read_bytes().splitlines()]


def calls(count, **extra):
    return [line for number in range(count) for line in exchange(2 * number, f"c{number}", **extra)]


def test_only_what_is_new_is_added(workspace, folder):
    lines = [prompt(0, "fix it"), *exchange(1, "c1", "boom", error=True), reply(3, "m2", use("c2"))]
    path = write(folder / "s1.jsonl", lines)
    before = path.read_bytes()
    first = run(workspace, path)
    assert (first.imported, first.tool_calls, first.model_calls, first.errors, first.unfinished) == (3, 1, 2, 1, 1)
    assert path.read_bytes() == before
    assert {event["source"] for event in logged(workspace)} == {"import"}

    again = run(workspace, folder, path)
    assert (again.imported, again.duplicates, again.sessions) == (0, 3, 0)

    write(path, [*lines, result(4, "c2")])
    assert run(workspace, folder).imported == 1
    assert len(logged(workspace)) == 4


def test_sessions_go_in_oldest_first_with_their_subagents_in_between(workspace, folder):
    write(folder / "a.jsonl", exchange(5, "late", session="s2"))
    write(folder / "s1.jsonl", [*exchange(0, "before"), *exchange(8, "after")])
    write(folder / "s1/subagents/agent-x.jsonl", exchange(3, "inside", isSidechain=True, agentId="x"))
    steps = []
    done = run(workspace, folder, progress=lambda *step: steps.append(step))
    order = [event["id"].rpartition(":")[2] for event in logged(workspace) if "tool" in event]
    assert order == ["before", "inside", "after", "late"]
    assert (done.files, done.sessions) == (3, 2)
    assert steps == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_copies_are_counted_once_across_batches(workspace, folder):
    write(folder / "s1.jsonl", calls(1300))
    write(folder / "copy.jsonl", calls(1300))
    done = run(workspace, folder)
    assert (done.imported, done.duplicates, len(logged(workspace))) == (2600, 2600, 2600)


def test_two_imports_at_once_add_each_event_once(tmp_path, folder):
    write(folder / "s1.jsonl", calls(300))
    with ThreadPoolExecutor() as pool:
        totals = pool.map(lambda _: run(Workspace(tmp_path / "shared"), folder).imported, range(2))
    assert sorted(totals) == [0, 600]


def test_odd_text_and_arguments_get_in_once(workspace, folder):
    deep = {"n": 10**30}
    for _ in range(400):
        deep = {"in": deep}
    lines = [
        reply(0, "m1", use("c1", deep=deep), use("c\ud83d\n" + "2" * 900, text="\ud83d" + "x " * 100_000)),
        result(1, "c1", "cut \ud83d", error=True),
        result(2, "c\ud83d\n" + "2" * 900, "y " * 100_000, error=True),
    ]
    write(folder / "s1.jsonl", lines)
    assert run(workspace, folder).imported == len(logged(workspace)) == 3
    assert run(workspace, folder).imported == 0


def test_secrets_stay_out_of_the_log(workspace, folder):
    key = "sk-ant-api03-" + "aB3x" * 20
    lines = [prompt(0, f"use {key}"), reply(1, "m1", use("c1", command=f"run {key}")), result(2, "c1", key, error=True)]
    run(workspace, write(folder / "s1.jsonl", lines))
    assert key not in str(logged(workspace))


def test_bad_files_are_named_and_the_rest_go_in(workspace, folder):
    write(folder / "s1.jsonl", exchange(0, "c1"))
    (folder / "notes.md").write_text("not a transcript, and not meant as one")
    (folder / "empty.jsonl").touch()
    (folder / "junk.jsonl").write_bytes(bytes(range(256)))
    (folder / "gone.jsonl").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.jsonl")
    cut = write(folder / "cut.jsonl.gz", calls(200, session="s2"))
    cut.write_bytes(gzip.compress(cut.read_bytes())[:-100])
    done = run(workspace, folder)
    assert {Path(file.path).name for file in done.failed} == {"junk.jsonl", "gone.jsonl", "pipe.jsonl", "cut.jsonl.gz"}
    assert done.sessions == 2


def test_mistakes_raise_before_anything_is_written(workspace, folder):
    with pytest.raises(EkglogError, match="nothing to import"):
        run(workspace, folder)
    other = write(folder / "other.jsonl", [{"hello": 1}])
    for format in (None, "claude-code"):
        with pytest.raises(EkglogError, match=r"other\.jsonl: not a transcript"):
            run(workspace, other, format=format)
    good = write(folder / "s1.jsonl", exchange(0, "c1"))
    with pytest.raises(EkglogError, match="absent does not exist"):
        run(workspace, good, folder / "absent")
    with pytest.raises(EkglogError, match=r"unknown format 'vim'.*claude-code"):
        run(workspace, good, format="vim")
    assert not os.path.exists(workspace.layout.log)


def test_a_named_format_overrides_detection(workspace, folder):
    path = write(folder / "s1.jsonl", [{}] * 100 + exchange(0, "c1"))
    assert run(workspace, path, format="claude-code").imported == 2


@pytest.mark.parametrize(
    ("existing", "age_days", "source", "lost"),
    [
        (1990, 0, "cron", 0),
        (1993, 0, "cron", 3),
        (1993, None, "cron", 3),
        (2000, 30, "cron", 0),
        (2000, 0, "import", 0),
    ],
)
def test_the_warning_about_the_classic_window_comes_first(workspace, folder, existing, age_days, source, lost):
    event = {"status": "success", "source": source}
    if age_days is not None:
        event["time"] = format_time(time.time() - age_days * DAY)
    write(Path(workspace.layout.log), [event] * existing)
    warnings = []
    run(workspace, write(folder / "s1.jsonl", calls(5)), warn=lambda text: warnings.append((text, logged(workspace))))
    assert [(f"pushes {lost} recent" in text, len(log)) for text, log in warnings] == [(True, existing)] * bool(lost)


def test_own_events_keep_their_fields_and_their_repeats(workspace, folder):
    failure = {"TaskId": "t1", "status": "Failed", "error": "disk full", "source": "cron", "host": "a"}
    keyed = {"id": "sk-ant-api03-" + "aB3x" * 20, "status": "ok", "ts": 1_770_000_000}
    path = write(folder / "events.jsonl", [failure, failure, {"status": "running"}, {"status": "what"}, keyed])
    done = run(workspace, path)
    assert (done.imported, done.unfinished, [reject.line for reject in done.rejects]) == (3, 1, [4])
    kept = {"task_id": "t1", "status": "error", "log": "disk full", "source": "cron", "host": "a"}
    assert logged(workspace)[0].items() >= kept.items()

    path.write_text(json.dumps([failure, keyed, failure, failure], indent=2), encoding="utf-16")
    assert run(workspace, path).imported == 1
    assert run(workspace, write(folder / "other.jsonl", [{"status": "ok"}, failure])).imported == 2


def test_the_workspaces_own_log_gives_only_what_it_had_rejected(workspace, folder):
    log = Path(workspace.layout.log)
    events = [{"task_id": "t1", "status": "error"}] * 2 + [{"status": "success", "time": "2026-01-01T00:00:00Z"}]
    write(log, events)
    log.with_name(f"{log.name}.1.gz").write_bytes(gzip.compress(log.read_bytes() + b'{"status":"ok"}\n'))
    with log.open("a") as file:
        print(json.dumps({"status": "error", "log": "pretty"}, indent=2), file=file)
    backup = folder / "backup.jsonl"
    backup.write_bytes(log.read_bytes())
    assert run(workspace, log.parent).imported == 1
    assert json.loads(log.read_bytes().splitlines()[-1])["log"] == "pretty"
    assert run(workspace, workspace.layout.root, backup).imported == 0


def test_a_stray_file_with_a_status_is_imported_only_by_name(workspace, folder):
    write(folder / "s1.jsonl", exchange(0, "c1"))
    todos = write(folder / "todos.json", [[{"id": "1", "status": "completed"}]])
    assert (run(workspace, folder).files, run(workspace, todos).imported) == (1, 1)


def test_real_transcripts(workspace, data):
    root = data / "transcripts" / "claude-code"
    project = run(workspace, root / "context-evaluator")
    top_level = Counter(event["status"] for event in logged(workspace) if "tool" in event and "task_id" not in event)
    assert (project.sessions, top_level.total(), top_level["error"] + top_level["cancelled"]) == (40, 1579, 111)

    run(workspace, root / "entire-cli")
    assert sum(event.get("http_status") == 529 for event in logged(workspace)) == 30

    rest = run(workspace, root)
    assert (rest.sessions, rest.skipped, rest.failed) == (2, 0, [])
    assert run(workspace, root).imported == 0


def test_every_real_transcript_in_one_command(workspace, data):
    done = run(workspace, data / "transcripts")
    calls = Counter(event["agent"] for event in logged(workspace) if "tool" in event)
    assert (calls["pi"], calls["codex"], done.failed) == (373, 298, [])
    assert calls["gemini-cli"] and run(workspace, data / "transcripts").imported == 0


def test_the_newest_clients_transcripts(workspace, data):
    done = run(workspace, data / "payloads" / "claude-code")
    assert (done.tool_calls, done.model_calls, done.errors, done.failed) == (8, 11, 6, [])
