"""Declares what the query routes take. An unknown name is refused, since ignoring a misspelt one gives wrong advice."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ekglog.core.times import parse_time

PATIENCE_SEC = 1.0


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    timeout: float = Field(PATIENCE_SEC, ge=0, le=30, description="Seconds to spend on unread events before answering.")


class RankQuestion(Question):
    candidate: list[str] = Field([], description="A `provider` or `provider/model` to rank; repeat it.")
    error: str | None = Field(None, description="Raw error text, an `errsig` or a signature id.")
    policy: Literal["default", "classic"] = Field("default", description="`classic` answers as ClawGo's engine does.")
    at: str | None = Field(None, description="The time that cooldowns and waits are judged by.")

    @field_validator("at")
    @classmethod
    def _check_time(cls, at: str | None) -> str | None:
        if at is not None and parse_time(at) is None:
            raise ValueError("use RFC 3339 or epoch seconds")
        return at


class AdviceQuestion(RankQuestion):
    task: str | None = Field(None, description="The task. Without `error`, its worst open chain.")
    threshold: int | None = Field(None, ge=1, le=1_000_000, description="Strikes at which to escalate.")


class BriefQuestion(Question):
    agent: str | None = Field(None, description="A client, or your own agent's name.")


class LessonsQuestion(Question):
    all: bool = Field(False, description="Include the lessons that are over or hidden.")


class CheckQuestion(BriefQuestion):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: str | None = Field(None, description="A shell command, in place of `tool` and `args`.")
    tool: str | None = Field(None, description="The tool to be called.")
    args: dict[str, Any] | None = Field(None, description="The tool's arguments.")
    task: str | None = Field(None, description="Also deny this task's unchanged repeat of an escalated call.")
    checkout: str | None = Field(None, max_length=4096, description="The caller's project folder. It is never read.")
