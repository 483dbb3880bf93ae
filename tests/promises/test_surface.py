"""`surface.txt` lists the names that the user docs show, and that programs may therefore rely on."""

import asyncio
import inspect
import json
import os
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import ekglog
from docs.generate import commands
from ekglog.core.events import FIELD_TYPES
from ekglog.core.layout import Layout
from ekglog.core.settings import Settings
from ekglog.workspace.upkeep.health import LinkState
from tests.support import EKGLOG, run_json

PINNED = Path(__file__).with_name("surface.txt")
QUERIES = """
init | record --status ok | reset --task x | import memory/ekg-events.jsonl | consolidate | sync | rebuild | status
advise --error boom | advise --task api-change-6 | advise | rank | explain boom | lessons | patterns | insights
stats --window all | strategy --task-type bugfix | similar invoice | template create debug-discount --name x
brief | check --tool Bash --args {} | audit | lessons add Hello --when make | lessons share | forget --task x --dry-run
template list | template show debug | template stats | template delete x | daemon status | daemon stop | report | rotate
"""
ADAPTERS = "ekglog.integrations"
FILES = ("ekg-snapshot.json", "ekg/advice.json", "ekg/insights.json")
# Their keys are data, or vary with the kind of item.
OPEN_ENDED = ("args", "evidence")


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(OPEN_ENDED):
        for key, item in value.items():
            yield (inner := f"{path}.{'*' if path.endswith('.tasks') else key}")
            yield from keys(item, inner)


def parameters(name, function):
    yield f"python {name}"
    for position, parameter in enumerate(
        p for p in inspect.signature(function).parameters.values() if p.name != "self"
    ):
        place = position if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "keyword"
        yield f"python {name}({parameter.name}: {place}{'' if parameter.default is parameter.empty else ', optional'})"


def attributes_of(value, path):
    if isinstance(value, list):
        for item in value:
            yield from attributes_of(item, f"{path}[]")
    elif is_dataclass(value):
        for field in fields(value):
            yield (inner := f"{path}.{field.name}")
            yield from attributes_of(getattr(value, field.name), inner)


async def mcp_surface():
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(command=EKGLOG[0], args=[*EKGLOG[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        lines = [f"mcp resource {resource.uri}" for resource in (await client.list_resources()).resources]
        for tool in (await client.list_tools()).tools:
            required = tool.input_schema.get("required", ())
            lines.append(f"mcp {tool.name}")
            for name in tool.input_schema["properties"]:
                lines.append(f"mcp {tool.name}({name}{'' if name in required else ', optional'})")
    return lines


def server_surface():
    from starlette.testclient import TestClient

    from ekglog.integrations.server.app import build_app

    client = TestClient(build_app(Layout("."), None), base_url="http://localhost")
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method, route in methods.items():
            yield (name := f"http {method} {path}")
            yield from (f"{name}?{parameter['name']}" for parameter in route.get("parameters", ()))
    yield from keys(client.post("/v1/events", content="[1]").json(), "http post /v1/events ")
    for name in re.findall(r"(?m)^# TYPE (ekglog_(?!process)\w+)", client.get("/metrics").text):
        yield f"metric {name}"


def integration_surface():
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    from ekglog.integrations import litellm

    for name in litellm.__all__:
        yield from parameters(f"integrations.litellm.{name}", getattr(litellm, name))
    for module in ("langchain", "litellm_proxy", "openai_agents", "pydantic_ai"):
        yield from (f"python integrations.{module}.{name}" for name in import_module(f"{ADAPTERS}.{module}").__all__)
    yield from (f"adapter option {name}" for name in import_module(f"{ADAPTERS}.runs").Options.__annotations__)
    yield from server_surface()
    yield from asyncio.run(mcp_surface())
    for script in entry_points(group="console_scripts"):
        if script.module.startswith("ekglog") and callable(script.load()):
            yield f"script {script.name} = {script.value}"


def surface(workspace):
    yield from integration_surface()
    for name, command in commands():
        yield from (f"command {name} {flag}" for option in command.params for flag in option.opts if flag[0] == "-")
    yield from (f"setting {name}" for name in Settings._fields)
    yield from (f"field {name}" for name in FIELD_TYPES)
    for name in ekglog.__all__:
        exported = getattr(ekglog, name)
        attributes = (
            [each.name for each in fields(exported)] if is_dataclass(exported) else getattr(exported, "_fields", ())
        )
        yield from (f"python {name}", *(f"python {name}.{attribute}" for attribute in attributes))
    yield from (*parameters("explain", ekglog.explain), *parameters("Workspace", ekglog.Workspace))
    owners = {"Workspace": workspace, "Workspace.template": workspace.template, "Workspace.track()": workspace.track()}
    for prefix, owner in owners.items():
        for name, method in inspect.getmembers(owner, inspect.ismethod):
            if not name.startswith("_"):
                yield from parameters(f"{prefix}.{name}", method)
    for query in QUERIES.strip().replace("\n", " | ").split(" | "):
        name = " ".join(query.split()[: 2 if query.startswith(("template", "daemon", "lessons ")) else 1])
        yield from keys(run_json(*query.split(), code=3 * (query == "daemon status")), f"json {name} ")
    yield from (f"json status .link.{field.name}" for field in fields(LinkState))
    yield from attributes_of(workspace.status(), "python Status")
    yield from attributes_of(workspace.strategy("bugfix"), "python Strategy")
    yield from attributes_of(workspace.similar("invoice"), "python SimilarTask")
    for file in FILES:
        yield from keys(json.loads(Path("memory", file).read_bytes()), f"file {file} ")


def test_every_pinned_name_is_still_there(released):
    assert sorted(set(PINNED.read_text().splitlines()) - set(surface(released))) == []
