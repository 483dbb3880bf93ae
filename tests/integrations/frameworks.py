"""Builds the same agent in each framework, so that one set of scenarios can drive them all."""

import asyncio
import functools

import agents
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware
from langchain_core.tools import ToolException, tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from ekglog.integrations.langchain import watch
from ekglog.integrations.openai_agents import instrument
from ekglog.integrations.pydantic_ai import Ekglog

INSTRUCTIONS = "You work in a shop."
agents.set_tracing_disabled(True)


def find_order(number: int, region: str = "eu-west") -> dict:
    """Find an order."""
    if region != "eu-west":
        raise LookupError(f"unknown region '{region}'")
    if number < 0:
        return {"error": "no such order"}
    return {"number": number, "items": ["lamp"]}


def crash() -> str:
    """End the run."""
    raise ZeroDivisionError("the ledger is gone")


def reporting(function, error_type):
    """Report a LookupError in the way that the framework has for failures that the model should see."""

    @functools.wraps(function)
    def call(*args, **kwargs):
        try:
            return function(*args, **kwargs)
        except LookupError as error:
            raise error_type(str(error)) from error

    return call


@functools.cache
def client(url):
    return openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0)


class PydanticAI:
    def __init__(self, url, models=("small",), helper=None, **options):
        members = [OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client(url))) for name in models]

        async def ask_helper(input: str) -> str:
            return await helper.run(input)

        self.agent = pydantic_ai.Agent(
            FallbackModel(*members) if members[1:] else members[0],
            name="shop",
            instructions=INSTRUCTIONS,
            tools=[reporting(find_order, pydantic_ai.ModelRetry), crash, ask_helper],
            retries=9,
            capabilities=[Ekglog(**options)],
        )

    def run_sync(self, prompt):
        return self.agent.run_sync(prompt).output

    async def run(self, prompt):
        return (await self.agent.run(prompt)).output

    async def stream(self, prompt):
        async with self.agent.run_stream(prompt) as result:
            return await result.get_output()


@functools.cache
def chat_model(url, name):
    return ChatOpenAI(model=name, base_url=url, api_key="none", max_retries=0, stream_usage=True)


class LangChain:
    def __init__(self, url, models=("small",), helper=None, **options):
        @tool
        async def ask_helper(input: str) -> str:
            """Ask the helper."""
            return await helper.run(input)

        finder = tool(reporting(find_order, ToolException))
        finder.handle_tool_error = True
        graph = self.build([chat_model(url, name) for name in models], [finder, tool(crash), ask_helper])
        self.agent = watch(graph, **options)

    def build(self, models, tools):
        middleware = [ModelFallbackMiddleware(*models[1:])] if models[1:] else []
        return create_agent(models[0], tools, system_prompt=INSTRUCTIONS, middleware=middleware, name="shop")

    def run_sync(self, prompt):
        return self.agent.invoke({"messages": [("user", prompt)]})["messages"][-1].text

    async def run(self, prompt):
        return (await self.agent.ainvoke({"messages": [("user", prompt)]}))["messages"][-1].text

    async def stream(self, prompt):
        parts = self.agent.astream({"messages": [("user", prompt)]}, stream_mode=["messages", "values"])
        return [part async for mode, part in parts if mode == "values"][-1]["messages"][-1].text


class LangGraph(LangChain):
    def build(self, models, tools):
        first, *others = (model.bind_tools(tools) for model in models)
        model = first.with_fallbacks(others) if others else first
        graph = StateGraph(MessagesState)
        graph.add_node(
            "think", lambda state: {"messages": model.invoke([("system", INSTRUCTIONS), *state["messages"]])}
        )
        graph.add_node("tools", ToolNode(tools))
        graph.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
        return graph.compile(name="shop")


class Fallback(agents.Model):
    """The SDK has no fallback of its own, so its users write one like this."""

    def __init__(self, first, second):
        self.first, self.second = first, second

    async def get_response(self, *args, **kwargs):
        try:
            return await self.first.get_response(*args, **kwargs)
        except openai.APIError:
            return await self.second.get_response(*args, **kwargs)

    async def stream_response(self, *args, **kwargs):
        try:
            async for event in self.first.stream_response(*args, **kwargs):
                yield event
        except openai.APIError:
            async for event in self.second.stream_response(*args, **kwargs):
                yield event


class OpenAIAgents:
    def __init__(self, url, models=("small",), helper=None, **options):
        members = [agents.OpenAIChatCompletionsModel(name, client(url)) for name in models]
        tools = [
            agents.function_tool(find_order, failure_error_function=lambda _, error: str(error)),
            agents.function_tool(crash, failure_error_function=None),
            *([helper.agent.as_tool("ask_helper", "Ask the helper.")] if helper else []),
        ]
        model = Fallback(*members) if members[1:] else members[0]
        self.agent = agents.Agent("shop", instructions=INSTRUCTIONS, model=model, tools=tools)
        instrument(**options)

    def run_sync(self, prompt):
        return agents.Runner.run_sync(self.agent, prompt).final_output

    async def run(self, prompt):
        return (await agents.Runner.run(self.agent, prompt)).final_output

    async def stream(self, prompt):
        result = agents.Runner.run_streamed(self.agent, prompt)
        async for _ in result.stream_events():
            pass
        return result.final_output


def drive(agent, entry, prompt):
    if entry != "run_sync":
        return asyncio.run(getattr(agent, entry)(prompt))
    # The synchronous entry points leave their loop open.
    with asyncio.Runner():
        return agent.run_sync(prompt)
