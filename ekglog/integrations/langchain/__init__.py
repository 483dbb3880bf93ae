"""Connects LangChain's agents and LangGraph's graphs: `agent = watch(agent)`."""

from typing import Any, TypeVar, Unpack, cast

from ekglog.core.errors import needing_extra
from ekglog.integrations.runs import Escalated, Options
from ekglog.integrations.runs.options import Setup

with needing_extra("langchain"):
    from langchain_core.runnables import Runnable

    from ekglog.integrations.langchain.advising import advise_chat_models
    from ekglog.integrations.langchain.callbacks import RunRecorder, RunWaiter

__all__ = ["Escalated", "watch"]

Graph = TypeVar("Graph", bound=Runnable[Any, Any])


def watch(graph: Graph, **options: Unpack[Options]) -> Graph:
    """Return a copy of an agent or a compiled graph whose runs are recorded, and whose models are advised."""
    if not isinstance(graph, Runnable):
        raise TypeError(f"watch takes an agent or a compiled graph, not a {type(graph).__name__}")
    recorder = RunRecorder(Setup(options))
    advise_chat_models()
    return cast(Graph, graph.with_config(callbacks=[recorder, RunWaiter(recorder)]))
