import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog.core.layout import Layout
from ekglog.parse.calls.shell import all_commands, is_simple, split_steps, without_here_documents
from ekglog.workspace.sessions.recorder import Recorder


def outline(command):
    return " ".join(f"<{' '.join(step.words)}>{step.joiner}" for step in split_steps(command))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("a &&\n  b \\\n -c # d; e\nf", "<a>&& <b -c>\n <f>"),
        ('echo "$(a "b; c")" && d', '<echo $(a "b; c")>&& <d>'),
        ("for f in a b; do x $f; done | tail -1", "<for f in a b>; <x $f>| <tail -1>"),
        ("if [[ -f a && -f b ]]; then c; else d; fi", "<[[ -f a && -f b ]]>; <c>; <d>"),
        ("case $x in a|b) c;; *) d;; esac", "<c>; <d>"),
        ("time (a; b) && c", "<a>; <b>&& <c>"),
        ("out=$(a | b); timeout -s KILL 5 c", "<c>"),
        ("echo 'a <<END'\nb", "<echo a <<END>\n <b>"),
        ("(echo héllo 世界) || b", "<echo héllo 世界>|| <b>"),
        ('bash -ec "a \\"b c\\"; d" | e', "<a b c>; <d>| <e>"),
        ("echo 'open", ""),
        ("a &&", ""),
        ("if a; then b", ""),
        ("(a", ""),
    ],
)
def test_steps(command, expected):
    assert outline(command) == expected


PIECES = [
    "a",
    "-b",
    "x=1",
    "'c; d'",
    '"e\\|f"',
    "2>&1",
    "> g",
    ">>g",
    "&&",
    "||",
    "|",
    ";",
    "if",
    "done",
    "export",
    "*.o",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7))
def test_a_plain_line_reads_as_it_does_by_the_grammar(pieces):
    line = " ".join(pieces)
    # The line end keeps it from being plain.
    if by_grammar := split_steps(line + "\n"):
        assert split_steps(line) == by_grammar


def test_arguments_after_a_here_documents_name_are_kept():
    assert split_steps("python - <<E one two\na\nE")[0].words[-2:] == ("one", "two")


def test_a_long_chain_is_read_to_its_end():
    assert all_commands("a $b && " * 500 + "rm x")[-1] == ("rm", "x")


def test_a_redirection_belongs_to_the_last_command():
    assert [step.writes for step in split_steps("(a) && b > out 2>&1; { c; } >> log")] == [None, "out", "log"]


@pytest.mark.parametrize(
    "command", ["cat > f <<'E'\nrm x\n'\nE\nls", "cat <<E | wc\na\nb\nE", "git commit -m \"$(cat <<'E'\nit's\nE\n)\""]
)
def test_a_here_document_reads_the_same_once_it_is_withheld(command):
    assert "input:" in outline(command)
    assert split_steps(command) == split_steps(without_here_documents(command))


@pytest.mark.parametrize("command", ["(cd a && b) && c", "sh -c 'cd a && b'; c", "(cd a; (b)); (c)"])
def test_a_folder_changed_in_a_subshell_does_not_last(command):
    cd, inside, after = split_steps(command)
    assert cd.lasts_until(inside)
    assert not cd.lasts_until(after)


@pytest.mark.parametrize(
    "command",
    [
        "a $(rm x)",
        'a "b `rm x`"',
        "v=$(b $(rm x))",
        "diff <(rm x) b",
        "(a; rm x)",
        "while a; do rm x; done",
        "f() { rm x; }",
        "case $(rm x) in a) b;; esac",
        '[ -n "$(rm x)" ]',
        "sudo -u me env A=1 bash -lc 'a && rm x'",
        "a | xargs -n 1 rm x",
        r"find . -exec a {} \; -exec rm x \;",
        "eval 'rm x'",
        "\\r'm' \"x\"",
        "cat <<E\n$(rm x)\nE",
        "cat <<E && rm x\na\nE",
        "for ((i = 0; i < 3; i++)); do rm x; done",
        "a 2>&- && rm x",
    ],
)
def test_nested_commands_are_found(command):
    assert ("rm", "x") in all_commands(command)


@pytest.mark.parametrize(
    "command", ["echo 'rm x' \"rm x\" '$(rm x)'", "cat <<E\nrm x\nE", "cat <<'E'\n$(rm x)\nE", "a # ; rm x"]
)
def test_text_is_no_command(command):
    assert len(all_commands(command)) == 1


HOSTILE = {
    "open quote inside": "sh -c 'echo \"a'",
    "long": "a " * 30_000,
    "subshells": "( " * 2500 + "a" + " )" * 2500,
    "wrappers": "sudo " * 5000 + "a",
    "evals": "eval " * 5000 + "a",
    "here-documents": "cat <<A " * 3000,
    "open substitutions": '"${a:-' * 6000,
    "pipes": "a |" * 10_000,
}


@pytest.mark.parametrize("name", HOSTILE)
def test_input_past_the_limits_is_unknown(name):
    assert all_commands(HOSTILE[name]) is None


@pytest.mark.parametrize("command", ["git push --force", "A=1 make 'a; b'", 'rm -rf "$DIR" *.o', "find . -exec rm {}"])
def test_a_line_of_words_is_simple(command):
    assert is_simple(command)


@pytest.mark.parametrize("command", ["", " ", "a | b", "a;", "a > b", "a $(b)", "a `b`", "a # b", "! a", "(a)", "a 'b"])
def test_a_line_with_more_than_words_is_not_simple(command):
    assert not is_simple(command)


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("pytest | tail -1", "3 passed in 1.0s", "success"),
        ("(cd a && pytest $(ls)) | tail -1", "3 passed in 1.0s", "success"),
        ("sh -c '(pytest)' | tail -1", "3 passed in 1.0s", "success"),
        ("(cd a && pytest $(ls)) | tail -1", "1 failed in 1.0s", "error"),
    ],
)
def test_a_check_behind_a_filter_is_recorded_by_its_output(tmp_path, command, output, expected):
    event = {"tool": "Bash", "args": {"command": command}, "status": "success", "log": output}
    line = Recorder(Layout(str(tmp_path)), {}, str(tmp_path)).encode(event)
    assert json.loads(line)["status"] == expected
