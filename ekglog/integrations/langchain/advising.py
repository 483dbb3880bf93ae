"""Puts the brief and the remarks into the requests of a watched graph's models.

A callback cannot change a request, and a hand-built graph takes no middleware, so `BaseChatModel`'s four entry points
are wrapped. Outside a watched run they pass their arguments on untouched.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from functools import cache, wraps
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables.config import var_child_runnable_config

from ekglog.integrations.langchain.callbacks import run_of
from ekglog.integrations.runs.run import AgentRun


class _Advised(list[Any]):
    """Marks messages that have their advice, since one entry point may call another."""


@cache
def advise_chat_models() -> None:
    for name, wrap in {"invoke": _call, "stream": _call, "ainvoke": _ainvoke, "astream": _astream}.items():
        original = getattr(BaseChatModel, name)
        setattr(BaseChatModel, name, wraps(original)(wrap(original)))


def _run_to_advise(input: Any, config: Any, kwargs: dict[str, Any]) -> AgentRun | None:
    """Return the run, if this model chooses its tool calls. One that summarises or extracts is left alone."""
    if isinstance(input, _Advised) or not kwargs.get("tools") or "ls_structured_output_format" in kwargs:
        return None
    callbacks = (config or {}).get("callbacks") or (var_child_runnable_config.get() or {}).get("callbacks")
    return run_of(getattr(callbacks, "parent_run_id", None))


def _with_advice(run: AgentRun, model: BaseChatModel, input: Any) -> Any:
    run.stop_if_escalated()
    with run.guard:
        messages = _Advised(model._convert_input(input).to_messages())
        results = [[each.tool_call_id] if isinstance(each, ToolMessage) else [] for each in messages]
        for index, text in run.notes(results):
            messages.insert(index + 1, HumanMessage(text))
        if brief := run.brief():
            if messages and isinstance(first := messages[0], SystemMessage):
                old = first.content
                new = f"{old}\n\n{brief}" if isinstance(old, str) else [*old, {"type": "text", "text": brief}]
                messages[0] = first.model_copy(update={"content": new})
            else:
                messages.insert(0, SystemMessage(brief))
        return messages
    return input


async def _advised_async(model: BaseChatModel, input: Any, config: Any, kwargs: dict[str, Any]) -> Any:
    if run := _run_to_advise(input, config, kwargs):
        await run.worker.wait_async()
        return _with_advice(run, model, input)
    return input


def _call(original: Callable[..., Any]) -> Callable[..., Any]:
    def call(self: BaseChatModel, input: Any, config: Any = None, **kwargs: Any) -> Any:
        if run := _run_to_advise(input, config, kwargs):
            run.worker.wait()
            input = _with_advice(run, self, input)
        return original(self, input, config, **kwargs)

    return call


def _ainvoke(original: Callable[..., Any]) -> Callable[..., Any]:
    async def ainvoke(self: BaseChatModel, input: Any, config: Any = None, **kwargs: Any) -> Any:
        return await original(self, await _advised_async(self, input, config, kwargs), config, **kwargs)

    return ainvoke


def _astream(original: Callable[..., Any]) -> Callable[..., Any]:
    async def astream(self: BaseChatModel, input: Any, config: Any = None, **kwargs: Any) -> AsyncIterator[Any]:
        advised = await _advised_async(self, input, config, kwargs)
        async with aclosing(original(self, advised, config, **kwargs)) as chunks:
            async for chunk in chunks:
                yield chunk

    return astream
