"""Connects Pydantic AI: `Agent(..., capabilities=[Ekglog()])`."""

import copy
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, Self, Unpack

from ekglog.core.errors import needing_extra
from ekglog.integrations.runs import Escalated, Options
from ekglog.integrations.runs.attempts import Attempt
from ekglog.integrations.runs.options import Setup
from ekglog.integrations.runs.run import AgentRun, current_run, holding

with needing_extra("pydantic-ai"):
    from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext, exceptions
    from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        ModelResponse,
        ToolCallPart,
        ToolReturn,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.models import Model, ModelRequestContext, StreamedResponse
    from pydantic_ai.models.fallback import FallbackModel
    from pydantic_ai.models.wrapper import WrapperModel

__all__ = ["Ekglog", "Escalated"]

_NOT_FAILURES = (
    exceptions.CallDeferred,
    exceptions.ApprovalRequired,
    exceptions.SkipToolExecution,
    exceptions.SkipToolValidation,
)
# The framework raises these from the tool's own exception.
_WRAPPERS = (exceptions.ToolRetryError, exceptions.ToolFailedError, exceptions.ToolRetriesExceeded)
_LIMITS = ("request_timeout", "first_event_timeout")
# The framework starts its clock a little before an attempt's.
_NEARLY = 0.9


class Ekglog(AbstractCapability[Any]):
    """Records an agent's runs, and advises its model."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._setup = Setup(options)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        with self._setup.guard:
            parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
            prompt = " ".join(part for part in parts if isinstance(part, str))
            name = ctx.agent.name if ctx.agent else None
            return _Watcher(AgentRun(self._setup, "pydantic-ai", name, ctx.conversation_id, prompt))
        return self


class _Watcher(AbstractCapability[Any]):
    """Stands for `Ekglog` in one run."""

    def __init__(self, run: AgentRun) -> None:
        self._run = run

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        try:
            result = await handler()
        except BaseException as error:
            self._run.end(error)
            if isinstance(error, Exception):
                await self._run.worker.wait_async()
            raise
        self._run.end(paused=isinstance(result.output, DeferredToolRequests))
        await self._run.worker.wait_async()
        return result

    def get_instructions(self) -> Any:
        return self._brief

    async def _brief(self, ctx: RunContext[Any]) -> str | None:
        await self._run.worker.wait_async()
        return self._run.brief() or None

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        with self._run.guard:
            _record_unknown_tools(self._run, request_context.messages)
        await self._run.worker.wait_async()
        self._run.stop_if_escalated()
        return request_context

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        with self._run.guard:
            messages = list(request_context.messages)
            for index, text in self._run.notes([[part.tool_call_id for part in _results(each)] for each in messages]):
                if isinstance(message := messages[index], ModelRequest):
                    messages[index] = replace(message, parts=[*message.parts, UserPromptPart(text)])
            request_context.messages = messages
        return request_context

    def get_wrapper_model(self, model: Model) -> Model | None:
        with self._run.guard:
            return _recorded(model, self._run)
        return None

    async def wrap_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        try:
            return await handler(args)
        except Exception as error:
            self._tool_raised(self._run.tool_started(call.tool_name, call.args), error)
            raise

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        attempt = self._run.tool_started(call.tool_name, call.args)
        try:
            with holding(current_run, self._run):
                result = await handler(args)
        except BaseException as error:
            self._tool_raised(attempt, error)
            raise
        self._run.tool_returned(attempt, result.return_value if isinstance(result, ToolReturn) else result)
        return result

    def _tool_raised(self, attempt: Attempt, error: BaseException) -> None:
        if not isinstance(error, _NOT_FAILURES):
            self._run.tool_raised(attempt, error.__cause__ or error if isinstance(error, _WRAPPERS) else error)


def _results(message: ModelMessage) -> list[ToolReturnPart]:
    return [part for part in message.parts if isinstance(part, ToolReturnPart)]


def _record_unknown_tools(run: AgentRun, messages: list[ModelMessage]) -> None:
    """Record the latest calls of tools that do not exist, for which the framework has no hook."""
    if len(messages) > 1 and isinstance(answer := messages[-2], ModelResponse):
        args = {call.tool_call_id: call.args for call in answer.tool_calls}
        for part in _results(messages[-1]):
            if isinstance(part.content, str) and part.content.startswith("Unknown tool name: "):
                call = run.tool_started(part.tool_name, args.get(part.tool_call_id))
                run.tool_returned(call, part.content, failed=True)


def _recorded(model: Model, run: AgentRun) -> Model:
    """Wrap the model, or each member of a fallback, since the whole hides which of them failed."""
    inner = model
    while isinstance(inner, WrapperModel):
        inner = inner.wrapped
    if not isinstance(inner, FallbackModel):
        return _RecordedModel(model, run)
    if isinstance(model, WrapperModel):
        wrapper = copy.copy(model)
        wrapper.wrapped = _recorded(model.wrapped, run)
        return wrapper
    fallback = copy.copy(inner)
    fallback.models = [_recorded(member, run) for member in inner.models]
    return _Unentered(fallback)


class _Unentered(WrapperModel):
    """Leaves opening and closing the clients to the run, which has entered the original models."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        return None


class _RecordedModel(WrapperModel):
    def __init__(self, wrapped: Model, run: AgentRun) -> None:
        super().__init__(wrapped)
        self._run = run

    def _started(self, messages: list[ModelMessage]) -> Attempt:
        with self._run.guard:
            sent = [getattr(part, "content", None) for message in messages for part in message.parts]
            sent.append(getattr(messages[-1], "instructions", None))
            return self._run.model_started(self.system, self.model_name, self.base_url, sent)
        return Attempt(kind="llm")

    def _timeout(self, attempt: Attempt, settings: Any, names: tuple[str, ...]) -> TimeoutError | None:
        """Return an error if one of these limits has run out. The framework enforces them by cancelling the request."""
        limits = {**(self.settings or {}), **(settings or {})}
        for name in names:
            if isinstance(limit := limits.get(name), int | float) and attempt.seconds >= limit * _NEARLY:
                return TimeoutError(f"the request timed out after its {name} of {limit} s")
        return None

    async def request(
        self, messages: list[ModelMessage], model_settings: Any, *args: Any, **kwargs: Any
    ) -> ModelResponse:
        attempt = self._started(messages)
        try:
            response = await super().request(messages, model_settings, *args, **kwargs)
        except BaseException as error:
            late = None if isinstance(error, Exception) else self._timeout(attempt, model_settings, _LIMITS[:1])
            self._run.model_raised(attempt, late or error)
            raise
        self._run.model_answered(attempt, response.usage.input_tokens, response.usage.output_tokens)
        return response

    @asynccontextmanager
    async def request_stream(
        self, messages: list[ModelMessage], model_settings: Any, *args: Any, **kwargs: Any
    ) -> AsyncGenerator[StreamedResponse]:
        run, attempt = self._run, self._started(messages)
        stream: StreamedResponse | None = None
        errors: list[BaseException] = []
        try:
            async with super().request_stream(messages, model_settings, *args, **kwargs) as stream:
                with run.guard:
                    _collect_errors(stream, errors)
                yield stream
        except BaseException as error:
            # Once the stream is open, an exception may be the reader's own.
            if isinstance(error, Exception if stream is None else exceptions.ModelAPIError):
                errors.append(error)
            raise
        finally:
            with run.guard:
                if errors and not (stream and stream.cancelled):
                    run.model_raised(attempt, errors[0])
                elif stream and stream.get().state in ("complete", "suspended"):
                    run.model_answered(attempt, stream.usage.input_tokens, stream.usage.output_tokens)
                elif late := self._timeout(
                    attempt, model_settings, _LIMITS[:1] if stream and stream.get().parts else _LIMITS
                ):
                    run.model_raised(attempt, late)
                else:
                    run.cancelled(attempt)


def _collect_errors(stream: StreamedResponse, errors: list[BaseException]) -> None:
    """Note what reading the stream raises. It is read in another task, and its opener sees only a cancellation."""
    events = stream._get_event_iterator

    async def watched() -> AsyncIterator[Any]:
        try:
            async for event in events():
                yield event
        except Exception as error:
            errors.append(error)
            raise

    stream._get_event_iterator = watched  # type: ignore[method-assign]
