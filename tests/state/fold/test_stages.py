"""The slow stage may lag, and it then comes to the same rows as when it shares the quick stage's pass."""

import json
import time
from contextlib import closing
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.advice.slow_stage import SLOW
from ekglog.state.fold import follower
from ekglog.state.fold.quick_stage import QUICK
from ekglog.workspace import facade
from ekglog.workspace.publish.publisher import Publisher
from tests.support import error, model_call, shell, write

NOT_FOUND = "sh: 1: python: not found"


@pytest.fixture
def long_backlogs(monkeypatch):
    """Every backlog counts as long, and `advise` has no time for it."""
    monkeypatch.setattr(follower, "_SMALL_BYTES", 0)
    monkeypatch.setattr(facade, "_SLOW_SEC", 1e-300)


def taught(session, at=0):
    failed = shell(at, "python x.py", NOT_FOUND, session, id=f"{session}1")
    return failed, failed, b"junk\n", shell(at + 1, "python3 x.py", None, session, id=f"{session}2")


def rows(workspace):
    return workspace.engine.read(lambda store: {name: store[name].newest() for name in QUICK.tables + SLOW.tables})


def test_a_lagging_stage_counts_each_event_once(ws, tmp_path, long_backlogs):
    with closing(Workspace(tmp_path / "together")) as together:
        for number, session in enumerate("abca"):
            lines = (*taught(session, 10 * number), model_call(10 * number, "alpha", "429 rate limit"))
            write(together, *lines)
            write(ws, *lines)
            ws.rank()
            assert ws.engine.lags
            if number == 1:
                ws.sync()
            elif number == 2:
                ws.rotate()
                together.rotate()
            together.sync()
        found, wanted = rows(ws), rows(together)
        assert found["lessons"] and found | {"rejects": []} == wanted | {"rejects": []}
    status = ws.status()
    assert (status.events, status.duplicates, status.rejected) == (10, 6, 4)


def test_advice_is_behind_until_the_slow_stage_is_level_and_ranks_are_not(ws, long_backlogs):
    write(ws, *taught("a"), *taught("b"), shell(9, "python x.py", NOT_FOUND, "c"), model_call(9, "alpha", None))
    ranks, advice = ws.rank(), ws.advise("c")
    assert ([rank.name for rank in ranks], ranks.behind) == (["alpha"], False)
    assert (advice.strikes, advice.fix, advice.behind) == (1, None, True)
    ws.sync()
    assert "python3" in ws.advise("c").fix.text and not ws.advise("c").behind


def test_a_short_backlog_is_folded_whole_with_no_time_at_all(ws, monkeypatch):
    monkeypatch.setattr(facade, "_SLOW_SEC", 1e-300)
    write(ws, *taught("a"), *taught("b"), shell(9, "python x.py", NOT_FOUND, "c"))
    advice = ws.advise("c")
    assert "python3" in advice.fix.text and not advice.behind


def test_quick_advice_is_published_first_and_the_last_brief_stands(ws, long_backlogs):
    write(ws, *taught("a"), *taught("b"), *taught("c"))
    ws.sync()
    (brief,) = Path(ws.layout.derived).glob("last-brief*")
    before = brief.read_text()
    write(ws, *[error(time=time.time())] * 3)
    ws.engine.start_over()
    Publisher(ws.engine).publish_advice()
    published = json.loads(Path(ws.layout.advice_json).read_text())
    assert published["behind"] and published["tasks"]["t1"]["should_escalate"]
    assert "python3" in before and brief.read_text() == before
    ws.sync()
    assert "behind" not in json.loads(Path(ws.layout.advice_json).read_text())
