"""The speed shortcuts give the same results as the general paths that they stand in for."""

import inspect
import random

import typer
from ekglog.cli.advising import give_advice, plain_options

from ekglog.cli import advice, checking
from ekglog.cli.app import build_app

OPTIONS = ["--task", "--error", "--at", "--workspace", "-w", "--candidate"]
VALUES = ["t1", "a b", "", "é", "-", "--", "-x", "--json", "--help", "--task", "a=b"]
OTHER_WORDS = ["--json", "--check", "--json", "--check", "--task=t", "--policy", "--help", "stray", "--task"]


def test_the_plain_options_of_advise_are_read_as_typer_reads_them(monkeypatch):
    def arguments(*positional, **named):
        bound = inspect.signature(give_advice).bind(*positional, **named)
        bound.apply_defaults()
        return bound.arguments

    from_typer = []
    monkeypatch.setattr(advice, "give_advice", lambda *given: from_typer.append(arguments(*given)) or 0)
    command, chance, accepted = typer.main.get_command(build_app("advise")), random.Random(1), 0
    for _ in range(600):
        words = []
        for _ in range(chance.randrange(6)):
            pair = [chance.choice(OPTIONS), chance.choice(VALUES)]
            words += pair if chance.random() < 0.7 else [chance.choice(OTHER_WORDS)]
        if (options := plain_options(words)) is not None:
            accepted += 1
            command.main(["advise", *words], standalone_mode=False)
            assert from_typer.pop() == arguments(**options), words
    assert 200 < accepted < 600


def test_the_plain_options_of_check_are_read_as_typer_reads_them(monkeypatch):
    signature, from_typer = inspect.signature(checking.give_verdict), []

    def arguments(*positional, **named):
        bound = signature.bind(*positional, **named)
        bound.apply_defaults()
        return bound.arguments

    monkeypatch.setattr(advice, "give_verdict", lambda *given: from_typer.append(arguments(*given)) or 0)
    command, chance, accepted = typer.main.get_command(build_app("check")), random.Random(1), 0
    pieces = [[option, value] for option in ("--tool", "--args", "--task", "--agent", "-w") for value in VALUES]
    for _ in range(400):
        words = [word for _ in range(chance.randrange(4)) for word in chance.choice(pieces)]
        words += chance.choice([[], ["--json"], ["stray"], ["--", *chance.sample(VALUES, 3)], ["--json", "--", "ls"]])
        if (options := checking.plain_options(words)) is not None:
            accepted += 1
            command.main(["check", *words], standalone_mode=False)
            assert from_typer.pop() == arguments(**options), words
    assert 100 < accepted < 400
