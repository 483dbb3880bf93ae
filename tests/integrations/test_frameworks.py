"""One set of scenarios, run on each real framework against a scripted model."""

import asyncio
import json
import re
import subprocess
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import agents
import mcp.types
import pydantic_ai
import pytest
from agents.mcp import MCPServer
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from pydantic_ai.capabilities import ModelFallback

from ekglog.integrations import worker
from ekglog.integrations.langchain import watch
from ekglog.integrations.openai_agents import uninstrument
from ekglog.integrations.pydantic_ai import Ekglog
from ekglog.integrations.runs import Escalated
from ekglog.integrations.runs.attempts import returned
from ekglog.integrations.runs.run import AgentRun
from ekglog.workspace.sessions.session import LiveSession
from tests.integrations.frameworks import (
    INSTRUCTIONS,
    LangChain,
    LangGraph,
    OpenAIAgents,
    PydanticAI,
    chat_model,
    client,
    drive,
    find_order,
)
from tests.integrations.scripted_model import CUT, scripted_model, text_of

ROOT = Path(__file__).parents[2]
GOOD = ("find_order", {"number": 7, "region": "eu-west"})
BAD = ("find_order", {"number": 7, "region": "europe"})
each_adapter = pytest.mark.parametrize("build", [PydanticAI, LangChain, OpenAIAgents], indirect=True)
entries = pytest.mark.parametrize("entry", ["run_sync", "run", "stream"])


@pytest.fixture(scope="module")
def server():
    with scripted_model() as server:
        yield server


@pytest.fixture(autouse=True)
def model(server, ws, monkeypatch):
    for name, value in {"no_proxy": "127.0.0.1", "LANGSMITH_TRACING": "false", "OPENAI_API_KEY": "none"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    # A busy machine must not make the advice late.
    monkeypatch.setattr("ekglog.integrations.runs.run._WAIT_SEC", 30)
    monkeypatch.setattr(worker, "_EXIT_SEC", 30)
    monkeypatch.setattr("ekglog.integrations.runs.run._BRIEF_SEC", 30)
    monkeypatch.setattr("ekglog.integrations.runs.run._REMARK_SEC", 30)
    server.requests.clear()
    yield server
    uninstrument()
    worker.finish_writing()


@pytest.fixture(params=[PydanticAI, LangChain, LangGraph, OpenAIAgents])
def build(request, model):
    return lambda **options: request.param(model.url, **options)


@pytest.fixture
def play(model):
    def play(agent, *turns, entry="run", prompt="Where is my parcel?"):
        model.requests.clear()
        model.scripts[prompt] = turns
        return drive(agent, entry, prompt)

    return play


def logged(kind, *fields):
    worker.finish_writing()
    events = [json.loads(line) for line in Path("memory/ekg-events.jsonl").read_text().splitlines()]
    found = [event for event in events if event.get("kind") == kind]
    return [tuple(map(event.get, fields)) for event in found] if fields else found


def remarks(request):
    return [text_of(each) for each in request["messages"] if text_of(each).startswith("ekglog: ")]


@entries
def test_a_run_is_recorded(build, play, model, entry, caplog):
    assert play(build(task_type="support"), [GOOD, BAD], [GOOD], entry=entry) == "done"
    *together, last = logged("tool")
    good, bad = sorted(together, key=lambda event: event["status"], reverse=True)
    assert (good["status"], good["args"], json.loads(good["log"])["items"]) == ("success", GOOD[1], ["lamp"])
    assert (bad["status"], bad["args"]) == ("error", BAD[1]) and bad["log"].endswith("unknown region 'europe'")
    assert good["batch"] == bad["batch"] != last["batch"] and last["duration_ms"] >= 0
    provider = f"openai@127.0.0.1:{model.server_port}"
    assert logged("llm", "status", "provider", "model", "tokens_in") == [("success", provider, "small", 11)] * 3
    assert logged("task", "status", "agent", "task_type", "task_id") == [
        ("success", "shop", "support", last["task_id"])
    ]
    assert logged("prompt", "summary") == [("Where is my parcel?",)]
    assert not [record for record in caplog.records if record.name == "ekglog"]


@pytest.mark.parametrize("entry", ["run", "stream"])
def test_each_member_of_a_fallback_is_recorded(build, play, entry):
    assert play(build(models=("limited", "small")), entry=entry) == "done"
    assert logged("llm", "model", "status", "http_status", "retry_after_sec", "tokens_out") == [
        ("limited", "error", 429, 42, None),
        ("small", "success", None, None, 7),
    ]


def test_a_stream_that_is_cut_is_the_providers_error(build, play):
    with pytest.raises(Exception, match=r"(?i)connection|closed"):
        play(build(), CUT, entry="stream")
    assert logged("llm", "status") == logged("task", "status") == [("error",)]


@entries
def test_an_exception_that_ends_the_run_still_does(build, play, entry):
    with pytest.raises(Exception, match="the ledger is gone"):
        play(build(), [("crash", {})], entry=entry)
    assert logged("tool", "status", "log") == [("error", "ZeroDivisionError: the ledger is gone")]
    assert logged("task", "status") == [("error",)]


def test_invalid_arguments_are_a_failed_call(build, play):
    play(build(), [("find_order", {"number": "seven", "region": "eu-west"})])
    assert logged("tool", "status", "args") == [("error", {"number": "seven", "region": "eu-west"})]


@pytest.mark.parametrize("framework", [PydanticAI, LangChain, LangGraph])
def test_a_tool_that_does_not_exist_is_a_failed_call(framework, model, play):
    play(framework(model.url), [("get_order", {"number": 7})], [GOOD])
    assert logged("tool", "tool", "status") == [("get_order", "error"), ("find_order", "success")]


@pytest.mark.parametrize("entry", ["run_sync", "stream"])
def test_an_escalation_reaches_the_model_and_keeps_its_place(build, play, model, entry):
    play(build(), [BAD, BAD], [BAD], [BAD, BAD], [BAD], entry=entry)
    assert [len(remarks(request)) for request in model.requests] == [0, 0, 0, 1, 1]
    told, later = (request["messages"] for request in model.requests[3:])
    assert "3 times" in text_of(told[-1]) and later[: len(told)] == told
    assert not any("ekglog" in text_of(each) for each in later if each["role"] == "tool")


@each_adapter
def test_a_loop_of_passing_calls_is_pointed_out(build, play, model):
    play(build(), *[[GOOD]] * 4)
    assert [len(remarks(request)) for request in model.requests] == [0, 0, 0, 0, 1]


@entries
def test_an_escalated_run_can_be_stopped(build, play, model, ws, entry):
    with pytest.raises(Escalated, match="3 times") as stop:
        play(build(stop_on_escalation=True), *[[BAD]] * 6, entry=entry)
    assert len(model.requests) == 3 and logged("task", "status") == [("error",)]
    assert ws.advise(stop.value.task).should_escalate


@each_adapter
def test_a_named_task_gathers_strikes_across_runs(build, play):
    agent = build(task=lambda: "order-7", stop_on_escalation=True)
    for _ in range(2):
        with pytest.raises(Exception, match="Cannot process"):
            play(agent, [BAD], 400)
    for _ in range(2):
        with pytest.raises(Escalated):
            play(agent, [BAD], 400)


def test_a_repeated_mistake_is_in_a_later_brief_once(build, play, model):
    agent = build()
    for number in (1, 2):
        play(agent, *([("find_order", {"number": number, "region": region})] for region in ("europe", "eu-west")))
        assert text_of(model.requests[0]["messages"][0]) == INSTRUCTIONS
    play(agent, [GOOD])
    for request in model.requests:
        text = "\n".join(text_of(each) for each in request["messages"] if each["role"] == "system")
        assert text.startswith(INSTRUCTIONS) and text.count("From ekglog's record") == 1
        assert "find_order" in text and "europe" in text
    assert logged("shown", "value") == [("brief",)]


def test_concurrent_runs_share_no_strikes(build, model):
    agent, prompts = build(stop_on_escalation=True), [f"Question {number}" for number in range(4)]
    model.scripts.update({prompt: [[BAD], [BAD]] for prompt in prompts})

    async def together():
        return await asyncio.gather(*map(agent.run, prompts))

    assert asyncio.run(together()) == ["done"] * 4
    assert sorted(logged("tool", "task_id", "session")) == sorted(logged("task", "task_id", "session") * 2)
    assert len(set(logged("task", "task_id"))) == len(set(logged("task", "session"))) == 4


@each_adapter
def test_a_run_is_not_told_where_another_got_stuck(build, play, model):
    agent = build(stop_on_escalation=True)
    with pytest.raises(Escalated):
        play(agent, *[[BAD]] * 4)
    play(agent)
    assert "europe" not in json.dumps(model.requests)


def test_an_agent_used_as_a_tool_is_a_task_of_the_same_session(build, play, model):
    model.scripts["Look it up"] = [[BAD]]
    play(build(helper=build()), [("ask_helper", {"input": "Look it up"})])
    inner, outer = logged("task", "task_id", "session")
    assert inner[0] != outer[0] and inner[1] == outer[1]
    assert logged("tool", "tool", "task_id") == [("find_order", inner[0]), ("ask_helper", outer[0])]
    assert len(logged("llm")) == 4


def test_a_cancelled_run_is_no_failure(build, model, monkeypatch):
    async def cancel_at_first_request():
        asked, loop = asyncio.Event(), asyncio.get_running_loop()

        class Held(dict):
            def __getitem__(self, prompt):
                loop.call_soon_threadsafe(asked.set)
                release.wait(30)
                return []

        monkeypatch.setattr(model, "scripts", Held())
        task = asyncio.create_task(build().run("Wait"))
        await asked.wait()
        task.cancel()
        await asyncio.wait([task])
        release.set()
        return task.cancelled()

    release = threading.Event()
    assert asyncio.run(cancel_at_first_request())
    assert logged("llm", "status") == logged("task", "status") == [("cancelled",)]


@each_adapter
def test_the_settings_keep_prompts_and_results_out(build, play):
    Path("ekglog.toml").write_text("record_prompts = false\nrecord_excerpts = false\n")
    with pytest.raises(Exception, match="Cannot process"):
        play(build(), [GOOD], 400, prompt="My name is Rumpelstiltskin")
    assert logged("llm", "http_status") == [(None,), (400,)]
    assert not re.search("Rumpel|lamp|eu-west", Path("memory/ekg-events.jsonl").read_text())


@each_adapter
@pytest.mark.parametrize("fault", ["unwritable", "full", "absent", "bug", "bug in advice"])
def test_a_fault_costs_one_warning(build, play, ws, fault, caplog, monkeypatch, tmp_path):
    log = Path(ws.layout.log)
    if fault == "unwritable":
        log.unlink()
        log.mkdir()
    elif fault == "full":
        monkeypatch.setattr("ekglog.state.log.append.append_lines", lambda *_: Path("/dev/full").write_text("x"))
    elif fault == "absent":
        monkeypatch.chdir(tmp_path)
    else:
        monkeypatch.setattr(AgentRun, "__init__" if fault == "bug" else "notes", lambda *_, **__: 1 / 0)
    assert play(build(), [BAD], [GOOD]) == "done"
    worker.finish_writing()
    assert len([record for record in caplog.records if record.name == "ekglog"]) == 1


@each_adapter
def test_a_damaged_store_does_not_fail_the_run(build, play, ws):
    Path(ws.layout.store).write_bytes(b"not a database" * 500)
    assert play(build(), [BAD]) == "done"
    assert logged("tool", "status") == [("error",)]


def test_a_workspace_that_hangs_holds_up_neither_the_run_nor_the_loop(build, play, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr("ekglog.integrations.runs.run._WAIT_SEC", 0.01)
    monkeypatch.setattr(worker, "_EXIT_SEC", 0)
    monkeypatch.setattr(LiveSession, "start", lambda *_: release.wait(60) and None)
    assert play(build(), [BAD]) == "done"
    assert not logged("task")
    release.set()
    monkeypatch.setattr(worker, "_EXIT_SEC", 30)
    assert logged("task", "status") == [("success",)]


def test_a_handoff_stays_one_task_and_the_users_hooks_run(model):
    class Hooks(agents.RunHooks):
        async def on_handoff(self, context, from_agent, to_agent):
            seen.append(to_agent)

    @agents.function_tool(timeout=0.01)
    async def slow() -> str:
        await asyncio.sleep(30)

    seen, shop = [], OpenAIAgents(model.url).agent
    shop.tools = [slow, agents.function_tool(lambda: 1 / 0, name_override="divide")]
    desk = agents.Agent("desk", model=shop.model, handoffs=[shop])
    model.scripts["Help"] = [[("transfer_to_shop", {})], [("slow", {})], [("divide", {})]]
    result = asyncio.run(agents.Runner.run(desk, "Help", hooks=Hooks(), run_config=agents.RunConfig(group_id="chat")))
    assert result.last_agent is shop and seen == [shop]
    assert logged("tool", "tool", "status") == [("slow", "error"), ("divide", "error")]
    assert logged("llm", "task_id", "session") == [(logged("task")[0]["task_id"], "chat")] * 4


def test_an_mcp_result_with_the_error_flag_is_a_failed_call(model, play):
    class Shop(MCPServer):
        name = "shop"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, *_, **__):
            return [mcp.types.Tool(name="refund", input_schema={"type": "object"})]

        async def call_tool(self, *_, **__):
            return mcp.types.CallToolResult(content=[{"type": "text", "text": "already refunded"}], is_error=True)

    shop = OpenAIAgents(model.url)
    shop.agent.mcp_servers = [Shop()]
    play(shop, [("refund", {"number": 7})])
    assert logged("tool", "status", "log") == [("error", "already refunded")]


@pytest.mark.parametrize("source", ["pydantic-ai", "langchain", "openai-agents"])
def test_the_example_in_the_docs(source, model):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-agents.md").read_text(), re.DOTALL)
    (example,) = [each for each in examples if f"ekglog.integrations.{source.replace('-', '_')}" in each]
    model.scripts["Where is order 7?"] = [[GOOD]]
    with asyncio.Runner():
        exec(example, {"find_order": find_order})
    assert logged("tool", "source", "status") == logged("task", "source", "status") == [(source, "success")]
    assert logged("llm", "status") == [("success",)] * 2


@each_adapter
def test_an_unknown_option_is_refused(build):
    with pytest.raises(TypeError, match="unknown option 'task_id'; use workspace"):
        build(task_id="7")


def test_a_missing_extra_is_named():
    program = """
import importlib, sys
sys.modules.update(dict.fromkeys(["pydantic_ai", "langchain_core", "agents"]))
for name in "pydantic_ai", "langchain", "openai_agents":
    try:
        importlib.import_module("ekglog.integrations." + name)
    except ImportError as error:
        print(error)
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT).stdout
    assert re.findall(r"pip install '\.\[(.*?)\]'", said) == ["pydantic-ai", "langchain", "openai-agents"]


def test_a_run_that_waits_for_a_person_has_no_outcome_yet(model):
    def refund() -> str:
        """Refund the order."""
        return interrupt("May I?")

    model.scripts["Refund"] = [[("refund", {})]]
    chat = {"configurable": {"thread_id": "chat"}}
    graph = watch(create_agent(chat_model(model.url, "small"), [refund], checkpointer=InMemorySaver()))
    graph.invoke({"messages": [("user", "Refund")]}, chat)
    shop = OpenAIAgents(model.url).agent.clone(tools=[agents.function_tool(refund, needs_approval=True)])
    assert asyncio.run(agents.Runner.run(shop, "Refund")).interruptions
    shop = PydanticAI(model.url).agent
    shop.tool_plain(refund, requires_approval=True)
    asyncio.run(shop.run("Refund", output_type=[str, pydantic_ai.DeferredToolRequests]))
    assert len(logged("llm")) == 3 and not logged("task") and not logged("tool")
    graph.invoke(Command(resume="yes"), chat)
    assert logged("tool", "status", "session") == logged("task", "status", "session") == [("success", "chat")]
    assert not any(type(each).__name__ == "SystemMessage" for each in graph.get_state(chat).values["messages"])


def test_an_unwatched_agent_inside_a_tool_has_its_own_task(model, play):
    model.scripts["Look it up"] = [[GOOD]]
    helper = LangChain(model.url)
    helper.agent = create_agent(chat_model(model.url, "small"), [find_order])
    play(LangChain(model.url, helper=helper), [("ask_helper", {"input": "Look it up"})])
    assert logged("tool", "task_id") == logged("task", "task_id") and len(set(logged("task", "task_id"))) == 2


@pytest.mark.parametrize("entry", ["run", "stream"])
def test_the_fallback_capability_of_pydantic_ai(model, play, entry):
    shop, spare = PydanticAI(model.url, models=["limited"]), PydanticAI(model.url).agent.model
    shop.agent = pydantic_ai.Agent(shop.agent.model, capabilities=[Ekglog(), ModelFallback(spare)])
    play(shop, entry=entry)
    assert logged("llm", "model", "retry_after_sec") == [("limited", 42), ("small", None)]


def test_a_conversation_is_one_session_and_keeps_no_remarks(model):
    shop = PydanticAI(model.url).agent
    model.scripts["Help"] = [[BAD]] * 3 + ["sorry"]
    history = asyncio.run(shop.run("Help")).all_messages()
    assert remarks(model.requests[-1])
    asyncio.run(shop.run("Again", message_history=history))
    assert not remarks(model.requests[-1])
    assert len(set(logged("task", "session"))) == 1 and len(set(logged("task", "task_id"))) == 2


@pytest.mark.parametrize("entry", ["run", "stream"])
def test_a_run_that_uses_up_its_turns_has_failed(build, play, entry):
    shop = build()
    if isinstance(shop, LangChain):
        shop.agent = shop.agent.with_config(recursion_limit=4)
    elif isinstance(shop, PydanticAI):
        limits, start = pydantic_ai.UsageLimits(request_limit=2), shop.agent.iter
        shop.agent.iter = lambda *args, **kwargs: start(*args, **kwargs | {"usage_limits": limits})
    with pytest.raises(Exception, match=r"(?i)limit|max turns"):
        play(shop, *[[GOOD]] * 12, entry=entry)
    assert logged("task", "status") == [("error",)]


@pytest.mark.parametrize("entry", ["run", "stream"])
def test_a_request_that_pydantic_ai_times_out_is_the_providers_error(model, play, entry):
    shop = PydanticAI(model.url, models=["silent"])
    shop.agent.model_settings = {"request_timeout": 0.5}
    with pytest.raises(pydantic_ai.exceptions.ModelRequestTimeout):
        play(shop, entry=entry)
    assert logged("llm", "status") == [("error",)]


@each_adapter
def test_a_new_run_hears_of_a_tool_that_is_down(build, play, model, ws):
    for number in range(20):
        ws.record(tool="find_order", session=f"s{number}", status="error", http_status=503, log="Service Unavailable")
    play(build())
    assert "find_order" in " ".join(text_of(each) for each in model.requests[0]["messages"])


@each_adapter
def test_a_returned_error_is_a_failed_call(build, play, model):
    play(build(), *[[("find_order", {"number": -1, "region": "eu-west"})]] * 3)
    assert logged("tool", "status") == [("error",)] * 3
    assert "same error" in remarks(model.requests[-1])[0]


@pytest.mark.parametrize(
    ("result", "status"),
    [
        ("Error: the ticket is locked\n", "error"),
        ('{"error": {"code": 503}, "data": null}', "error"),
        ({"status": "error", "error": "locked", "errorCode": 7}, "error"),
        ({"ok": False, "error": "locked", "ticket": 7}, "error"),
        ({"error": True, "message": "locked"}, "error"),
        ({"job": 7, "status": "failed", "error": "out of memory"}, "success"),
        ({"ok": True, "error": "none"}, "success"),
        ({"error": None, "status": "shipped"}, "success"),
        ({"error": 0.02}, "success"),
        ("Error: first line of a log\nsecond line", "success"),
        ("The customer wrote: Error: 503", "success"),
        ('{"error" is a word', "success"),
    ],
)
def test_only_a_result_that_is_nothing_but_an_error_has_failed(result, status):
    assert returned(result, failed=False)["status"] == status


@each_adapter
def test_arguments_that_are_not_json_are_a_failed_call(build, play):
    play(build(), [("find_order", '{"number": seven')])
    assert logged("tool", "tool", "status") == [("find_order", "error")]


def test_langchain_names_the_address_that_the_environment_sets(model, play):
    shop = LangChain(model.url)
    shop.agent = watch(create_agent(ChatOpenAI(model="small")))
    play(shop)
    assert logged("llm", "provider") == [(f"openai@127.0.0.1:{model.server_port}",)]


@pytest.mark.parametrize("entry", ["run", "stream"])
def test_a_missing_tool_that_ends_an_openai_run_is_a_failed_call(model, play, entry):
    with pytest.raises(agents.ModelBehaviorError):
        play(OpenAIAgents(model.url), [GOOD, ("get_order", {"number": 7})], entry=entry)
    assert logged("tool", "tool", "status", "args") == [("get_order", "error", {"number": 7})]


def test_a_missing_tool_that_the_openai_sdk_reports_is_a_failed_call(model):
    model.scripts["Help"] = [[("get_order", {"number": 7})], [GOOD]]
    config = agents.RunConfig(tool_not_found_behavior="return_error_to_model")
    asyncio.run(agents.Runner.run(OpenAIAgents(model.url).agent, "Help", run_config=config))
    assert logged("tool", "tool", "status") == [("get_order", "error"), ("find_order", "success")]


def test_a_stream_of_the_responses_api_is_recorded_and_advised(model, play, ws):
    for number in range(3):
        ws.record(tool="ship", session=f"s{number}", status="error", log="503 Service Unavailable")
    shop = OpenAIAgents(model.url, task="order-7")
    shop.agent.model = agents.OpenAIResponsesModel("small", client(model.url))
    error = "LookupError: unknown region 'europe'"
    for _ in range(2):
        ws.record(tool="find_order", args=BAD[1], task_id="order-7", status="error", log=error)
    assert play(shop, [BAD], entry="stream") == "done"
    assert logged("llm", "status", "model") == [("success", "small")] * 2
    assert "`ship` seems down" in model.requests[0]["instructions"]
    assert text_of(model.requests[1]["input"][-1]).startswith("ekglog: ")
    shop.agent.model = agents.OpenAIResponsesModel("failing", client(model.url))
    with pytest.raises(Exception, match="It broke"):
        play(shop, [], entry="stream")
    assert logged("task", "status") == [("success",), ("error",)]
    assert [(status, "It broke" in log) for status, log in logged("llm", "status", "log")[2:]] == [("error", True)]


@each_adapter
def test_an_escalation_in_an_agent_used_as_a_tool_is_that_tools_exception(build, play, model):
    model.scripts["Look it up"] = [[BAD]] * 6
    shop = build(helper=build(stop_on_escalation=True), stop_on_escalation=True)
    goes_on = isinstance(shop, OpenAIAgents)
    with nullcontext() if goes_on else pytest.raises(Escalated):
        play(shop, [("ask_helper", {"input": "Look it up"})])
    assert logged("tool", "tool", "status") == [("find_order", "error")] * 3 + [("ask_helper", "error")]
    assert logged("task", "status") == [("error",), ("success" if goes_on else "error",)]
