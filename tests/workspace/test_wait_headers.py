import urllib.error

import pytest

from ekglog.workspace.sessions.tracking import outcome_of

DATE = {"Date": "Tue, 14 Nov 2023 22:13:20 GMT"}


def limit(name, left, whole, reset, form="x-ratelimit-{field}-{name}"):
    values = {"remaining": left, "limit": whole, "reset": reset}
    return {form.format(field=field, name=name): str(value) for field, value in values.items()}


def anthropic(*values):
    return limit(*values, form="anthropic-ratelimit-{name}-{field}")


def wait(headers, status=429, message="Too Many Requests"):
    return outcome_of(urllib.error.HTTPError("http://x", status, message, headers, None)).get("retry_after_sec")


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        (limit("requests", 0, 60, "6m0s") | limit("tokens", 900, 1000, "20ms"), 360),
        (limit("requests", 59, 60, "6m0s") | limit("tokens", 0, 1000, "20ms"), 0.02),
        (limit("requests", 0, 60, "1s") | limit("tokens", 0, 1000, "1h2m3.5s"), 3723.5),
        (limit("requests", 1, 60, "6m0s") | limit("tokens", 40, 1000, "57.6s"), 57.6),
        (limit("requests", 59, 60, "6m0s") | limit("tokens", 990, 1000, "1s"), None),
        (limit("requests-day", 9, 60, "33011.4") | limit("tokens-minute", 0, 1000, "11.4"), 11.4),
        (anthropic("requests", 4, 5, "2023-11-14T22:20:00Z") | anthropic("tokens", 0, 9, "2023-11-14T22:14:00Z"), 40),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1700000090"}, 90),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1700000090000"}, 90),
        ({"RateLimit-Reset": "12"}, 12),
        ({"x-ratelimit-reset-requests": "6m0s", "x-ratelimit-reset-tokens": "8s"}, 8),
        (limit("requests", 0, 60, "6m0s") | {"Retry-After": "3"}, 3),
        *((limit("requests", 0, 60, bad), None) for bad in ("soon", "", "-5", "nan", "1e30", "1600000000", "999d")),
    ],
)
def test_the_wait_is_that_of_the_spent_limit(headers, seconds):
    assert wait(headers | DATE) == seconds


@pytest.mark.parametrize(
    ("status", "message", "seconds"),
    [
        (403, "API rate limit exceeded", 360),
        (429, "Rate limit reached on requests per day (RPD)", 360),
        (429, "Rate limit reached. Please try again in 2s.", None),
        (429, "insufficient_quota", None),
        (500, "Internal Server Error", None),
        (400, "Bad Request", None),
        (401, "Unauthorized", None),
    ],
)
def test_only_a_rate_limit_that_states_no_wait_takes_the_reset(status, message, seconds):
    assert wait(limit("requests", 0, 60, "6m0s"), status, message) == seconds
