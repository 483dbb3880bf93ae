"""An error may be given as an object."""

import pytest

from ekglog.core.events import tidy


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ({"name": "RangeError", "message": "too deep"}, {"log": "RangeError: too deep"}),
        ({"status": 529, "error": {"type": "busy", "message": "later"}}, {"log": "busy: later", "http_status": 529}),
        ({"code": 7}, {"log": '{"code":7}'}),
        ({}, {"log": "request failed"}),
    ],
)
def test_an_object_gives_its_text_and_status(error, expected):
    assert tidy({"error": error, "message": "request failed"}) == expected
