"""Records a graph's runs from its callbacks, which alone see every model, every tool and how the run ends."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, ToolCall, ToolMessage, convert_to_messages
from langchain_core.outputs import LLMResult
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.types import Command

from ekglog.integrations.runs.attempts import Attempt
from ekglog.integrations.runs.options import Setup
from ekglog.integrations.runs.run import AgentRun

_ADDRESS_KEYS = ("openai_api_base", "azure_endpoint", "anthropic_api_url", "base_url", "api_base")


@dataclass
class _GraphRun:
    run: AgentRun
    # Where one watched graph runs inside another, both recorders get its callbacks, and only this one acts.
    recorder: RunRecorder
    # LangChain's ids of the run itself, and of its steps that have not ended.
    root: UUID
    steps: set[UUID] = field(default_factory=set)
    # The tool calls and model attempts that have not ended.
    attempts: dict[UUID, Attempt] = field(default_factory=dict)
    # The calls that a model has asked for and no tool has taken up, by their ids.
    asked: dict[str | None, ToolCall] = field(default_factory=dict)
    is_paused: bool = False


# The run of each chain, tool call and model attempt that has not ended.
_runs: dict[UUID | None, _GraphRun] = {}


def run_of(step: UUID | None) -> AgentRun | None:
    found = _runs.get(step)
    return found.run if found else None


def _guarded(callback: Callable[..., None]) -> Callable[..., None]:
    @wraps(callback)
    def call(self: RunRecorder, *args: Any, **kwargs: Any) -> None:
        with self.setup.guard:
            callback(self, *args, **kwargs)

    return call


class RunRecorder(BaseCallbackHandler):
    """Translates callbacks. None of them waits, so they can run on the event loop."""

    run_inline = True

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        # The runs that have ended, until `RunWaiter` takes them.
        self.ended: dict[UUID, AgentRun] = {}
        # The steps that this recorder has seen begin and not end.
        self._open: set[UUID | None] = set()

    def _own(self, step: UUID | None) -> _GraphRun | None:
        found = _runs.get(step)
        return found if found and found.recorder is self else None

    def _enter(self, step: UUID, parent: UUID | None) -> _GraphRun | None:
        self._open.add(step)
        if (found := self._own(parent)) and _runs.setdefault(step, found) is found:
            found.steps.add(step)
            return found
        return None

    def _leave(self, step: UUID) -> _GraphRun | None:
        self._open.discard(step)
        if found := self._own(step):
            found.steps.discard(step)
            del _runs[step]
        return found

    @_guarded
    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **details: Any
    ) -> None:
        outer, known = _runs.get(parent_run_id), _runs.get(run_id)
        is_watched_graph = parent_run_id not in self._open
        is_agent_in_tool = (
            outer and outer.recorder is self and parent_run_id in outer.attempts and _messages(inputs) and not known
        )
        if not is_watched_graph and not is_agent_in_tool:
            self._enter(run_id, parent_run_id)
            return
        self._open.add(run_id)
        name, prompt = details.get("name"), ""
        with self.setup.guard:
            prompt = _prompt(inputs)
        thread = (details.get("metadata") or {}).get("thread_id")
        parent = outer.run if outer else None
        run = AgentRun(self.setup, "langchain", None if name == "LangGraph" else name, thread, prompt, parent)
        _runs[run_id] = _GraphRun(run, self, run_id)

    @_guarded
    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        if not (found := self._leave(run_id)):
            return
        if run_id == found.root:
            self._end(found, None)
            return
        # A call of a tool that does not exist has no callback.
        for message in _messages(outputs) if found.asked else ():
            is_unknown = isinstance(message, ToolMessage) and "is not a valid tool" in message.text
            if is_unknown and (call := found.asked.pop(message.tool_call_id, None)):
                found.run.tool_returned(found.run.tool_started(call["name"], call["args"]), message.text, failed=True)

    @_guarded
    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if found := self._leave(run_id):
            found.is_paused |= isinstance(error, GraphInterrupt)
            if run_id == found.root:
                self._end(found, None if isinstance(error, GraphBubbleUp) else error)

    def _end(self, found: _GraphRun, error: BaseException | None) -> None:
        # Cancelled steps may never report their end.
        for step in list(found.steps):
            self._leave(step)
        while found.attempts:
            found.run.cancelled(found.attempts.popitem()[1])
        found.run.end(error, paused=found.is_paused)
        self.ended[found.root] = found.run

    @_guarded
    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, parent_run_id: UUID | None = None, **details: Any
    ) -> None:
        if found := self._enter(run_id, parent_run_id):
            found.asked.pop(details.get("tool_call_id"), None)
            metadata, args = details.get("metadata") or {}, details.get("inputs")
            step = metadata.get("langgraph_step")
            if step is not None:
                # Each subgraph counts its own steps.
                step = f"{metadata.get('langgraph_checkpoint_ns', '').rpartition('|')[0][-12:]}{step}"
            found.attempts[run_id] = found.run.tool_started(
                serialized["name"], input_str if args is None else args, step
            )

    @_guarded
    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if (found := self._leave(run_id)) and (call := found.attempts.pop(run_id, None)):
            if isinstance(output, Command):
                output = next((each for each in _messages(output.update)[::-1] if isinstance(each, ToolMessage)), "")
            if isinstance(output, ToolMessage):
                found.run.tool_returned(call, output.text or output.content, failed=output.status == "error")
            else:
                found.run.tool_returned(call, output)

    @_guarded
    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        found = self._leave(run_id)
        # An interrupt, or a command to the parent graph, is no failure.
        if found and (call := found.attempts.pop(run_id, None)) and not isinstance(error, GraphBubbleUp):
            found.run.tool_raised(call, error)

    @_guarded
    def on_chat_model_start(
        self,
        serialized: Any,
        messages: list[list[BaseMessage]],
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        **details: Any,
    ) -> None:
        if found := self._enter(run_id, parent_run_id):
            metadata, settings = details.get("metadata") or {}, (serialized or {}).get("kwargs") or {}
            provider = metadata.get("ls_provider") or "langchain"
            # OpenAI's client reads this variable itself, so the model's settings do not show it.
            default_address = os.environ.get("OPENAI_BASE_URL") if provider == "openai" else None
            found.attempts[run_id] = found.run.model_started(
                provider,
                metadata.get("ls_model_name"),
                next(filter(None, map(settings.get, _ADDRESS_KEYS)), default_address),
                [message.content for message in messages[0]],
            )

    @_guarded
    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if (found := self._leave(run_id)) and (attempt := found.attempts.pop(run_id, None)):
            message = getattr(response.generations[0][0], "message", None)
            usage = getattr(message, "usage_metadata", None) or {}
            found.asked.update({call["id"]: call for call in getattr(message, "tool_calls", ())})
            found.run.model_answered(attempt, usage.get("input_tokens"), usage.get("output_tokens"))
            # A call whose arguments cannot be parsed never reaches its tool.
            for call in getattr(message, "invalid_tool_calls", ()):
                unparsed = found.run.tool_started(call["name"] or "unknown", call["args"])
                found.run.tool_returned(unparsed, "The arguments are not a valid JSON object.", failed=True)

    @_guarded
    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if (found := self._leave(run_id)) and (attempt := found.attempts.pop(run_id, None)):
            found.run.model_raised(attempt, error)


class RunWaiter(BaseCallbackHandler):
    """Waits until a run that has ended is in the log. LangChain calls it after the recorder, and off the loop."""

    ignore_llm = ignore_chat_model = ignore_agent = ignore_retriever = True

    def __init__(self, recorder: RunRecorder) -> None:
        self._ended = recorder.ended

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        if run := self._ended.pop(run_id, None):
            run.worker.wait()

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if (run := self._ended.pop(run_id, None)) and isinstance(error, Exception):
            run.worker.wait()


def _messages(state: Any) -> list[Any]:
    messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", None)
    return messages if isinstance(messages, list) else [messages] if messages else []


def _prompt(inputs: Any) -> str:
    if isinstance(inputs, str):
        return inputs
    last = [each for each in _messages(inputs)[-1:] if isinstance(each, BaseMessage | str | tuple | dict)]
    return next((str(message.text) for message in convert_to_messages(last) if message.type == "human"), "")
