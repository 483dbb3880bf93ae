from pathlib import Path

import pytest

from ekglog import EkglogError
from ekglog.core.times import DAY, HOUR, format_time
from ekglog.workspace.daemon import control
from tests.support import T0, error, eventually, file_call, line, model_call, published, run, run_json, shell, write


def routine(session, at=0, failure=None, **fields):
    return (
        file_call(at, "Read", f"{session}.py", session=session, duration_ms=10, **fields),
        file_call(at, "Edit", f"{session}.py", session=session, duration_ms=20, **fields),
        shell(at, "cd app && git commit -m x", failure, session, duration_ms=300, **fields),
    )


def test_a_pattern_counts_its_own_calls(ws):
    for number in range(6):
        write(
            ws, *routine(f"s{number}", failure="boom" if number < 3 else None), shell(1, "sleep 9", None, f"s{number}")
        )
    first = ws.patterns()[1]
    assert (first.sequence, first.frequency, first.sessions) == (["Read", "Edit", "Bash:git commit"], 6, 6)
    assert (first.basis, first.success_rate, first.avg_duration_ms) == ("calls", 0.5, 330)
    write(ws, *(line(2, session=f"s{number}", status="error" if number else "success") for number in range(6)))
    again = ws.patterns()[1]
    assert (again.id, again.basis, again.success_rate) == (first.id, "outcome", 0.1667)
    assert ws.patterns(min_frequency=7) == []
    assert [pattern.frequency for pattern in ws.patterns(2, 1, session="s1")] == [1, 1, 1]


def test_interleaved_sessions_and_subagents_do_not_mix(ws):
    streams = [routine(name) for name in "abc"] + [routine(name, task_id=f"{name}/helper") for name in "abc"]
    write(ws, *(call for turn in zip(*streams, strict=True) for call in turn))
    assert [(pattern.frequency, pattern.sessions) for pattern in ws.patterns(min_frequency=1)] == [(6, 3)]


def test_a_long_session_is_read_across_its_pages(ws):
    write(ws, *routine("s1") * 150)
    assert [pattern.frequency for pattern in ws.patterns()] == [150, 149, 149]


def test_the_json_leaves_out_runs_of_one_tool_and_the_markdown_every_sequence(ws):
    write(ws, *(shell(0, f"ls {n}") for n in range(30)), *(call for name in "abcde" for call in routine(name)))
    ws.sync()
    assert [pattern["frequency"] for pattern in published(ws.layout.insights_json)["patterns"]] == [5]
    run("insights", "--export", "shared.md")
    assert Path("shared.md").read_text() == Path(ws.layout.insights_md).read_text()
    assert "→" not in Path("shared.md").read_text()


def test_an_export_never_replaces_the_log(ws):
    write(ws, *routine("s1"))
    log = Path(ws.layout.log)
    before = log.read_bytes()
    Path("link.md").symlink_to(log)
    for name in (str(log), f"{log}.1", "link.md"):
        assert "would replace the log" in run("insights", "--export", name, code=1).stderr
    assert log.read_bytes() == before


def traffic(ws, days, failures, failure=lambda at, day: error(at, task_id=day)):
    """Twenty calls a day; `failures` gives each day's count of one error."""
    for day in range(days):
        at = day * DAY + day * HOUR // 10
        write(ws, *(line(at + n, tool="x", session=day, status="success") for n in range(20)))
        write(ws, *(failure(at + n, day) for n in range(failures(day))))


@pytest.mark.parametrize(
    ("failures", "kinds"),
    [
        (lambda day: 4 * (day == 19), ["new"]),
        (lambda day: 15 if day == 19 else 1, ["spiking"]),
        (lambda day: 2 * (day < 6 or day == 19), ["back"]),
        (lambda day: 2, []),
        (lambda day: int(day == 19), []),
        (lambda day: int(day % 6 == 1), []),
        (lambda day: 9 * (day < 6), []),
    ],
)
def test_warnings(ws, failures, kinds):
    traffic(ws, 20, failures)
    assert [found.evidence["kind"] for found in ws.insights("warning")] == kinds


@pytest.mark.parametrize(
    ("failure", "kinds"),
    [
        (lambda at, day: shell(at, "ruff check .", "a.py:1:1: F401 `os` imported but unused", day), []),
        (lambda at, day: shell(at, "pytest", "FAILED tests/test_a.py::test_b - assert 1 == 2", day), []),
        (lambda at, day: file_call(at, "Edit", "a.py", "File has not been read yet. Read it first.", day), []),
        (lambda at, day: file_call(at, "Read", f"src/f{at}.py", f"File does not exist: src/f{at}.py", day), []),
        (lambda at, day: file_call(at, "Read", f"src/f{at}.py", "File does not exist.", day), []),
        (lambda at, day: shell(at, "./deploy", "connect: Connection refused", day), ["spiking"]),
    ],
    ids=["lint", "red test", "etiquette", "different files", "unnamed files", "outage"],
)
def test_a_rise_in_ordinary_work_is_no_warning(ws, failure, kinds):
    traffic(ws, 20, lambda day: 15 if day == 19 else 1, failure)
    assert [found.evidence["kind"] for found in ws.insights("warning")] == kinds


def test_feedback_raises_hides_and_survives_a_rebuild(ws):
    for name in "abcde":
        write(ws, *routine(name, failure="boom"), shell(0, "ls", "no such place", name))
    write(ws, shell(0, "make test", duration_ms=400_000), shell(0, "gh run watch", duration_ms=200_000))
    for listing in (ws.patterns, ws.insights, ws.lessons):
        before = listing()
        item = before[-1].id
        ws.feedback(item, "helpful")
        assert listing()[0].id == item and listing() != before
        run("feedback", item, "unhelpful")
        assert not any(item in path.read_text() for path in Path("memory/ekg").glob("*.json"))
        ws.rebuild()
        assert item not in [found.id for found in listing()] and item in [found.id for found in listing(all=True)]
        ws.feedback(item, "neutral")
        assert listing() == before
    with pytest.raises(EkglogError, match="p-0"):
        ws.feedback("p-0", "helpful")


def test_stats(ws):
    write(ws, shell(-2 * DAY, "ls"), *[shell(0, "./ship", "boom", agent="a")] * 4, shell(0, "rm x", status="cancelled"))
    write(ws, *[model_call(0, "alpha", duration_ms=100, tokens_in=5, tokens_out=2, cost_usd=0.25, channel="chat")] * 4)
    write(ws, error(0, "asleep", source="heartbeat"))
    day = run_json("stats", "--at", T0 + HOUR)
    assert (day["calls"], day["error_rate"], day["tokens_in"], day["cost_usd"], day["escalations"]) == (
        9,
        0.5,
        20,
        1,
        1,
    )
    assert (day["heartbeats"]["errors"], [row["text"] for row in day["top_signatures"]]) == (1, ["boom"])
    assert [(row["name"], row["calls"], row["error_rate"]) for row in day["by_tool"]] == [("Bash", 5, 1.0)]
    assert day["by_provider"][0]["avg_duration_ms"] == day["by_channel"][0]["avg_duration_ms"] == 100
    assert ws.stats("all")["calls"] == 10 and "alpha" in run("stats", "--window", "all").stdout
    assert "6h" in run("stats", "--window", "soon", code=1).stderr


def test_stats_shows_old_sessions_unless_a_window_is_given(ws):
    write(ws, shell(-9 * DAY, "ls"), shell(-2 * DAY, "ls"))
    first, last = (format_time(T0 - days * DAY)[:10] for days in (9, 2))
    assert f"all events, {first} to {last}" in run("stats", "--at", T0).stdout
    assert [run_json("stats", "--at", T0)[key] for key in ("window", "calls")] == ["all", 2]
    assert "No events since" in run("stats", "--window", "24h", "--at", T0).stdout
    write(ws, shell(0, "ls"))
    assert [run_json("stats", "--at", T0)[key] for key in ("window", "calls")] == ["24h", 1]


def test_a_flood_of_names_is_counted_but_not_listed(ws):
    write(ws, *(line(0, tool=f"tool{n}", status="success") for n in range(1000)))
    totals = ws.stats("all")
    assert (totals["calls"], totals["by_tool"][0]["name"], len(totals["by_tool"])) == (1000, "(others)", 50)


def test_the_daemon_writes_the_insight_files(ws):
    control.start(ws.layout)
    try:
        write(ws, *(call for name in "abcde" for call in routine(name)))
        eventually(lambda: published(ws.layout.insights_json).get("patterns"), patience=120)
    finally:
        control.stop(ws.layout)
