import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.grouping import accuracy
from ekglog.parse.signatures import explain, family, says_nothing, shows_failure, sign, signature_id

FRAGMENTS = st.sampled_from(
    [
        *("\n", " ", "  ", "E   ", "Error: ", "FAILED a.py::t", "Exit code 1", '  File "a", line 1', "--- FAIL: T"),
        *('{"message":"', "\\", "\\ud800", '"}', "/tmp/", "..", "429", "-", ".", ":", "\x1b[", "\x00", "\u2028", "é"),
        *("<error>", "</error>", "\n[clipped 5 chars, digest ab]\n", "=" * 30, "x" * 150, "1.5s", "{", "["),
    ]
)


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def test_a_plain_message_is_its_own_signature():
    signature = explain("Disk full")
    assert signature.text == "Disk full"
    assert signature.id == signature_id("Disk full")
    assert len(bytes.fromhex(signature.id)) == 6


def test_kind_and_status_bear_on_the_category_only():
    plain, told = sign("upstream said no"), sign("upstream said no", kind="llm", http_status=429)
    assert plain[:2] == told[:2]
    assert (plain.category, told.category) == ("unknown", "rate_limit")


def test_errors_of_one_signature_keep_their_own_waits():
    first, second = (explain(f"Rate limit reached. Please try again in {wait}.") for wait in ("30s", "1m1s"))
    assert first.id == second.id
    assert (first.retry_after_sec, second.retry_after_sec) == (30, 61)


def test_secrets_stay_out():
    secret = "ghp_" + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJ"
    assert secret not in explain(f"fatal: could not use {secret}").text


@pytest.mark.parametrize(
    "wrapped",
    [
        "Exit code 1\ndisk full",
        "<tool_use_error>disk full</tool_use_error>",
        "\x1b[31mdisk full\x1b[0m\r\n",
        "\\u001b[31mdisk full\\u001b[0m",
        "disk full\ndisk full\ndisk full\ndisk full\ndisk full",
        "[2026-02-03T04:05:06.789Z] disk full",
        "<untrusted_context>\nOutput: disk full\nExit Code: 1\nProcess Group PGID: 4242\n</untrusted_context>",
        "Chunk ID: 1f2e3d\nWall time: 0.2 seconds\nProcess exited with code 1\nOutput:\ndisk full",
        '{"output": "disk full\\n", "metadata": {"exit_code": 1, "duration_seconds": 0.3}}',
    ],
)
def test_wrapping_makes_no_difference(wrapped):
    assert explain(wrapped).text == "disk full"


def test_an_exit_code_shows_when_it_is_all_there_is_or_tells_of_a_kill():
    assert explain("Exit code 2").text == "Exit code 2"
    assert explain("Exit code 137\nlinking").text == "Exit code 137: linking"


def test_clipping_makes_no_difference():
    texts = ["compiling a unit\n" * count + "error: out of ink" for count in (5, 2000, 2345)]
    assert {explain(text).text for text in texts} == {"error: out of ink"}
    assert len({explain(f"pid {10**width}: " + "many words " * 3000).id for width in (2, 5)}) == 1


def test_long_messages_that_differ_only_in_the_middle_differ():
    day, minute = (explain("so very " * 30 + f"long per {unit} " + "and more " * 20) for unit in ("day", "minute"))
    assert day.id != minute.id


@given(st.text() | st.lists(FRAGMENTS, max_size=25).map("".join))
def test_any_text_gives_one_short_printable_line(text):
    shown = explain(text).text
    assert shown.isprintable()
    assert 0 < len(shown) <= 200
    assert family(shown)
    assert not (says_nothing(text) and shows_failure(text))


def test_grouping_accuracy_counts_only_exact_groups():
    assert accuracy("aabbc", "xxyzw") == 0.6


def test_grouping_meets_its_target(data):
    labelled = rows(data / "errors" / "grouping.jsonl")
    assert accuracy([row["group"] for row in labelled], [explain(row["text"]).id for row in labelled]) >= 0.9
