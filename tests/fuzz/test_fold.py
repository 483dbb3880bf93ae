"""No event, however odd, stops the fold or a query, or gets a secret or a control character into an answer."""

import dataclasses
import json
from pathlib import Path

import pytest
from hypothesis import given, settings

from ekglog import Workspace
from tests.fuzz import odd
from tests.support import T0, error, held_in, line, shell, write


def answers(ws, random, events):
    at = T0 + len(events)
    yield from (ws.sync(), ws.consolidate(), ws.status(), ws.overview(at=at), ws.rank(at=at), ws.lessons(all=True))
    yield from (ws.insights(all=True), ws.patterns(2, 1, all=True), ws.stats("all", at=at), ws.stats(at=at))
    for event in random.sample(events, 6):
        task, log, provider, task_type, agent, summary = (
            str(event.get(name, "a")) for name in ("task_id", "log", "provider", "task_type", "agent", "summary")
        )
        for policy in ("default", "classic"):
            # Candidates come back as the caller spelled them, so odd ones need only be taken.
            assert len(ws.rank([provider], log, at, policy)) == 1
            yield ws.advise(task, random.choice((log, None)), ["a", "a/b"], at, policy)
            yield ws.rank(None, log, at, policy)
        yield ws.similar(summary)
        algorithm = random.choice(("counts", "q-learning", "sarsa"))
        yield ws.strategy(task_type.strip() or "a", agent, task=random.choice((summary, None)), algorithm=algorithm)


@pytest.mark.parametrize("task", [f"PASSWORD={odd.SECRET_PART}7", "PASSWORD=\x1b[0m"])
def test_a_task_whose_safe_name_looks_like_a_secret(ws, task):
    write(ws, error(0, task_id=task))
    ws.sync()
    assert [advice["strikes"] for advice in ws.overview(at=T0)["tasks"].values()] == [1]


def test_a_lesson_s_call_is_printable(ws):
    write(ws, *(shell(at, "tool a\x07b", "permission denied", session=f"s{at}") for at in range(3)))
    assert [lesson.call for lesson in ws.lessons(all=True)] == ["tool a b"]


def test_a_program_s_name_is_printable(ws):
    write(ws, line(0, session="s1", status="error", tool="Bash", args={"command": "a\x07b"}))
    assert ws.advise("s1", at=T0).signature.text.isprintable()


def test_a_colour_code_does_not_shield_a_secret_in_a_name(ws):
    write(ws, line(0, status="success", provider=f"a\x1b[1m{odd.SECRET}"))
    odd.assert_harmless([rank.name for rank in ws.rank(at=T0)])


@settings(max_examples=20)
@given(odd.randoms)
def test_odd_events(tmp_path_factory, random):
    ws = Workspace(tmp_path_factory.mktemp("odd"))
    events = list(odd.events(random, 200))
    write(ws, *(line(**event) for event in events))
    try:
        for answer in answers(ws, random, events):
            odd.assert_harmless(json.loads(json.dumps(answer, default=dataclasses.asdict, allow_nan=False)))
        assert [reject for reject in ws.status().rejects if "could not use" in reject.reason] == []
        assert ws.status().events > 100
    finally:
        ws.close()
    for path in Path(ws.layout.memory).rglob("*"):
        if path.is_file() and str(path) != ws.layout.log:
            assert odd.SECRET_PART.encode() not in held_in(path).lower(), path.name
            content = {".json": odd.strict_json, ".md": bytes.decode}.get(path.suffix, len)(path.read_bytes())
            # The snapshot is the log's own text, line breaks and all.
            odd.assert_harmless(None if str(path) == ws.layout.snapshot else content)
