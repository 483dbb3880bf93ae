import asyncio
import gc
import itertools
import json
import os
import sys
import threading
import time
from datetime import datetime
from types import SimpleNamespace

import pytest

from ekglog import Workspace
from tests.integrations.mock_provider import refusing
from tests.support import eventually, log_of

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
PROMPT = "Summarise the merger of\nAcme and Zürich Widgets"
MESSAGES = [{"role": "user", "content": PROMPT}]


def waiting(monkeypatch, seconds):
    for module in ("recorder", "routing"):
        monkeypatch.setattr(f"ekglog.integrations.litellm.{module}.WAIT_SEC", seconds)


@pytest.fixture
def connect(request, ws, provider, monkeypatch):
    """Makes a Router over the mock's endpoints. LiteLLM is imported late, so that collecting the tests stays quick."""
    import litellm

    from ekglog.integrations.litellm import RankedRouting, Recorder

    waiting(monkeypatch, 30)
    for name in ("", "input_", "success_", "failure_", "_async_success_", "_async_failure_"):
        monkeypatch.setattr(litellm, f"{name}callback" if name else "callbacks", [])

    way = request.node.callspec.params.get("ask") if hasattr(request.node, "callspec") else None

    def make(*endpoints, workspace=ws, name="chat", model="openai/gpt-4o-mini", blocked=None, extra=(), **options):
        urls = [endpoint if "/" in endpoint else provider.url(endpoint) for endpoint in endpoints]
        params = [{"model": model, "api_base": url, "api_key": f"key{n}"} for n, url in enumerate(urls)]
        deployments = [{"model_name": name, "litellm_params": each} for each in params]
        for deployment, more in zip(deployments, extra, strict=False):
            deployment["litellm_params"] |= {key: value for key, value in more.items() if key != "info"}
            deployment["model_info"] = dict(more.get("info", {}))
        if blocked:
            deployments[endpoints.index(blocked)]["model_info"] = {"blocked": True}
        router = litellm.Router(deployments, **options)
        litellm.callbacks.append(Recorder(workspace))
        register = litellm.callbacks.append if way == "callback" else router.register_plugin
        register(RankedRouting(router, workspace))
        return router

    return make


@pytest.fixture(params=["sync", "async", "callback"])
def ask(request):
    """Async calls go to a loop that keeps running, as in a server, since LiteLLM logs after it has answered."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def call(router, model="chat", **options):
        name, given = ("embedding", {}) if "input" in options else ("completion", {"messages": MESSAGES})
        if request.param == "sync":
            return getattr(router, name)(model=model, **given, **options)
        answer = getattr(router, f"a{name}")(model=model, **given, **options)
        return asyncio.run_coroutine_threadsafe(answer, loop).result(60)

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
    monkeypatch.setattr("ekglog.workspace.facade.as_seconds", lambda _: now)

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
    waiting(monkeypatch, 0.01)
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
def test_other_ways_to_name_a_model(ws, provider, connect, ask, options, model):
    provider.fail("a", 500)
    router = connect("a", "b", **options)
    for count in (2, 3):
        ask(router, model)
        events(ws, count)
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


CHECKED = {"enable_pre_call_checks": True}
TAGGED = {"enable_tag_filtering": True}


@pytest.mark.parametrize(
    ("extra", "options", "asked"),
    [
        ([{"tags": ["us"]}, {"tags": ["eu"]}], TAGGED, {"metadata": {"tags": ["eu"]}}),
        ([{"tags": ["default"]}, {"tags": ["eu"]}], TAGGED, {"metadata": {"tags": ["eu"]}}),
        ([{"tags": ["us"], "order": 1}, {"tags": ["eu"], "order": 2}], TAGGED, {"metadata": {"tags": ["eu"]}}),
        ([{"tags": ["default"], "order": 1}, {"tags": ["eu"], "order": 2}], TAGGED, {"metadata": {"tags": ["eu"]}}),
        (
            [{"region_name": "us"}, {"region_name": "eu"}],
            CHECKED,
            {"allowed_model_region": "eu"},
        ),
        ([{"info": {"max_input_tokens": 2}}, {}], CHECKED, {}),
        ([{"info": {"team_id": "x"}}, {"info": {"team_id": "y"}}], {}, {"metadata": {"user_api_key_team_id": "y"}}),
        ([{"tpm": 1}, {"tpm": 10_000}], {"routing_strategy": "usage-based-routing-v2"}, {}),
        ([{"info": {"supported_endpoints": ["/v1/embeddings"], "enforce_supported_endpoints": True}}, {}], {}, {}),
        ([{"weight": 0}, {"weight": 1}], {}, {}),
    ],
)
def test_a_deployment_that_the_router_rules_out_serves_nothing(provider, connect, ask, extra, options, asked):
    router = connect("a", "b", extra=extra, num_retries=1, **options)
    ask(router, **json.loads(json.dumps(asked)))
    provider.fail("b", 400)
    with pytest.raises(Exception, match="mock failure"):
        ask(router, **asked)
    assert set(provider.calls) == {"b"}


def test_a_tag_holds_when_its_deployment_is_down(ws, provider, connect, ask):
    router = connect("a", "b", extra=[{"tags": ["us"]}, {"tags": ["eu"]}], num_retries=0, **TAGGED)
    provider.fail("b", 500)
    for tag in ("eu", "eu", "asia"):
        with pytest.raises(Exception, match="mock failure" if tag == "eu" else "tags"):
            ask(router, metadata={"tags": [tag]})
    assert provider.calls == ["b", "b"]


def test_ranks_reach_across_orders(ws, provider, connect, ask):
    router = connect("a", "b", extra=[{"order": 2}, {"order": 1}])
    provider.fail("b", 500)
    for count in (2, 3):
        ask(router)
        events(ws, count)
    assert provider.calls == ["b", "a", "a"]


def test_a_filtering_callback_is_obeyed(provider, connect, ask):
    import litellm

    class OnlyLast(litellm.integrations.custom_logger.CustomLogger):
        async def async_filter_deployments(self, model, healthy_deployments, *_, **__):
            return healthy_deployments[-1:]

    router = connect("a", "b")
    litellm.callbacks.append(OnlyLast())
    ask(router)
    assert provider.calls == ["b"]


def test_a_spent_budget_is_obeyed(ws, provider, connect):
    async def ask_until_it_moves():
        router = connect("a", "b", extra=[{"max_budget": 1e-12, "budget_duration": "1d"}, {}])
        while "b" not in provider.calls and len(provider.calls) < 50:
            await router.acompletion("chat", MESSAGES)
        await asyncio.to_thread(events, ws, len(provider.calls))

    asyncio.run(ask_until_it_moves())
    assert (provider.calls[0], provider.calls[-1]) == ("a", "b")


def test_the_routers_policy_plugins_are_obeyed(provider, connect, ask):
    class OnlyLast:
        async def run(self, context):
            context.candidate_models = context.candidate_models[-1:]
            return context

    router = connect("a", "b", extra=[{}, {"model": "openai/gpt-4o"}], plugins=[OnlyLast()])
    ask(router)
    assert provider.calls == ["b"]


@pytest.mark.parametrize("model", ["auto", "other"])
def test_an_auto_router_makes_its_own_pick(ws, provider, connect, ask, model):
    from litellm.types.router import Deployment

    router = connect("a", model_group_alias={"other": "auto"})
    tiers = dict.fromkeys(["SIMPLE", "MEDIUM", "COMPLEX", "REASONING"], "chat")
    params = {"complexity_router_config": {"tiers": tiers}, "complexity_router_default_model": "chat"}
    router.add_deployment(
        Deployment(model_name="auto", litellm_params=params | {"model": "auto_router/complexity_router"})
    )
    ask(router, model)
    assert provider.calls == ["a"]


def test_anything_but_a_router_is_refused(ws, connect):
    from ekglog.integrations.litellm import RankedRouting

    with pytest.raises(TypeError, match="not a SimpleNamespace"):
        RankedRouting(SimpleNamespace(), ws)


@pytest.mark.parametrize("ask", ["callback"], indirect=True)
def test_as_a_callback_it_needs_no_private_member_and_leaves_other_routers_alone(provider, connect, ask, monkeypatch):
    import litellm

    monkeypatch.delattr("ekglog.integrations.litellm.routing.Unplugged")
    router = connect("a", "b")
    params = [{"model": "openai/gpt-4o-mini", "api_base": provider.url(name), "api_key": "key"} for name in "cd"]
    other = litellm.Router([{"model_name": "chat", "litellm_params": each} for each in params])
    for each in [router] * 10 + [other] * 30:
        ask(each)
    assert provider.calls[:10] == ["a"] * 10 and set(provider.calls[10:]) == {"c", "d"}


def test_an_embedding_goes_where_its_batch_fits(provider, connect, ask):
    router = connect(
        "a",
        "b",
        model="openai/text-embedding-3-small",
        extra=[{"info": {"max_embedding_batch_size": 1}}, {}],
        **CHECKED,
    )
    provider.fail("b", 400)
    with pytest.raises(Exception, match="mock failure"):
        ask(router, input=["one", "two"])
    assert set(provider.calls) == {"b"}


@pytest.mark.parametrize("ask", ["sync", "async"], indirect=True)
def test_a_selection_that_reaches_the_plugin_again_still_obeys_the_filters(provider, connect, ask, monkeypatch, caplog):
    router = connect("a", "b", extra=[{"info": {"max_input_tokens": 2}}, {}], **CHECKED)
    core = type(router._core)
    # A later LiteLLM may move its selection into methods of new names.
    monkeypatch.setattr(core, "new_select", core.select, raising=False)
    monkeypatch.setattr(core, "select", lambda self, *args, **kwargs: self.new_select(*args, **kwargs))
    for _ in range(3):
        ask(router)
    assert provider.calls == ["b"] * 3
    assert caplog.text.count("tested with 1.115") == 1


async def give_up(provider, router, how):
    """Cancels a request once the provider has it, in a task that lives on."""
    before = len(provider.calls)

    async def chunks():
        answer = await router.acompletion("chat", MESSAGES, stream=how != "call")
        async for chunk in answer:
            yield chunk

    async def expire(timeout):
        while len(provider.calls) == before:
            await asyncio.sleep(0.01)
        timeout.reschedule(asyncio.get_running_loop().time() + 0.2)

    with pytest.raises(TimeoutError):
        async with asyncio.timeout(None) as timeout:
            expiry = asyncio.create_task(expire(timeout))
            async for _ in chunks():
                pass
    await expiry


@pytest.mark.parametrize("how", ["call", "no headers", "no chunk", "midway"])
def test_a_hanging_deployment_is_left_but_a_quick_cancel_benches_nobody(ws, provider, connect, monkeypatch, how):
    router = connect("a", "b")
    provider.stalls = {"no chunk": {"a": 0}, "midway": {"a": 2}}.get(how, {})
    if not provider.stalls:
        provider.fail("a", None)

    async def scenario():
        for quick_sec in (60, 0, 0, 0):
            monkeypatch.setattr("ekglog.integrations.litellm.abandoned._QUICK_SEC", quick_sec)
            await give_up(provider, router, how)
        await router.acompletion("chat", MESSAGES)
        # LiteLLM would otherwise carry the last log over to another test's loop.
        await asyncio.to_thread(events, ws, 5)

    asyncio.run(scenario())
    assert provider.calls == ["a"] * 4 + ["b"]
    assert [event["status"] for event in events(ws, 4)[:4]] == ["cancelled"] * 3 + ["error"]


def test_a_dropped_stream_is_recorded_once_and_benches_nobody(ws, provider, connect, monkeypatch):
    monkeypatch.setattr("ekglog.integrations.litellm.abandoned._QUICK_SEC", 1e-9)
    router = connect("a", "b")
    provider.stalls["a"] = 5

    async def read_one():
        await anext(await router.acompletion("chat", MESSAGES, stream=True))

    for _ in range(3):
        asyncio.run(read_one())
    eventually(lambda: gc.collect() >= 0 and log_of(ws).read_bytes().count(b"\n") >= 3)
    assert [event["status"] for event in events(ws, 3)] == ["cancelled"] * 3 and provider.calls == ["a"] * 3


def test_litellms_own_stream_class_is_left_alone(connect):
    from litellm import CustomStreamWrapper

    asyncio.run(connect("a").acompletion("chat", MESSAGES, stream=True))
    for read in (CustomStreamWrapper.__next__, CustomStreamWrapper.__anext__):
        assert read.__code__.co_filename.endswith("streaming_handler.py")


def test_a_stream_that_is_read_to_its_end_is_not_abandoned(ws, connect):
    router = connect("a")

    async def read_all():
        async for _ in await router.acompletion("chat", MESSAGES, stream=True):
            pass
        await asyncio.to_thread(events, ws, 1)

    asyncio.run(read_all())
    gc.collect()
    router.completion("chat", MESSAGES)
    assert {event["status"] for event in events(ws, 2)} == {"success"}


def test_patience_is_measured_against_the_usual_wait(connect):
    from ekglog.integrations.litellm.abandoned import HangJudge

    judge, clock = HangJudge(), itertools.count(step=100)

    def blamed(model, *waits):
        return [judge.gave_up("a", model, False, seconds, next(clock)) for seconds in waits]

    judge.answered("a", "slow", False, 40)
    assert blamed("slow", *[30] * 6) == [False] * 5 + [True]
    for seconds in (1, 1, 20):
        judge.answered("b", "fast", False, seconds)
    assert blamed("fast", 3, 3) == [False, True]
    judge.answered("a", "fast", False, 1)
    assert not any(blamed("fast", 3, *[0.5] * 10))
    assert blamed("new", 10) == [True]
    assert not any(judge.gave_up("a", "batch", False, 3, 1000 + n / 100) for n in range(20))


@pytest.mark.parametrize("ask", ["callback"], indirect=True)
def test_the_proxys_callback_routes_and_drops_the_proxys_refusals(ws, provider, connect, ask, monkeypatch):
    import litellm

    from ekglog.integrations.litellm_proxy import RankedProxy

    params = [{"model": "openai/gpt-4o-mini", "api_base": provider.url(name), "api_key": "key"} for name in "ab"]
    router = litellm.Router([{"model_name": "chat", "litellm_params": each} for each in params])
    monkeypatch.setitem(sys.modules, "litellm.proxy.proxy_server", SimpleNamespace(llm_router=router))
    litellm.callbacks.append(callback := RankedProxy(ws))
    now = datetime.now()
    callback.log_failure_event({"exception": litellm.AuthenticationError("wrong key", "", "chat")}, None, now, now)
    callback.log_failure_event({"exception": ValueError("guardrail"), "api_call_start_time": now}, None, now, now)
    provider.fail("a", 500)
    for count in (2, 3, 4):
        ask(router)
        events(ws, count)
    assert provider.calls == ["a", "b", "b", "b"]
    assert [event["status"] for event in events(ws, 4)] == ["error"] + ["success"] * 3
