"""An error may be given as an object."""

import pytest

from ekglog.core.events import tidy
from ekglog.parse.signatures.categories import categorize


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ({"name": "RangeError", "message": "too deep"}, {"log": "RangeError: too deep"}),
        ({"status": 529, "error": {"type": "busy", "message": "later"}}, {"log": "busy: later", "http_status": 529}),
        ({"code": 7}, {"log": '{"code":7}'}),
        ([{"message": "no user"}, "no team", None], {"log": "no user\nno team"}),
        ({}, {"log": "request failed"}),
    ],
)
def test_an_object_gives_its_text_and_status(error, expected):
    assert tidy({"error": error, "message": "request failed"}) == expected


@pytest.mark.parametrize("key", ["error", "err"])
def test_the_error_outranks_an_object_that_describes_the_logger(key):
    line = {"log": {"level": "error"}, key: {"message": "slow down", "status": 429}}
    assert tidy(line) == {"log": "slow down", "http_status": 429}


def test_a_404_alone_does_not_make_a_task_a_model_call():
    assert categorize("No such order", kind="task", http_status=404) != "model_not_found"
    assert categorize("No such order", kind="llm", http_status=404) == "model_not_found"
    assert categorize("The model `m1` does not exist", kind="task", http_status=404) == "model_not_found"
