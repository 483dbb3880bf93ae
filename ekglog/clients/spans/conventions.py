"""Reads one span by the GenAI, OpenInference and MCP conventions, without regard to the spans around it."""

from typing import Literal, NamedTuple

from ekglog.clients.readers.results import Circumstances, elapsed_ms, filled, tool_event
from ekglog.clients.readers.turns import as_id
from ekglog.clients.readers.values import Record, as_text, parse_object
from ekglog.clients.spans.otlp import Span
from ekglog.clients.spans.outcome import http_status_of, outcome_of
from ekglog.core.endpoints import provider_name
from ekglog.core.events import Event, coerce

# A `step` is an OpenInference chain or agent, which is a task only if it is the outermost.
Role = Literal["llm", "tool", "task", "step", ""]
_GEN_AI_ROLES: dict[str, Role] = {
    "chat": "llm",
    "generate_content": "llm",
    "text_completion": "llm",
    "embeddings": "llm",
    "invoke_agent": "task",
    "invoke_workflow": "task",
    "execute_tool": "tool",
}
_OPEN_INFERENCE_ROLES: dict[str, Role] = {
    "LLM": "llm",
    "EMBEDDING": "llm",
    "TOOL": "tool",
    "AGENT": "step",
    "CHAIN": "step",
}
# The attributes that a model call's fields come from, the preferred name first.
_MODEL_FIELDS: dict[Literal["provider", "model", "tokens_in", "tokens_out"], tuple[str, ...]] = {
    "provider": ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system"),
    "model": ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "embedding.model_name"),
    "tokens_in": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "tokens_out": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
}
_TOOL_CALL = "tools/call"
_ENVIRONMENT = "deployment.environment"


class Node(NamedTuple):
    """Holds what is remembered of a span."""

    # The first three are the span's own.
    id: str
    parent: str
    has_remote_parent: bool
    role: Role
    # The OpenInference kind, or empty.
    kind: str
    # Whether it follows the GenAI conventions. Release 0.1 imported each such span under its own id.
    is_gen_ai: bool
    is_mcp: bool
    # For a step, whether its attributes place it in a graph or around one. Most do not say.
    place: Literal["inside", "around", ""]
    # The conversation and the agent that it names itself.
    conversation: str
    agent: str
    # The event that it would be on its own, without an id, a session or a task.
    draft: Event

    @property
    def trace(self) -> str:
        return self.id.partition(":")[0]


def node_of(span: Span) -> Node:
    attributes = span.attributes
    kind = as_text(attributes.get("openinference.span.kind")).upper()
    is_mcp = attributes.get("mcp.method.name") == _TOOL_CALL
    gen_ai_role = _gen_ai_role(attributes)
    role: Role = gen_ai_role or ("tool" if is_mcp else _OPEN_INFERENCE_ROLES.get(kind, ""))
    return Node(
        id=span.id,
        parent=span.parent,
        has_remote_parent=span.has_remote_parent,
        role=role,
        kind=kind,
        is_gen_ai=bool(gen_ai_role),
        is_mcp=is_mcp,
        place=_place(attributes) if role == "step" else "",
        conversation=as_id(attributes.get("gen_ai.conversation.id") or attributes.get("session.id")),
        agent=as_id(
            attributes.get("gen_ai.agent.name") or attributes.get("gen_ai.agent.id") or attributes.get("agent.name")
        ),
        draft=_draft(span, role) if role else {},
    )


def _gen_ai_role(attributes: Record) -> Role:
    if operation := as_text(attributes.get("gen_ai.operation.name")):
        return _GEN_AI_ROLES.get(operation.strip().lower(), "")
    return "tool" if "gen_ai.tool.name" in attributes else "llm" if "gen_ai.request.model" in attributes else ""


def _place(attributes: Record) -> Literal["inside", "around", ""]:
    metadata = parse_object(as_text(attributes.get("metadata"))) or {}
    if "graph.node.id" in attributes or "langgraph_node" in metadata:
        return "inside"
    return "around" if metadata.get("ls_integration") in ("langgraph", "langchain_create_agent") else ""


def _draft(span: Span, role: Role) -> Event:
    outcome, attributes = outcome_of(span), span.attributes
    fields: Circumstances = {
        "time": span.ended or span.began,
        "duration_ms": elapsed_ms(span.began, span.ended),
        "http_status": http_status_of(span, outcome, is_model_call=role == "llm"),
        "channel": as_id(span.resource.get(_ENVIRONMENT + ".name") or span.resource.get(_ENVIRONMENT)) or None,
    }
    if (service := as_id(span.resource.get("service.name"))) and not service.startswith("unknown_service"):
        fields["agent"] = service
    if role == "tool":
        args = attributes.get("gen_ai.tool.call.arguments") or attributes.get("input.value")
        return tool_event(_tool_name(span), None if args == "__REDACTED__" else args, outcome, **fields)
    # An agent's span repeats the provider and the tokens of its model calls.
    for field, keys in _MODEL_FIELDS.items() if role == "llm" else ():
        fields[field] = next(filter(None, (coerce(field, attributes.get(key)) for key in keys)), None)
    # The attribute names the client's API, which other vendors offer too.
    if (provider := fields.get("provider")) and (host := as_text(attributes.get("server.address"))):
        port = as_id(attributes.get("server.port"))
        fields["provider"] = provider_name(provider, host if port in ("", "80", "443") else f"{host}:{port}")
    return filled(kind="llm" if role == "llm" else "task", status=outcome.status, log=outcome.text, **fields)


def _tool_name(span: Span) -> str:
    if name := as_text(span.attributes.get("gen_ai.tool.name")) or as_text(span.attributes.get("tool.name")):
        return name
    if "openinference.span.kind" in span.attributes:
        return span.name
    return span.name.partition(_TOOL_CALL if _TOOL_CALL in span.name else " ")[2].strip()
