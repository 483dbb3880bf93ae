"""The counts of sessions that were told a lesson, and of those that made its mistake anyway."""

from ekglog.core.times import DAY
from tests.hook.test_hook import call, fire
from tests.support import T0, line, run, run_json, shell, write

MISSING = ("python x.py", "bash: python: command not found")


def teach(ws):
    write(ws, shell(-3, *MISSING, "a"), shell(-2, *MISSING, "b"), shell(-1, "ls", session="c"))
    return ws.lessons()[0].id


def briefed(at, session, *ids):
    return line(at, kind="shown", value="brief", session=session, args={"lessons": ids})


def test_a_session_counts_once_however_often_the_hook_tells_it(ws):
    key = teach(ws)
    assert "`python`" in fire("SessionStart", source="startup")["additionalContext"]
    write(ws, *(briefed(None, f"other{number}", key) for number in range(12)))
    assert fire("SubagentStart", agent_id="sub") and fire("SessionStart", source="compact")
    fire("SessionStart", source="resume")
    call(*MISSING, agent_id="sub")
    call(*MISSING)
    told = run_json("lessons", "show", key)["told"]
    assert told == {"sessions": 13, "repeated": 1, "before": 2, "sessions_before": 3}
    assert run_json("stats")["told"] == {"lessons": 1, "sessions": 13, "repeated": 1}
    assert "1 lesson in 13 sessions; a told mistake came anyway in 1" in run("stats").stdout
    ws.rebuild()
    assert vars(ws.lesson(key).told) == told


def test_only_a_mistake_after_the_telling_is_a_repeat(ws):
    key = teach(ws)
    write(ws, briefed(10, "a", key), briefed(10, "b", key), briefed(10, "late", key))
    write(ws, shell(11, *MISSING, "a"), shell(5, *MISSING, "late"), shell(12, *MISSING, "untold"))
    told = ws.lesson(key).told
    assert (told.sessions, told.repeated) == (3, 1)


def test_stats_count_the_sessions_of_their_window(ws):
    key = teach(ws)
    write(ws, briefed(0, "old", key, "other"), shell(1, *MISSING, "old"), briefed(3 * DAY, "new", key))
    assert ws.stats("24h", at=T0 + 3 * DAY)["told"] == {"lessons": 1, "sessions": 1, "repeated": 0}
    assert ws.stats("all")["told"] == {"lessons": 2, "sessions": 2, "repeated": 1}
