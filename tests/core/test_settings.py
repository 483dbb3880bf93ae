import re
from pathlib import Path

import pytest

from ekglog.core.settings import load_settings, settings_problem
from tests.hook.test_hook import fire
from tests.support import run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_as_editors_save_them(encoding):
    Path("ekglog.toml").write_text("threshold = 5\r\ncall_window_hours = 2\r\n", encoding=encoding)
    settings = load_settings("ekglog.toml")
    assert (settings.threshold, settings.window("tool")) == (5, 7200)


def test_no_break_spaces_and_bare_carriage_returns():
    Path("ekglog.toml").write_bytes("# pasted\rthreshold =\xa05\r".encode())
    assert load_settings("ekglog.toml").threshold == 5


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("treshold = 2", "'treshold'; did you mean 'threshold'"),
        ("[chains]\nlimit = 2", "'chains'.*'limit'"),
        ("threshold = 0", "threshold must be a whole number from 1"),
        ("threshold = true", "threshold must be"),
        ("call_window_hours = nan", "call_window_hours must be"),
        ('threshold = "4"', "without quotes, not '4'"),
        pytest.param("threshold = " + "9" * 5000, "not valid TOML", id="more digits than Python reads"),
        ("threshold = ", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(text, named):
    Path("ekglog.toml").write_text(text)
    assert re.search(named, settings_problem("ekglog.toml"))


CONFLICT = "<<<<<<< HEAD\nthreshold = 5\nrecord_prompts = true\n=======\nthreshold = 7\n>>>>>>> theirs\n"


@pytest.mark.parametrize(
    ("text", "named", "prompts"),
    [
        ("threshold = 5\nrecord_prompt = false", "record_prompt", False),
        ("threshold = 5\nrecord_prompts = 'no'", "record_prompts must be", False),
        ("threshold = 5\nrecord_prompts = true\nlater = 1", "later", True),
        (CONFLICT, "merge conflict", False),
    ],
)
def test_a_fault_keeps_the_other_settings_and_the_lessons_and_fails_safe(ws, text, named, prompts):
    ws.add_lesson("Seed the database first.")
    Path("ekglog.toml").write_text(f"keep_days = 1\n{text}")
    settings = load_settings("ekglog.toml")
    assert (settings.threshold, settings.keep_days) == (5, 0)
    assert (settings.record_prompts, settings.record_excerpts) == (prompts, False)
    assert "Seed the database" in str(fire("SessionStart"))
    printed = run("brief")
    assert "Seed the database" in printed.stdout and named in printed.stderr
    assert named in ws.status().problems[0]
