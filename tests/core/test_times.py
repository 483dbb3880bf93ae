import pytest

from ekglog.core.times import parse_time

TEN_O_CLOCK = 1772359200


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-01T10:00:00Z",
        " 2026-03-01t10:00:00z ",
        "2026-03-01 10:00:00 UTC",
        "2026-03-01T12:00:00+02:00",
        "20260301T100000Z",
        "Sun, 01 Mar 2026 10:00:00 GMT",
        "Sun Mar  1 10:00:00 2026",
        "1772359200",
        1772359200000,
    ],
)
def test_each_form_gives_the_same_time(written):
    assert parse_time(written) == TEN_O_CLOCK


@pytest.mark.parametrize(
    "written", ["", "soon", "10:00", "1969-01-01T00:00:00Z", "Sun, 99 Mar 2026 10:00:00 GMT", True]
)
def test_anything_else_is_no_time(written):
    assert parse_time(written) is None
