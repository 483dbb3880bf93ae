"""Records model attempts, and puts the brief and the remarks into requests.

The SDK has no hook for a model's error, and a proxy would change the settings that it derives from a model's class.
So the two methods of each `Model` class are wrapped. Outside a watched run they pass their arguments on untouched.
"""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

from agents import Model, ModelResponse

from ekglog.integrations.openai_agents.hooks import RunWatcher, current_watcher
from ekglog.integrations.runs.attempts import Attempt
from ekglog.integrations.runs.run import holding

_MARK = "_is_watched_by_ekglog"
_PARAMETERS = ("system_instructions", "input")

_current_request: ContextVar[_Request | None] = ContextVar("ekglog_request", default=None)


def watch_models(kind: type[Model] = Model) -> None:
    """Wrap every class of model that has been loaded by now."""
    for each in kind.__subclasses__():
        for name, wrap in (("get_response", _get_response), ("stream_response", _stream_response)):
            if inspect.isfunction(original := vars(each).get(name)) and not hasattr(original, _MARK):
                wrapper = wraps(original)(wrap(original))
                setattr(wrapper, _MARK, True)
                setattr(each, name, wrapper)
        watch_models(each)


class _Request:
    """One call of a model. If one model calls others, as a fallback does, it is advised and they are recorded."""

    def __init__(self, watcher: RunWatcher, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._run = run = watcher.run
        self._attempt: Attempt | None = None
        self.args, self.kwargs = args, kwargs
        if outer := _current_request.get():
            outer._attempt = None
        with run.guard:
            given = dict(zip(_PARAMETERS, args, strict=False)) | kwargs
            instructions, items = given["system_instructions"], given["input"]
            self._attempt = run.model_started(*_identity(model), [instructions, items])
            if watcher.is_agents_turn and not outer:
                advised = self._with_advice(instructions, items)
                self.args = (*advised[: len(args)], *args[2:])
                self.kwargs = kwargs | dict(list(zip(_PARAMETERS, advised, strict=True))[len(args) :])

    def _with_advice(self, instructions: str | None, items: Any) -> tuple[str | None, Any]:
        if brief := self._run.brief():
            instructions = f"{instructions}\n\n{brief}" if instructions else brief
        if isinstance(items, list):
            items = list(items)
            for index, text in self._run.notes([_answered_calls(item) for item in items]):
                items.insert(index + 1, {"role": "user", "content": text})
        return instructions, items

    def answered(self, response: Any) -> None:
        attempt, self._attempt = self._attempt, None
        if attempt:
            usage = getattr(response, "usage", None)
            self._run.model_answered(attempt, getattr(usage, "input_tokens", 0), getattr(usage, "output_tokens", 0))

    def raised(self, error: BaseException) -> None:
        attempt, self._attempt = self._attempt, None
        if attempt:
            self._run.model_raised(attempt, error)


def _answered_calls(item: Any) -> list[str]:
    is_result = isinstance(item, dict) and str(item.get("type")).endswith("_output") and "call_id" in item
    return [item["call_id"]] if is_result else []


def _identity(model: Any) -> tuple[str, str | None, object]:
    """Return the provider, the model's name and the address. LiteLLM's names start with the provider."""
    name = name if isinstance(name := getattr(model, "model", None), str) else None
    if client := getattr(model, "_client", None):
        return "openai", name, getattr(client, "base_url", None)
    provider, _, rest = (name or "").partition("/")
    address = getattr(model, "base_url", None)
    return (provider, rest, address) if rest else (type(model).__name__, name, address)


def _get_response(original: Callable[..., Awaitable[ModelResponse]]) -> Callable[..., Any]:
    async def get_response(self: Model, *args: Any, **kwargs: Any) -> ModelResponse:
        if (watcher := current_watcher.get()) is None:
            return await original(self, *args, **kwargs)
        request = _Request(watcher, self, args, kwargs)
        try:
            with holding(_current_request, request):
                response = await original(self, *request.args, **request.kwargs)
        except BaseException as error:
            request.raised(error)
            raise
        request.answered(response)
        return response

    return get_response


def _stream_response(original: Callable[..., Any]) -> Callable[..., Any]:
    def stream_response(self: Model, *args: Any, **kwargs: Any) -> Any:
        if (watcher := current_watcher.get()) is None:
            return original(self, *args, **kwargs)
        request = _Request(watcher, self, args, kwargs)
        with holding(_current_request, request):
            return _recorded_events(request, original(self, *request.args, **request.kwargs))

    return stream_response


async def _recorded_events(request: _Request, events: AsyncIterator[Any]) -> AsyncIterator[Any]:
    try:
        while True:
            # The reader may take each event in another context, so the variable is never set across a yield.
            with holding(_current_request, request):
                event = await anext(events)
            if getattr(event, "type", None) in ("response.completed", "response.incomplete"):
                request.answered(event.response)
            elif getattr(event, "type", None) == "response.failed":
                request.raised(RuntimeError(f"the response failed: {event.response.error}"))
            yield event
    except StopAsyncIteration:
        request.raised(ConnectionError("the stream ended before the response was complete"))
    except BaseException as error:
        request.raised(error)
        raise
    finally:
        if close := getattr(events, "aclose", None):
            await close()
