"""Checks that a selector erases what it names and nothing else, and that only that is kept from returning."""

import json
import os
import time

import pytest

from ekglog import EkglogError
from ekglog.workspace.forgetting import import_filter
from tests.support import T0, error, line, log_of, run_json, write

FEEDBACK = {"time": T0, "kind": "feedback", "item": "9f3acafe", "value": "unhelpful"}
SELECTORS = [{"session": "night"}, {"task": "build"}, {"where": "channel=mail"}]
NIGHT = {"session": "night", "task_id": "build", "channel": "mail", "status": "error", "log": "no disk"}


def logged(ws, field):
    return [json.loads(each).get(field) for each in log_of(ws).read_bytes().splitlines() if each.strip()]


@pytest.mark.parametrize("scope", ["session", "task"])
def test_only_a_subagent_goes_with_its_parent(ws, scope):
    own = [error(session="build", task_id=task, log="no compiler") for task in ("build/agent-1", "build")]
    web = error(task_id="build/web", session="s2", log="the page is blank")
    others = [web, error(task_id="build/api"), error(task_id="builder")]
    for _ in range(3):
        write(ws, *own, *others)
    ws.consolidate()
    assert ws.forget(**{scope: "build"}).events == 6
    assert set(logged(ws, "task_id")) == {"build/web", "build/api", "builder"}
    [notes] = log_of(ws).parent.glob("2*.md")
    assert "build/web" in notes.read_text() and "agent-1" not in notes.read_text()
    assert all(import_filter(ws.layout)(json.loads(each)) for each in others)


@pytest.mark.parametrize("what", SELECTORS[:2])
def test_feedback_outlives_its_session(ws, what):
    write(ws, line(**NIGHT), line(**FEEDBACK, session="night", task_id="build"))
    ws.forget(**what)
    assert logged(ws, "value") == ["unhelpful"]


@pytest.mark.parametrize("text", ["unhelpful", "cafe"])
def test_a_text_never_undoes_feedback(ws, text):
    write(ws, error(log=f"an {text} reply"))
    ws.forget(text=text)
    assert import_filter(ws.layout)(FEEDBACK) == FEEDBACK
    write(ws, line(**FEEDBACK))
    with pytest.raises(EkglogError, match="feedback"):
        ws.forget(text=text)
    assert log_of(ws).read_bytes().endswith(line(**FEEDBACK))


@pytest.mark.parametrize("what", SELECTORS)
def test_later_work_comes_in_and_earlier_work_does_not(ws, what):
    write(ws, line(**NIGHT, time=T0), line(**NIGHT, time=(ahead := time.time() + 1800), id="fast-clock"))
    ws.forget(**what)
    keep = import_filter(ws.layout)
    for when in ({"time": T0 + 5}, {}, {"time": ahead, "id": "fast-clock"}, {"time": ahead + 86400}):
        assert keep(NIGHT | when) is None
    assert keep(NIGHT | {"time": time.time() + 1})


@pytest.mark.parametrize("is_imported", [True, False])
@pytest.mark.parametrize("what", SELECTORS)
def test_an_event_with_no_time_does_not_return_from_a_newer_file(ws, tmp_path, what, is_imported):
    undated = json.dumps(NIGHT).encode() + b"\n"
    (source := tmp_path / "copy.jsonl").write_bytes(undated + error())
    if is_imported:
        run_json("import", source)
    else:
        write(ws, source.read_bytes())
    assert ws.forget(**what).events == 1
    later = time.time() + 60
    source.write_bytes(undated + line(**NIGHT | {"log": "new", "time": later}))
    os.utime(source, (later, later))
    assert run_json("import", source, "--format", "ekglog")["imported"] == 1
    assert b"no disk" not in log_of(ws).read_bytes()
