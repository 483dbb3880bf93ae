"""The fold's quick questions have the same answers as the full ones that they stand for."""

from itertools import product

import pytest
from ekglog.advice.lessons.matching import is_about, is_about_step, small_arguments
from ekglog.advice.lessons.subjects import blame

from ekglog.parse.calls.call import describe
from ekglog.parse.calls.variants import Relation, attempt_of, is_related_to_any, is_same_operation, relation_to_failure
from ekglog.parse.signatures import id_of, sign

COMMANDS = ("pytest tests/a.py", "pytest", "uv run pytest tests/a.py", "cd x && /usr/bin/git diff", "sed -i s/a/b/ f")
SHELL_CALLS = [describe(tool, {"command": line}, "/p") for tool in ("Bash", "shell") for line in COMMANDS]
FILE_CALLS = [describe(tool, {"file_path": path}, "/p") for tool in ("Read", "Edit") for path in ("a/x.py", "x.py")]


@pytest.mark.parametrize("text", ["", "Exit code 137", "429 after 12s", "collected 3\nKeyError: 'a@example.com'\n"])
def test_the_id_alone_is_the_signatures(text):
    assert id_of(text) == sign(text).id


def test_relations_agree():
    met = set()
    for failed, call in product(SHELL_CALLS + FILE_CALLS, repeat=2):
        attempt = attempt_of(failed, "not_found")
        met.add(relation := relation_to_failure(attempt, call))
        assert is_same_operation(attempt, call) == (relation is Relation.SAME)
        assert is_related_to_any([attempt], call) == (relation is not Relation.UNRELATED)
    assert met == set(Relation)


@pytest.mark.parametrize("problem", ["failing_command", "bsd_sed"])
@pytest.mark.parametrize("owner", ["pytest", "uv run", "git diff", "/usr/bin/git", "npm", ""])
def test_a_command_is_about_what_one_of_its_steps_is_about(problem, owner):
    subject = blame(problem, owner, "", owner=owner).subject
    for call in SHELL_CALLS:
        assert is_about(subject, call, {}, "/p") == any(is_about_step(subject, step.words) for step in call.steps)


def test_equal_numbers_keep_their_own_spelling():
    spelled = [small_arguments({"n": value})["n"] for value in (1, True, 1.0, 0.0, -0.0)]
    assert spelled == ["1", "true", "1.0", "0.0", "-0.0"]
