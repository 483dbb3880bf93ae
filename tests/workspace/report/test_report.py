import os
import re
import time
from html import unescape
from pathlib import Path

import pytest

from ekglog import EkglogError
from ekglog.core.times import DAY, HOUR, format_time
from ekglog.workspace.report.timeline import Timeline, choose_span
from ekglog.workspace.report.wording import day
from tests.support import T0, error, line, log_of, model_call, run, run_json, shell, write


def text_of(workspace, section=None, **options) -> str:
    page = Path(workspace.report(**options)["path"]).read_text().partition("<body>")[2]
    if section:
        page = page.partition(f'<section id="{section}">')[2].partition("</section>")[0]
    return " ".join(unescape(re.sub(r"<[^>]*>", "", page)).split())


def whole_timeline(workspace):
    span = workspace.engine.read(lambda store: choose_span(store, "all", T0))
    return span, workspace.engine.read(lambda store: Timeline(store, span))


def cooldowns(workspace, provider) -> list[float]:
    span, timeline = whole_timeline(workspace)
    return sorted(span.time_of(number) - T0 for number in timeline.cooldowns[provider])


def test_the_command_writes_a_file_no_more_readable_than_the_log(ws):
    write(ws, error(0))
    log_of(ws).chmod(0o600)
    written = run_json("report")
    assert written["path"] == ws.layout.own("report.html") == run("report").stdout.strip()
    assert (written["calls"], written["since"]) == (1, format_time(T0))
    assert os.stat(written["path"]).st_mode & 0o777 == 0o600


def test_with_no_workspace_it_explains_how_to_start_and_makes_none():
    assert "no workspace" in run("report").stderr
    assert os.listdir() == ["ekglog-report.html"]
    assert "ekglog init --agent" in Path("ekglog-report.html").read_text()


def test_bad_options_are_named(ws):
    write(ws, error(0))
    assert "use one such as" in run("report", "--window", "soon", code=1).stderr
    assert "absent/r.html" in run("report", "-o", "absent/r.html", code=1).stderr
    with pytest.raises(EkglogError, match="would replace the log"):
        ws.report(log_of(ws))
    assert log_of(ws).read_bytes() == error(0)


def test_old_history_is_shown_and_said_to_be_old(ws):
    write(ws, error(-500 * DAY), error(-90 * DAY), error(0))
    text = text_of(ws, at=T0 + 100 * DAY)
    assert "1 Dec 2025, 10:00 to 1 Mar 2026, 10:00 UTC" in text
    assert "quiet for 100 days" in text and "--window all" in text
    assert ws.report(window="all")["calls"] == 3
    assert ws.report(window="7d", at=T0 + DAY)["calls"] == 1
    assert "No calls in the last 7d" in text_of(ws, window="7d", at=T0 + 100 * DAY)


def test_undated_lines_are_shown_when_they_were_first_seen(ws):
    write(ws, *(shell(None, "make", "disk full", session) for session in "abc"))
    os.utime(log_of(ws), (then := (time.time() - 40 * DAY) // DAY * DAY,) * 2)
    ws.sync()
    write(ws, error(log="boom", task_id="today"))
    for _ in range(2):
        assert ws.report()["since"] == format_time(then)
        assert f"last {day(then)}" in text_of(ws, "errors")
        assert [(case.first_seen, case.last_seen) for case in ws.review().cases] == [(format_time(then),) * 2]
        ws.rebuild()


def test_a_busy_log_shows_its_last_month(ws):
    write(ws, error(-40 * DAY), error(-20 * DAY), line(0, status="success") * 10_000)
    assert ws.report()["since"] == format_time(T0 - 20 * DAY)


@pytest.mark.parametrize("length", [0, 1, 23.7 * HOUR, 24 * HOUR, 95 * DAY, 96 * DAY, 400 * DAY, T0 - 1])
def test_the_bins_hold_every_call_of_any_span(ws, length):
    write(ws, error(-length), error(0))
    span, timeline = whole_timeline(ws)
    assert 12 <= span.bins <= 96 and span.start <= T0 - length and span.time_of(span.bins) > T0
    assert sum(each.work()["calls"] for each in timeline.bins) == ws.report(window="all")["calls"] == 2


def test_the_totals_are_those_of_stats(samples):
    totals = samples.stats("all")
    text = text_of(samples, "pulse", output="page.html", window="all")
    assert (
        f"Calls{totals['calls']} Errors{totals['errors']} " in text and f"Escalations{totals['escalations']} " in text
    )


def test_what_needs_attention_comes_in_order_of_urgency(ws):
    write(ws, *(error(at) for at in range(3)), model_call(5, "alpha", "401 Invalid API key"), b"torn\n")
    write(ws, model_call(6, "beta", "429 Rate limit reached. Try again in 600s"))
    text = text_of(ws, "attention", at=T0 + 10)
    wanted = ["alpha rejects its credentials", "t1 is stuck", "beta is best avoided until 1 Mar 2026, 10:10", "1 line"]
    assert sorted(wanted, key=text.index) == wanted


def test_a_cooldown_is_kept_after_it_ends_and_a_success_cuts_it_short(ws):
    wait = "429 Rate limit reached. Try again in 3000s"
    write(ws, model_call(0, "alpha", wait), model_call(0, "beta", wait), model_call(1000, "beta"))
    write(ws, model_call(0, "gamma", "400 prompt is too long: 300000 tokens"), model_call(2 * HOUR, "alpha"))
    assert [cooldowns(ws, name) for name in ("alpha", "beta", "gamma")] == [[0, 900, 1800, 2700], [0], []]


def test_a_recurring_error_has_a_redacted_example(ws):
    secret = "sk-ant-api03-" + "a1B2" * 20
    for at, session in enumerate("ab"):
        write(ws, shell(10 * at, "python x.py", f"using {secret}\nbash: python: command not found", session))
        write(ws, shell(10 * at + 1, "python3 x.py", session=session))
    assert "using [REDACTED" in (text := text_of(ws, "errors")) and "bash: python: command not found" in text
    assert "a1B2a1B2" not in text_of(ws)


def test_odd_figures_and_heartbeats_alone_make_a_page(ws):
    write(ws, line(0, status="success", source="heartbeat"))
    assert ws.report()["calls"] == 0
    for figure in (0, -5, 1e-9, 1e18, 1e300):
        figures = dict.fromkeys(("duration_ms", "tokens_in", "cost_usd"), figure)
        write(ws, model_call(1, "alpha", **figures), shell(1, "make", **figures))
        assert ws.report()["calls"]


def test_the_size_is_bounded_with_every_list_full_of_text_that_escaping_swells(ws):
    def swollen(number):
        return "ghijklmnopqrstuvwxyz"[number % 20] * (1 + number // 20) + '"' * 700

    for hour in range(95):
        for number in range(25):
            name, status = swollen(number), "error" if hour % 2 else "success"
            call = {"session": name, "agent": name, "summary": name, "tool": name, "duration_ms": 1234}
            write(ws, line(hour * HOUR, status="error", log=name, **call), line(hour * HOUR, status=status, **call))
            if number < 8:
                write(ws, model_call(hour * HOUR, name, "529 Overloaded", duration_ms=1234))
    assert 1_000_000 < ws.report()["bytes"] < 2_000_000
