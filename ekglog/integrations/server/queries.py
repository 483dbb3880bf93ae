"""Defines the routes that answer as the commands do."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from ekglog import AsyncWorkspace
from ekglog.core.json_lines import decode_line
from ekglog.integrations.server.answers import JSON, Refusal, json_answer, require_json
from ekglog.integrations.server.bodies import as_utf_8
from ekglog.integrations.server.questions import (
    AdviceQuestion,
    BriefQuestion,
    CheckQuestion,
    LessonsQuestion,
    Question,
    RankQuestion,
)
from ekglog.parse.calls.call import relative

_CHECK_BODY = {"requestBody": {"required": True, "content": {JSON: {"schema": CheckQuestion.model_json_schema()}}}}


def query_routes(workspace: AsyncWorkspace) -> APIRouter:
    router = APIRouter()

    @router.get("/v1/advice")
    async def advice(asked: Annotated[AdviceQuestion, Query()]) -> Response:
        """Say what a task should do next, as `ekglog advise --json` does. With no task and no error, all advice."""
        common: dict[str, Any] = {"at": asked.at, "threshold": asked.threshold, "timeout": asked.timeout}
        if asked.task is not None or asked.error is not None:
            found = await workspace.advise(asked.task, asked.error, asked.candidate, policy=asked.policy, **common)
            return json_answer(found)
        if asked.policy == "classic":
            raise Refusal(400, "the classic policy needs a task")
        return json_answer(await workspace.overview(candidates=asked.candidate, **common))

    @router.get("/v1/rank")
    async def rank(asked: Annotated[RankQuestion, Query()]) -> Response:
        """Order model providers, best first, as `ekglog rank --json` does."""
        ranks = await workspace.rank(asked.candidate, asked.error, asked.at, asked.policy, timeout=asked.timeout)
        return json_answer({"providers": ranks, "behind": ranks.behind})

    @router.get("/v1/brief")
    async def brief(asked: Annotated[BriefQuestion, Query()]) -> Response:
        """Return what an agent should hear at the start of a session, as `ekglog brief --json` does."""
        return json_answer(await workspace.brief(asked.agent, timeout=asked.timeout))

    @router.get("/v1/lessons")
    async def lessons(asked: Annotated[LessonsQuestion, Query()]) -> Response:
        """List the mistakes that keep coming back, as `ekglog lessons --json` does."""
        found = await workspace.lessons(all=asked.all, timeout=asked.timeout)
        return json_answer({"lessons": found, "behind": found.behind})

    @router.get("/v1/checks")
    async def checks(asked: Annotated[Question, Query()]) -> Response:
        """List the project's checks and what is failing, as `ekglog checks --json` does."""
        return json_answer(await workspace.checks(timeout=asked.timeout))

    @router.post("/v1/check", openapi_extra=_CHECK_BODY)
    async def check(request: Request) -> Response:
        """Say allow, warn or deny before a call is made, as `ekglog check --json` does."""
        require_json(request)
        asked = _check_question(await request.body())
        tool, args = asked.tool or "Bash", {"command": asked.command} if asked.command else asked.args or {}
        verdict = await workspace.check(tool, args, task=asked.task, agent=asked.agent, timeout=asked.timeout)
        # The caller's folder only makes paths relative. Given as the checkout, it would have its files looked at.
        if verdict.verdict == "allow" and (local := _within(args, asked.checkout or "")) != args:
            verdict = await workspace.check(tool, local, agent=asked.agent, timeout=0)
        return json_answer(verdict)

    return router


def _check_question(body: bytes) -> CheckQuestion:
    objects, cause = decode_line(as_utf_8(body))
    if cause or len(objects) != 1:
        raise Refusal(400, """the body is not one valid JSON object, such as {"command": "make"}""")
    try:
        asked = CheckQuestion.model_validate(objects[0])
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    if asked.command and asked.args is not None:
        raise Refusal(400, "give `command` or `args`, not both")
    if not asked.command and not asked.tool:
        raise Refusal(400, "give `command`, or `tool` with `args`")
    return asked


def _within(args: dict[str, Any], checkout: str) -> dict[str, Any]:
    top = checkout.rstrip("/")
    return {name: relative(value, top) if isinstance(value, str) else value for name, value in args.items()}
