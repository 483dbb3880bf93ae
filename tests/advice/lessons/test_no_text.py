import pytest


@pytest.mark.parametrize(("log", "count"), [("", 0), ("Exit code 1", 0), ("the order id must start with ORD-", 1)])
def test_only_a_failure_with_text_becomes_a_lesson(ws, log, count):
    for session in ("a", "b", "c"):
        call = {"kind": "tool", "tool": "refund", "session": session}
        ws.record(**call, args={"order": "7"}, status="error", log=log)
        ws.record(**call, args={"order": "ORD-7"}, status="success")
    assert len(ws.lessons(all=True)) == count


def test_a_silent_command_is_a_lesson_once_one_step_keeps_mending_it(ws):
    for session in ("a", "b", "c"):
        call = {"tool": "Bash", "session": session}
        ws.record(**call, args={"command": "./build.sh"}, status="error", exit_code=1)
        ws.record(**call, args={"command": "npm install"}, status="success")
        ws.record(**call, args={"command": "./build.sh"}, status="success")
    assert [lesson.fix.text for lesson in ws.lessons()] == ["npm install"]
