import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog.parse.signatures.waits import stated_wait


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Please try again in 1m12.5s.", 72.5),
        ("Please try again in 820ms.", 0.82),
        ("try again in 2 days, 3 hours and 4 minutes", 183_840),
        ("Try again in a minute", 60),
        ("Try again in ~12 min.", 720),
        ("Please retry after 7 seconds. 3 more tries", 7),
        ("Please wait 45 seconds before retrying", 45),
        ("Your quota will reset after 2h0m1s.", 7_201),
        ("Expected available in 8 seconds.", 8),
        ("Retry-After: 120", 120),
        ("retry-after: 1.5", 1.5),
        ("{'retry-after-ms': '250'}", 0.25),
        ('{"retryDelay": "27s"}', 27),
        (r"{\"retryDelay\":\"27s\"}", 27),
        ("retry_delay {\n  seconds: 14\n}", 14),
        ('Please retry in 27.4s. "retryDelay": "27s"', 27.4),
        ('{"resets_at": 1800000000, "resets_in_seconds": 90}', 90),
        ('{"retry_after_seconds": 6}', 6),
        ("x-ratelimit-reset-tokens: 6m0s", 360),
        ("请在 30 秒后重试", 30),
        ("请1分30秒后再试", 90),
    ],
)
def test_reads_a_wait(text, seconds):
    assert stated_wait(text) == pytest.approx(seconds)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Please try again later.",
        "try again in a moment",
        "timed out after 30s",
        "Retrying in 4 seconds… (attempt 2/10)",
        "giving up retry after 3 attempts",
        "connection reset after 30s",
        "timed out: await 5s",
        "Your limit will reset at 2026-01-02 03:04:05",
        "Retry after 2026-01-02T03:04:05Z",
        "try again after 5 PM",
        "Retry-After: Wed, 21 Oct 2026 07:28:00 GMT",
        "retry_after: 1800000000",
        "try again in 5 months",
    ],
)
def test_finds_none(text):
    assert stated_wait(text) is None


@given(st.lists(st.sampled_from(["retry", " in ", "after", ":", "9", ".", "m", "s", " ", "a ", "秒", "后", "试", "٣"])))
def test_any_text_gives_a_sane_wait(pieces):
    assert 0 <= (stated_wait("".join(pieces)) or 0) < 1e8


def test_accuracy_on_the_evaluation_data(data):
    for line in (data / "errors/provider_errors.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        assert stated_wait(row["text"]) == pytest.approx(row["retry_after_sec"])
