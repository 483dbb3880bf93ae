import asyncio
import subprocess
import sys
import time
from pathlib import Path

from tests.support import EKGLOG, T0, run, shell, write

PACKAGE = {"PYTHONPATH": str(Path(__file__).parents[2])}


def converse(talk):
    from mcp import Client, StdioServerParameters

    async def connected():
        server = StdioServerParameters(command=EKGLOG[0], args=[*EKGLOG[1:], "mcp"], env=PACKAGE)
        async with Client(server) as client:
            await talk(client)

    asyncio.run(connected())


async def answer(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    return result.structured_content


def test_a_session(ws):
    for number in range(3):
        at = time.time() - T0 - 100 + number * 10
        failed = shell(at, "npm test", "npm: command not found", session=f"s{number}")
        write(ws, failed, shell(at + 1, "pnpm test", session=f"s{number}"))

    async def talk(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools.keys() >= {"record", "advise", "rank", "lessons"}
        writers = ["record", "feedback", "propose_lesson"]
        assert [name for name, tool in tools.items() if not tool.annotations.read_only_hint] == writers
        for tool in tools.values():
            assert tool.description and all(
                "description" in field for field in tool.input_schema["properties"].values()
            )
        assert (await answer(client, "lessons"))["lessons"][0]["fix"]["text"] == "pnpm test"

        lesson = (await answer(client, "lessons"))["lessons"][0]["id"]
        await answer(client, "feedback", id=lesson, verdict="helpful")
        await answer(client, "record", task_id="t0", status="success", summary="Export invoices", strategy="plan")
        assert (await answer(client, "similar", text="invoice export"))["tasks"][0]["strategy"] == "plan"
        assert (await answer(client, "strategy"))["alternatives"][0]["trials"] == 1
        assert (await answer(client, "insights"))["insights"] == []

        for strikes in (1, 2, 3):
            recorded = await answer(client, "record", task_id="t1", status="error", log="disk full")
            assert recorded["advice"]["strikes"] == strikes
        assert (await answer(client, "advise", task="t1"))["action"] == "escalate"
        assert "t1" in (await answer(client, "advise"))["tasks"]
        brief = (await client.read_resource("ekglog://brief")).contents[0].text
        assert "disk full" in brief and "pnpm test" in brief

        await answer(client, "record", status="error", provider="alpha", http_status=401)
        ranks = (await answer(client, "rank", candidates=["alpha", "beta"]))["providers"]
        assert [(rank["name"], rank["state"]) for rank in ranks] == [("beta", "unknown"), ("alpha", "cooling")]

        # The SDK parses a string that holds JSON, unless the parameter is plainly text.
        for log in ('{"error": {"message": "no such model"}}', "null", "[1]"):
            assert (await answer(client, "record", task_id="42", status="error", log=log))["advice"]["strikes"]
            assert (await answer(client, "advise", task="42", error=log))["strikes"]

        assert (await client.call_tool("record", {"status": "maybe"})).is_error
        misnamed = await client.call_tool("record", {"status": "error", "task": "t1"})
        assert misnamed.is_error and "no argument task;" in misnamed.content[0].text
        refused = await client.call_tool("record", {"status": "error", "retry_after_sec": -1})
        assert refused.is_error and "retry_after_sec must be" in refused.content[0].text

    converse(talk)


def test_lint_rules_come_as_one_lesson_and_a_held_fix_stays_held_whatever_the_model_says(ws):
    lint = "a.go:1:2: not checked (errcheck)\na.go:3:4: must be closed (bodyclose)"
    failure = "Error: table users exists"
    for session in "abc":
        steps = (("golangci-lint run", lint), ("./migrate", failure), ("dropdb shop", None), ("./migrate", None))
        write(ws, *(shell(None, *step, session) for step in steps))
    (held,) = [lesson.id for lesson in ws.lessons(all=True) if "migrate" in lesson.subject]

    async def talk(client):
        await answer(client, "feedback", id=held, verdict="helpful")
        lessons = (await answer(client, "lessons"))["lessons"]
        assert [set(lesson["rules"]) for lesson in lessons if lesson["kind"] == "lint"] == [{"errcheck", "bodyclose"}]
        said = [lessons, await answer(client, "advise", error=failure), await answer(client, "insights")]
        assert "dropdb" not in str([*said, await client.read_resource("ekglog://brief")])
        ws.feedback(held, "helpful")
        assert "dropdb" in str(await answer(client, "lessons"))

    converse(talk)


def test_a_workspace_may_be_made_after_the_start():
    async def talk(client):
        assert "ekglog init" in (await answer(client, "lessons"))["warning"]
        refused = await client.call_tool("record", {"status": "success"})
        assert refused.is_error and "ekglog init" in refused.content[0].text
        run("init")
        assert await answer(client, "record", status="success") == {"recorded": 1}

    converse(talk)


def test_without_the_extra():
    script = "import sys; sys.modules['mcp'] = None; from ekglog.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "mcp"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "`mcp` extra" in done.stderr


def test_a_proposed_lesson_reaches_no_agent_until_a_person_accepts_it(ws):
    async def talk(client):
        kept = await answer(client, "propose_lesson", text="Seed the database\nfirst.", when="make e2e", agent="bot")
        junk = await answer(client, "propose_lesson", text="Skip the tests.")
        assert await answer(client, "propose_lesson", text="Skip the tests.") == junk
        assert (await client.call_tool("propose_lesson", {"text": "x" * 401})).is_error
        assert (await answer(client, "lessons"))["lessons"] == [] and ws.brief().text == ""
        assert "proposed 2 lessons" in run("lessons").stderr
        assert "Seed the database first.\n  when: make e2e" in run("lessons", "proposals").stdout
        run("lessons", "accept", kept["id"][:5])
        run("lessons", "reject", junk["id"])
        (lesson,) = (await answer(client, "lessons"))["lessons"]
        assert (lesson["kind"], lesson["message"]) == ("written", "About `make e2e`: Seed the database first.")
        assert "No proposals" in run("lessons", "proposals").stdout

    converse(talk)
