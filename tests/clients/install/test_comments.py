"""Settings files that hold comments."""

import json
import random
from pathlib import Path

import pytest

from ekglog.clients import splice
from ekglog.core.errors import EkglogError
from tests.clients.install.test_settings import CLAUDE, install, put, remove

GEMINI = Path(".gemini/settings.json")


def parsed(text):
    return json.loads(splice.without_comments(text.removeprefix("\ufeff")))


@pytest.mark.parametrize(
    "original",
    [
        '{\n  // mine\n  "url": "https://example.invalid/*" // it\'s "odd", }  \n}\n',
        '\ufeff/* top\r\n   { */\r\n{\r\n\t"a": "\\\\" // é\r\n\t// "b": 2\r\n}\r\n// end',
        '{"hooks": { /* none yet */ }}',
        '{"hooks" /* a */ : {\n  // ours\n  "SessionStart": [ // empty\n  ] /* b */\n}}',
        '{"hooks": {"SessionStart": [{"hooks": [{"command": "a // b"}]} // theirs\n]}}',
        "// only this\n{ }",
    ],
)
def test_comments_and_every_other_byte_are_kept(repository, original):
    put(GEMINI, original)
    install("gemini-cli", enforce=True)
    text = GEMINI.read_bytes().decode()
    assert "ekglog-hook" in str(parsed(text)["hooks"]["SessionStart"][-1])
    assert splice.comments(text) == splice.comments(original) != []
    install("gemini-cli")
    remove("gemini-cli")
    assert GEMINI.read_bytes() == original.encode()


def test_a_comment_written_among_our_hooks_outlives_them(repository):
    install("gemini-cli")
    put(GEMINI, GEMINI.read_text().replace('"timeout"', '// slow disk\n"timeout"', 1))
    remove("gemini-cli")
    assert (parsed(GEMINI.read_text()), splice.comments(GEMINI.read_text())) == ({}, ["// slow disk"])


def test_a_client_that_reads_no_comments_gets_a_clear_error(repository):
    put(CLAUDE, '{\n// mine\n"a": 1}')
    with pytest.raises(EkglogError, match="line 2 has a comment"):
        install()


def test_edits_keep_comments_wherever_they_stand():
    chance, gaps = random.Random(1), ["", " ", "\n  ", '// a, "b \n', "/* ], // */", " //\r\n", "/*\n*/ "]
    tokens = ["{", '"a"', ":", "[", "1", ",", '"//"', "]", ",", '"b"', ":", "{", '"c"', ":", "[", "]", "}", "}"]
    for _ in range(300):
        text = "".join(chance.choice(gaps) + token for token in tokens)
        added = splice.append(text, ["a"], {"x": 1})
        assert parsed(added)["a"] == [1, "//", {"x": 1}] and splice.delete(added, ["a", 2]) == text
        for path, left in (
            (["a"], {"b": {"c": []}}),
            (["b"], {"a": [1, "//"]}),
            (["a", 0], {"a": ["//"], "b": {"c": []}}),
            (["b", "c"], {"a": [1, "//"], "b": {}}),
        ):
            cut = splice.delete(text, path)
            assert (parsed(cut), splice.comments(cut)) == (left, splice.comments(text))
