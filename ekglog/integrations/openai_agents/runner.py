"""Marks the start and the end of each run."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agents import Agent, RunHooks, RunResult, RunResultStreaming
from agents.lifecycle import RunHooksBase
from agents.run import AgentRunner

from ekglog.integrations.openai_agents.hooks import RunWatcher, current_watcher
from ekglog.integrations.openai_agents.models import watch_models
from ekglog.integrations.runs.options import Setup
from ekglog.integrations.runs.run import AgentRun, current_run, holding


class RecordingRunner(AgentRunner):
    """Passes each run on to the runner that it replaced."""

    def __init__(self, setup: Setup, inner: AgentRunner) -> None:
        self._setup = setup
        self.inner = inner

    @contextmanager
    def _watching(self, agent: Agent[Any], input: Any, kwargs: dict[str, Any]) -> Iterator[RunWatcher | None]:
        """Start a run, put its hooks into `kwargs`, and record an exception as its end."""
        watcher = None
        hooks = kwargs.get("hooks") or RunHooks()
        # The SDK has its own message for hooks of the wrong type.
        if isinstance(hooks, RunHooksBase):
            with self._setup.guard:
                run = AgentRun(self._setup, "openai-agents", agent.name, _conversation(kwargs), _prompt(input))
                watcher = kwargs["hooks"] = RunWatcher(run, hooks, watch_models)
        try:
            with holding(current_watcher, watcher), holding(current_run, watcher.run if watcher else None):
                yield watcher
        except BaseException as error:
            if watcher:
                watcher.end(error)
            raise

    async def run(self, starting_agent: Agent[Any], input: Any, **kwargs: Any) -> RunResult:
        watcher = None
        try:
            with self._watching(starting_agent, input, kwargs) as watcher:
                result = await self.inner.run(starting_agent, input, **kwargs)
        except Exception:
            if watcher:
                await watcher.run.worker.wait_async()
            raise
        if watcher:
            watcher.end(paused=bool(result.interruptions))
            await watcher.run.worker.wait_async()
        return result

    def run_sync(self, starting_agent: Agent[Any], input: Any, **kwargs: Any) -> RunResult:
        watcher = None
        try:
            with self._watching(starting_agent, input, kwargs) as watcher:
                result = self.inner.run_sync(starting_agent, input, **kwargs)
            if watcher:
                watcher.end(paused=bool(result.interruptions))
            return result
        finally:
            if watcher:
                watcher.run.worker.wait()

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **kwargs: Any) -> RunResultStreaming:
        with self._watching(starting_agent, input, kwargs) as watcher:
            result = self.inner.run_streamed(starting_agent, input, **kwargs)

        def record_end(task: asyncio.Task[Any]) -> None:
            with self._setup.guard:
                # A guardrail or the limit of turns ends the stream without failing its task.
                error = result._stored_exception or (None if task.cancelled() else task.exception())
                if not error and (task.cancelled() or (result.final_output is None and result._cancel_mode != "none")):
                    error = asyncio.CancelledError()
                if watcher:
                    watcher.end(error, paused=bool(result.interruptions))

        if result.run_loop_task:
            result.run_loop_task.add_done_callback(record_end)
        return result


def _conversation(kwargs: dict[str, Any]) -> object:
    config = kwargs.get("run_config")
    group = config.get("group_id") if isinstance(config, dict) else getattr(config, "group_id", None)
    # A session that the server keeps has no id until it is first used, and may raise if asked.
    session = getattr(kwargs.get("session"), "__dict__", {}).get("session_id")
    return session or kwargs.get("conversation_id") or group


def _prompt(input: Any) -> str:
    if isinstance(input, list):
        last = input[-1] if input else None
        input = last.get("content") if isinstance(last, dict) and last.get("role") == "user" else ""
    if isinstance(input, list):
        return " ".join(part.get("text", "") for part in input if isinstance(part, dict))
    return input if isinstance(input, str) else ""
