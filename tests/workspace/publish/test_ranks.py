"""The advice files rank only the providers that somebody can choose between."""

import json
import time
from pathlib import Path

from tests.support import T0, model_call, write

CLIENTS = {"anthropic": "claude-code", "openai": "codex"}


def calls_of_clients():
    return [model_call(time.time() - T0 - 9, name, agent=agent, source="hook") for name, agent in CLIENTS.items()]


def advice(ws):
    ws.sync()
    return json.loads(Path(ws.layout.advice_json).read_text()), Path(ws.layout.advice_md).read_text()


def test_coding_clients_alone_get_no_ranks(ws):
    write(ws, *calls_of_clients())
    content, text = advice(ws)
    assert content["providers"] == []
    assert "Providers" not in text


def test_own_agents_keep_the_ranks_of_their_providers(ws):
    now = time.time() - T0
    write(ws, *calls_of_clients(), model_call(now, "openai", agent="crawler"), model_call(now, "groq"))
    content, text = advice(ws)
    assert {rank["name"] for rank in content["providers"]} == {"openai", "groq"}
    assert "Best first" in text


def test_a_client_is_not_sent_to_another_clients_provider(ws):
    failure = {"agent": "claude-code", "source": "hook", "session": "s1"}
    write(ws, *calls_of_clients(), model_call(time.time() - T0, "anthropic", "429 rate limit exceeded", **failure))
    content, text = advice(ws)
    assert (content["tasks"]["s1"]["action"], content["tasks"]["s1"]["providers"]) == ("wait", [])
    assert [(rank["name"], rank["state"]) for rank in content["providers"]] == [("anthropic", "cooling")]
    assert "openai" not in text


def test_a_clients_rejected_credentials_still_need_attention(ws):
    write(ws, model_call(0, "anthropic", "401 invalid x-api-key", agent="claude-code", source="import"))
    content, text = advice(ws)
    assert content["providers"][0]["alert"]["category"] == "auth"
    assert "rejected the credentials" in text
