"""The shortcut reads a command as typer does."""

import random
import subprocess
import sys

import pytest
import typer

from ekglog.cli import advice
from ekglog.cli.answers import ANSWERS
from ekglog.cli.app import build_app
from ekglog.cli.shortcut import usual_arguments

OPTIONS = ["--task", "--error", "--at", "--workspace", "-w", "--candidate", "--tool", "--args", "--agent"]
VALUES = ["t1", "a b", "", "é", "-", "--", "-x", "--json", "--help", "--task", "a=b"]
OTHER_WORDS = ["--json", "--check", "--json", "--names", "--task=t", "--policy", "--help", "stray", "--task"]


@pytest.mark.parametrize("name", ANSWERS)
def test_the_usual_forms_are_read_as_typer_reads_them(monkeypatch, name):
    def arguments(json, workspace, **named):
        given = {"json": json, "workspace": workspace, **named}
        return {key: value for key, value in given.items() if value not in (None, False, [], "default")}

    def note(*given, **named):
        from_typer.append(arguments(*given, **named))

    from_typer = []
    monkeypatch.setattr(advice, ANSWERS[name].__name__, note)
    command, chance, accepted = typer.main.get_command(build_app(name)), random.Random(1), 0
    for _ in range(1000):
        words = []
        for _ in range(chance.randrange(5)):
            pair = [chance.choice(OPTIONS), chance.choice(VALUES)]
            words += pair if chance.random() < 0.6 else [chance.choice(OTHER_WORDS)]
        words += chance.choice([[], ["--", *chance.sample(VALUES, 2)]])
        if (usual := usual_arguments(name, words)) is not None:
            accepted += 1
            command.main([name, *words], standalone_mode=False)
            assert from_typer.pop() == arguments(**usual), words
    assert 100 < accepted < 900


@pytest.mark.parametrize("words", ["advise --task a", "rank a b --json", "check -- ls"])
def test_the_usual_forms_load_no_heavy_library(tmp_path, words):
    command = [sys.executable, "-X", "importtime", "-m", "ekglog", *words.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "ekglog.cli.answers" in loaded
    assert not loaded & {"typer", "rich", "jinja2", "markdown_it", "xopen", "charset_normalizer"}
