import math

from ekglog.workspace.sessions.session import LiveSession
from tests.advice.lessons.stories import CHECKOUT, on_file, sessions

NO_FILE = "File does not exist."


def remark(ws, event):
    live = LiveSession(
        ws.layout, agent="claude-code", source="hook", session="z", task="z", checkout=CHECKOUT, deadline=math.inf
    )
    if reply := live.after_call([event]):
        live.mark_shown(reply)
    return reply and reply.text


def test_an_error_that_names_the_right_file_needs_no_remark(ws):
    sessions(ws, on_file("Read", "app.yml", NO_FILE), on_file("Read", "app.yaml"))
    assert remark(ws, on_file("Read", "app.yml", f"{NO_FILE} Did you mean app.yaml?")) is None
    assert "the file is `app.yaml`" in remark(ws, on_file("Read", "app.yml", NO_FILE))


def test_one_fix_is_given_once_for_all_the_files_of_a_missing_folder(ws):
    look = {"tool": "Grep", "args": {"pattern": "x", "path": "src/ui"}, "status": "error"}
    sessions(
        ws,
        {**look, "log": "Path does not exist: src/ui"},
        {**look, "args": {"pattern": "x", "path": "web/src/ui"}, "status": "success", "log": "a.ts"},
    )
    assert "look in `web/src/ui`" in remark(ws, on_file("Read", "src/ui/a.ts", NO_FILE))
    assert remark(ws, on_file("Read", "src/ui/b.ts", NO_FILE)) is None
