"""Records a run's function tools, and holds each model request until there is advice for it."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

import agents.tool
from agents import FunctionTool, ModelBehaviorError, RunHooks, ToolTimeoutError
from agents.lifecycle import RunHooksBase
from agents.mcp.util import MCPUtil
from agents.run_internal import turn_resolution

from ekglog.integrations.runs.attempts import Attempt
from ekglog.integrations.runs.run import AgentRun

current_watcher: ContextVar[RunWatcher | None] = ContextVar("ekglog_watcher", default=None)


class RunWatcher(RunHooks[Any]):
    """Calls the user's own hooks too. `prepare` is called before each model request."""

    def __init__(self, run: AgentRun, hooks: RunHooksBase[Any, Any], prepare: Callable[[], None]) -> None:
        self.run = run
        # Whether a model that is called now is the agent's, and not one that a tool uses.
        self.is_agents_turn = False
        self._hooks = hooks
        self._prepare = prepare
        # The calls that have not ended, by their ids.
        self._calls: dict[str, Attempt] = {}
        # The output of the model's latest answer.
        self._answer: list[Any] = []

    async def on_agent_start(self, context: Any, agent: Any) -> None:
        await self._hooks.on_agent_start(context, agent)

    async def on_agent_end(self, context: Any, agent: Any, output: Any) -> None:
        await self._hooks.on_agent_end(context, agent, output)

    async def on_handoff(self, context: Any, from_agent: Any, to_agent: Any) -> None:
        await self._hooks.on_handoff(context=context, from_agent=from_agent, to_agent=to_agent)

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: str | None, input_items: Any) -> None:
        with self.run.guard:
            self._prepare()
        await self.run.worker.wait_async()
        self.run.stop_if_escalated()
        await self._hooks.on_llm_start(context, agent, system_prompt, input_items)
        self.is_agents_turn = True

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        self.is_agents_turn = False
        self._answer = response.output
        await self._hooks.on_llm_end(context, agent, response)

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        await self._hooks.on_tool_start(context, agent, tool)
        # Of other tools, the hooks get neither the arguments nor the outcome.
        if isinstance(tool, FunctionTool):
            with self.run.guard:
                self._calls[context.tool_call_id] = self.run.tool_started(tool.name, context.tool_arguments)

    async def on_tool_end(self, context: Any, agent: Any, tool: Any, result: object) -> None:
        with self.run.guard:
            if isinstance(tool, FunctionTool) and (call := self._calls.pop(context.tool_call_id, None)):
                if tool.timeout_seconds is not None and call.seconds >= tool.timeout_seconds:
                    self.run.tool_raised(call, ToolTimeoutError(tool.name, tool.timeout_seconds))
                else:
                    self.run.tool_returned(call, result)
        await self._hooks.on_tool_end(context, agent, tool, result)

    def tool_failed(self, context: Any, error: BaseException | str) -> None:
        with self.run.guard:
            if call := self._calls.pop(getattr(context, "tool_call_id", ""), None):
                if isinstance(error, str):
                    self.run.tool_returned(call, error, failed=True)
                else:
                    self.run.tool_raised(call, error)

    def tool_missing(self, call: Any) -> None:
        attempt = self.run.tool_started(call.name, call.arguments)
        self.run.tool_returned(attempt, f"Unknown tool name: {call.name!r}", failed=True)

    def end(self, error: BaseException | None = None, *, paused: bool = False) -> None:
        """Record the outcome, after the calls that it cut short and the one that caused it."""
        with self.run.guard:
            for call in () if paused else self._calls.values():
                tool = call.fields["tool"]
                if isinstance(error, ToolTimeoutError) and error.tool_name == tool:
                    self.run.tool_raised(call, error)
                elif error and error.__cause__ and str(error).startswith(f"Error running tool {tool}:"):
                    self.run.tool_raised(call, error.__cause__)
                else:
                    self.run.cancelled(call)
            for item in self._answer if isinstance(error, ModelBehaviorError) else ():
                if item.type == "function_call" and str(error).startswith(f"Tool {item.name} not found in agent "):
                    self.tool_missing(item)
        self.run.end(error, paused=paused)


@cache
def watch_tool_failures() -> None:
    """Wrap the SDK's functions that see a tool's exception, an MCP result's error flag and a missing tool.

    `on_tool_end` gets only the message for the model, and `tool_error_formatter` misses tools with their own function.
    """
    original = agents.tool.maybe_invoke_function_tool_failure_error_function

    @wraps(original)
    async def report(**details: Any) -> str | None:
        if watcher := current_watcher.get():
            watcher.tool_failed(details.get("context"), details.get("error", ""))
        return await original(**details)

    agents.tool.maybe_invoke_function_tool_failure_error_function = report
    extract = MCPUtil._extract_custom_data

    async def report_flag(**details: Any) -> Any:
        if watcher := current_watcher.get():
            with watcher.run.guard:
                if getattr(result := details["result"], "is_error", None) or getattr(result, "isError", None):
                    text = "\n".join(part.text for part in result.content if part.type == "text")
                    watcher.tool_failed(details["context"], text)
        return await extract(**details)

    MCPUtil._extract_custom_data = staticmethod(report_flag)  # type: ignore[method-assign]
    answer_missing = turn_resolution._build_tool_not_found_output_items

    @wraps(answer_missing)
    async def report_missing(**details: Any) -> Any:
        if watcher := current_watcher.get():
            with watcher.run.guard:
                for missing in details["calls"]:
                    watcher.tool_missing(missing.tool_call)
        return await answer_missing(**details)

    turn_resolution._build_tool_not_found_output_items = report_missing
