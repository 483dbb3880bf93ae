import asyncio
import json
import os
import threading
import time

import pytest

from ekglog import Workspace
from ekglog.integrations import background
from tests.integrations.mock_provider import refusing
from tests.support import eventually, log_of

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
PROMPT = "Summarise the merger of\nAcme and Zürich Widgets"
MESSAGES = [{"role": "user", "content": PROMPT}]


@pytest.fixture
def connect(ws, provider, monkeypatch):
    """Makes a Router over the mock's endpoints. LiteLLM is imported late, so that collecting the tests stays quick."""
    import litellm

    from ekglog.integrations.litellm import RankedRouting, Recorder

    monkeypatch.setattr(background, "WAIT_SEC", 30)
    for name in ("", "input_", "success_", "failure_", "_async_success_", "_async_failure_"):
        monkeypatch.setattr(litellm, f"{name}callback" if name else "callbacks", [])

    def make(*endpoints, workspace=ws, name="chat", model="openai/gpt-4o-mini", blocked=None, **options):
        urls = [endpoint if "/" in endpoint else provider.url(endpoint) for endpoint in endpoints]
        params = [{"model": model, "api_base": url, "api_key": f"key{n}"} for n, url in enumerate(urls)]
        deployments = [{"model_name": name, "litellm_params": each} for each in params]
        if blocked:
            deployments[endpoints.index(blocked)]["model_info"] = {"blocked": True}
        router = litellm.Router(deployments, **options)
        litellm.callbacks.append(Recorder(workspace))
        router.register_plugin(RankedRouting(router, workspace))
        return router

    return make


@pytest.fixture(params=["sync", "async"])
def ask(request):
    """Async calls go to a loop that keeps running, as in a server, since LiteLLM logs after it has answered."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def call(router, model="chat", **options):
        if request.param == "sync":
            return router.completion(model=model, messages=MESSAGES, **options)
        return asyncio.run_coroutine_threadsafe(router.acompletion(model, MESSAGES, **options), loop).result(60)

    async def cancel_the_rest():
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    yield call
    asyncio.run_coroutine_threadsafe(cancel_the_rest(), loop).result(60)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def events(ws, count):
    eventually(lambda: log_of(ws).read_bytes().count(b"\n") >= count)
    return [json.loads(line) for line in log_of(ws).read_bytes().splitlines()]


def test_every_attempt_is_recorded(ws, provider, connect, ask):
    provider.fail("a", 429, "Rate limit reached", {"Retry-After": "42"})
    ask(connect("a", "b"), metadata={"ekglog": {"task_id": "t1"}})
    failed, passed = events(ws, 2)
    assert (failed["status"], failed["http_status"], failed["retry_after_sec"]) == ("error", 429, 42)
    assert (passed["status"], passed["tokens_in"], passed["tokens_out"]) == ("success", 7, 3)
    assert [failed["provider"], passed["provider"]] == [f"openai@127.0.0.1:{provider.server_port}:{x}" for x in "ab"]
    assert failed["batch"] == passed["batch"] and failed["id"] != passed["id"]
    assert {(event["task_id"], event["model"]) for event in (failed, passed)} == {("t1", "gpt-4o-mini")}
    assert "Acme" not in log_of(ws).read_text() and "private" not in log_of(ws).read_text()


def test_traffic_leaves_a_failing_deployment_and_returns(ws, provider, connect, ask, monkeypatch):
    router, now = connect("a", "b"), time.time()
    monkeypatch.setattr("ekglog.workspace._clock", lambda _: now)

    def served(other_events=0):
        ask(router)
        events(ws, len(provider.calls) + other_events)
        return provider.calls[-1]

    provider.fail("a", 500)
    assert [served() for _ in range(3)] == ["b"] * 3 and provider.calls.count("a") == 1
    provider.faults.clear()
    now += 120
    assert served() == "a"
    for _ in range(20):
        ws.record(status="success", provider=events(ws, 1)[0]["provider"], model="gpt-4o-mini")
    assert [served(other_events=20) for _ in range(3)] == ["a"] * 3


def test_retries_move_on_even_with_a_broken_workspace(ws, provider, connect, ask, caplog):
    provider.fail("a", 500)
    provider.fail("b", 503)
    ask(connect("a", "b", "c", workspace=Workspace(ws.layout.log)))
    assert provider.calls == ["a", "b", "c"] and "not recorded" in caplog.text


def test_a_stuck_store_holds_up_no_request(ws, provider, connect, ask, monkeypatch):
    monkeypatch.setattr(background, "WAIT_SEC", 0.01)
    with ws.engine._mutex:
        assert ask(connect("a", "b")).choices
    assert events(ws, 1)[0]["status"] == "success"


def test_an_echo_of_the_prompt_is_left_out(ws, provider, connect, ask):
    provider.fail("a", 400, f"Could not parse {json.dumps(PROMPT)} as a request")
    with pytest.raises(Exception, match="Acme"):
        ask(connect("a", num_retries=0))
    assert events(ws, 1)[0]["log"].endswith('Could not parse "[prompt]" as a request')


def test_an_echo_is_left_out_when_litellm_hides_the_prompt(ws, provider, connect, ask, monkeypatch):
    monkeypatch.setattr("litellm.turn_off_message_logging", True)
    provider.fail("a", 400, f"Could not parse {PROMPT}")
    with pytest.raises(Exception, match="Acme"):
        ask(connect("a", num_retries=0))
    assert "Acme" not in events(ws, 1)[0]["log"]


def test_two_keys_at_one_endpoint_are_ranked_apart(ws, provider, connect, ask):
    provider.fail("a", 500)
    with pytest.raises(Exception, match="mock failure"):
        ask(connect("a", "a", num_retries=1))
    assert len({event["provider"] for event in events(ws, 2)}) == 2


def test_an_unreachable_deployment_cools(ws, connect, ask):
    with refusing() as url:
        ask(connect(url, "b"))
    events(ws, 2)
    assert [rank.state for rank in ws.rank()] == ["ok", "cooling"]


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ({"model_group_alias": {"other": "chat"}}, "other"),
        ({"name": "openai/*", "model": "openai/*"}, "openai/gpt-4o-mini"),
        ({"model": "gpt-4o-mini"}, "chat"),
        ({"default_fallbacks": ["chat"]}, "unknown"),
    ],
)
def test_other_ways_to_name_a_model(ws, provider, connect, options, model):
    provider.fail("a", 500)
    router = connect("a", "b", **options)
    for _ in range(2):
        router.completion(model=model, messages=MESSAGES)
    assert provider.calls == ["a", "b", "b"]


def test_a_stream_and_a_call_without_the_router(ws, provider, connect):
    import litellm

    list(connect("a").completion(model="chat", messages=MESSAGES, stream=True))
    litellm.completion("openai/gpt-4o-mini", MESSAGES, api_base=provider.url("a"), api_key="key")
    first, second = events(ws, 2)
    assert (first["status"], first["provider"], first["model"]) == ("success", second["provider"], second["model"])


def test_a_blocked_deployment_is_never_picked(provider, connect):
    connect("a", "b", blocked="a").completion(model="chat", messages=MESSAGES)
    assert provider.calls == ["b"]
