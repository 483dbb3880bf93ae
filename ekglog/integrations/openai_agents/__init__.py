"""Connects the OpenAI Agents SDK: call `instrument()` once, and use `Runner` as before."""

from typing import Unpack

from ekglog.core.errors import needing_extra
from ekglog.integrations.runs import Escalated, Options
from ekglog.integrations.runs.options import Setup

with needing_extra("openai-agents"):
    from agents.run import get_default_agent_runner, set_default_agent_runner

    from ekglog.integrations.openai_agents.hooks import watch_tool_failures
    from ekglog.integrations.openai_agents.runner import RecordingRunner

__all__ = ["Escalated", "instrument", "uninstrument"]


def instrument(**options: Unpack[Options]) -> None:
    """Record and advise every run in this process. A second call replaces the options.

    The SDK passes no hooks on to an agent that is used as a tool, so only its default runner sees every run.
    """
    setup = Setup(options)
    uninstrument()
    watch_tool_failures()
    set_default_agent_runner(RecordingRunner(setup, get_default_agent_runner()))


def uninstrument() -> None:
    """Leave later runs alone."""
    if isinstance(runner := get_default_agent_runner(), RecordingRunner):
        set_default_agent_runner(runner.inner)
