"""The speed shortcuts give the same results as the general paths that they stand in for."""

import inspect
import random

import typer

from ekglog.cli import advice, checking
from ekglog.cli.advising import give_advice, plain_options
from ekglog.cli.app import build_app
from ekglog.core.events import FIELD_TYPES, LARGEST_NUMBER, InvalidEvent, is_tidy, settle, tidy

USUAL = {str: ["error", "café"], int: [0, 7, LARGEST_NUMBER], float: [0, 2.5, 3.0], dict: [{"a": 1}]}
ODD = [
    None,
    "",
    " ",
    "12",
    '{"a":1}',
    True,
    False,
    -1,
    1.5,
    LARGEST_NUMBER + 1,
    float("nan"),
    float("inf"),
    {},
    [],
    [1],
]
OPTIONS = ["--task", "--error", "--at", "--workspace", "-w", "--candidate"]
VALUES = ["t1", "a b", "", "é", "-", "--", "-x", "--json", "--help", "--task", "a=b"]
OTHER_WORDS = ["--json", "--check", "--json", "--check", "--task=t", "--policy", "--help", "stray", "--task"]


def settled(event):
    try:
        return settle(event), event
    except InvalidEvent as invalid:
        return str(invalid)


def test_what_is_tidy_accepts_is_left_alone_by_tidy():
    chance, accepted = random.Random(1), 0
    for _ in range(20_000):
        raw = {
            key: chance.choice(ODD if chance.random() < 0.15 else USUAL[FIELD_TYPES[key]])
            for key in ["status", *chance.sample(list(FIELD_TYPES), 4)]
        }
        if chance.random() < 0.1:
            raw[chance.choice(["taskId", "ts", "message", "colour"])] = "x"
        if is_tidy(raw):
            accepted += 1
            # A blank kind is the one value that is left for `settle` to replace.
            assert tidy(raw) == {key: value for key, value in raw.items() if (key, value) != ("kind", " ")}
            assert settled(tidy(raw)) == settled(raw)
    assert 5000 < accepted < 15_000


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
