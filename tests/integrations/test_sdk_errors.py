"""`Workspace.track` against the exceptions that real clients raise."""

import time
from email.utils import formatdate

import pytest

from tests.integrations.mock_provider import refusing


@pytest.fixture(params=["openai", "httpx", "requests"])
def failure(request, ws):
    """Calls a URL inside `track`, and returns the signature that the failure gets."""
    client = pytest.importorskip(request.param)

    def call(url, timeout):
        if request.param != "openai":
            client.post(url, json={}, timeout=timeout).raise_for_status()
        with client.OpenAI(base_url=url, api_key="key", max_retries=0, timeout=timeout) as sdk:
            sdk.chat.completions.create(model="m", messages=[])

    def signature(url, timeout=30):
        with pytest.raises(Exception) as raised, ws.track(task_id="t1", provider="alpha"):
            call(url, timeout)
        assert raised.type.__module__.startswith(request.param)
        return ws.advise("t1").signature

    return signature


@pytest.mark.parametrize(
    ("status", "message", "headers", "category", "wait"),
    [
        (429, "Rate limit reached", {"Retry-After": "42"}, "rate_limit", 42),
        (429, "Rate limit reached", {"retry-after-ms": "1500"}, "rate_limit", 1.5),
        (429, "Rate limit reached. Try again in 20s", {}, "rate_limit", 20),
        (429, "You exceeded your current quota", {}, "quota", None),
        (400, "This model's maximum context length is 8192 tokens", {}, "context_overflow", None),
        (401, "Incorrect API key provided", {}, "auth", None),
        (500, "Something broke", {"Retry-After": "soon"}, "server_error", None),
    ],
)
def test_an_http_error(provider, failure, status, message, headers, category, wait):
    provider.fail("a", status, message, headers)
    signature = failure(provider.url("a"))
    assert (signature.category, signature.retry_after_sec) == (category, wait)
    assert message.split()[1] in signature.text


def test_a_wait_given_as_a_date(provider, failure):
    provider.fail("a", 503, headers={"Retry-After": formatdate(time.time() + 3600, usegmt=True)})
    assert 3000 < failure(provider.url("a")).retry_after_sec <= 3600


def test_a_timeout(provider, failure):
    provider.fail("a", None)
    assert failure(provider.url("a"), timeout=0.05).category == "timeout"


def test_a_refused_connection(provider, failure):
    with refusing() as url:
        assert failure(url).category == "network"
