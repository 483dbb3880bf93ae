"""The report's opening: what to mend, the lessons, and what has stopped."""

from pathlib import Path

from tests.advice.lessons.stories import on_file, sessions
from tests.support import line, run, write
from tests.workspace.report.test_report import text_of

MISSING = "File does not exist."
NO_PYTHON = ("python x.py", "bash: python: command not found")


def test_a_lesson_has_its_evidence_and_etiquette_and_hidden_ones_are_left_out(ws):
    unread = on_file("Edit", "a.py", "File has not been read yet. Read it first before writing to it.")
    sessions(ws, NO_PYTHON, "python3 x.py", unread, on_file("Read", "dull.cfg", MISSING), agent="codex")
    ws.feedback(next(each.id for each in ws.lessons() if each.subject == "dull.cfg"), "unhelpful")
    text = text_of(ws, "lessons")
    for wanted in ("python3 x.py worked instead", "2 sessions", "2 failed calls", "codex resume b", "2 of 2"):
        assert wanted in text
    assert "not been read" not in text and "dull.cfg" not in text and "All clear" not in text_of(ws)


def test_a_mistake_has_stopped_once_it_has_ended_or_enough_told_sessions_avoid_it(ws):
    sessions(ws, NO_PYTHON, on_file("Read", "late.cfg", MISSING))
    sessions(ws, on_file("Read", "late.cfg"), names="c")
    (key,) = [each.id for each in ws.lessons()]

    def tell(names):
        write(ws, *(line(500, kind="shown", value="brief", session=name, args={"lessons": [key]}) for name in names))

    tell("defg")
    assert "late.cfg" in (stopped := text_of(ws, "stopped")) and "succeeded since" in stopped
    assert "python" not in stopped
    tell("h")
    assert "none of the 5 sessions that were told, and in 2 of 3 before" in text_of(ws, "stopped")
    sessions(ws, NO_PYTHON, names="h", start=600)
    assert "python" not in text_of(ws, "stopped")
    assert "Told in 5 sessions; a told mistake came anyway in 1." in text_of(ws, "lessons")


def test_it_opens_with_the_lines_that_teach_a_mistake(ws):
    secret = "sk-ant-api03-" + "a1B2" * 20
    taught = f"{'Keep it tidy. ' * 30}The key is {secret} here. Then read `conf/app.yml` first <script>go()</script>.\n"
    Path("conf").mkdir()
    Path("conf/app.yaml").touch()
    for name in ("AGENTS.md", "CLAUDE.md"):
        Path(name).write_text(f"# Shop\n{taught}")
    sessions(ws, on_file("Read", "conf/app.yml", MISSING), on_file("Read", "conf/app.yaml"), checkout=ws.layout.root)
    written = ws.report()
    page = Path(written["path"]).read_text()
    assert page.index("<section") == page.index('<section id="mend">') and written["findings"] == 2
    assert "<script>" not in page and "a1B2a1B2" not in page
    text = text_of(ws, "mend")
    assert "AGENTS.md:2" in text and "CLAUDE.md:2" in text and text.count("read `conf/app.yaml` first <script>") == 1


def test_a_written_lesson_is_listed_as_text(ws):
    Path("ekglog-lessons.toml").write_text('[[lesson]]\ntext = "Use <b>pnpm</b> here."\n')
    assert "Use <b>pnpm\u2039/b> here. written" in text_of(ws, "lessons")


def test_where_the_time_goes_leads_the_list_the_file_and_the_report(samples, tmp_path):
    found = samples.insights()
    assert [each.title.split()[0] for each in found[:2]] == ["Checks", "Wasted"] and found[1].impact < found[2].impact
    run("insights", "--export", tmp_path / "out.md", "-w", samples.layout.root)
    assert (tmp_path / "out.md").read_text().split("\n## ")[1].startswith("Where the time goes")
    page = Path(samples.report()["path"]).read_text()
    assert page.index("<section") == page.index('<section id="time">') and page.count(found[0].title) == 1
