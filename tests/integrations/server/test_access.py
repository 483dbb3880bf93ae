import socket

import pytest

from ekglog.core.errors import EkglogError
from ekglog.integrations.server.address import listen
from tests.integrations.server.support import TOKEN

EVENT = {"status": "success"}
GETS = ("/v1/advice", "/v1/rank", "/v1/brief", "/v1/lessons", "/metrics", "/openapi.json", "/elsewhere")
POSTS = ("/v1/events", "/v1/check", "/v1/traces", "/mcp")


def statuses(server, headers):
    before = server.logged()
    replies = [server.ask(path, EVENT if path in POSTS else None, headers) for path in GETS + POSTS]
    assert server.logged() == before and all(reply.json for reply in replies)
    return {reply.status for reply in replies}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://page.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "page.example:7354"},
        {"Host": "127.0.0.1.page.example"},
        {"Host": "localhost:80@page.example"},
        {"Host": "page.example", "X-Forwarded-Host": "localhost"},
    ],
    ids=str,
)
def test_a_web_page_can_use_no_route(server, headers):
    assert statuses(server, headers) == {403}


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9", "127.0.0.1:9", "[::1]:9"])
def test_loopback_has_several_names(server, host):
    assert server.ask("/v1/rank", headers={"Host": host}).status == 200


@pytest.mark.parametrize("given", ["", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer caf\xe9"])
def test_every_route_but_liveness_needs_the_token(guarded, given):
    assert statuses(guarded, {"Authorization": given}) == {401}
    assert guarded.ask("/healthz", headers={"Authorization": given}).json == {"status": "ok"}


def test_with_the_token_any_host_works_but_no_web_page(guarded):
    assert guarded.ask("/v1/events", EVENT, {"Host": "ekglog.internal:7354"}).json["accepted"] == 1
    assert statuses(guarded, {"Origin": "https://page.example"}) == {403}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "box.example"])
def test_another_address_is_refused_without_a_token_before_any_socket_is_made(monkeypatch, host):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it looked the name up"))
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to bind"))
    with pytest.raises(EkglogError, match="set EKGLOG_TOKEN"):
        listen(host, 0, None)


def test_a_token_allows_another_address(monkeypatch):
    asked, create = [], socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda at, **_: asked.append(at) or create(("127.0.0.1", 0)))
    listen("0.0.0.0", 7354, TOKEN).close()
    assert asked == [("0.0.0.0", 7354)]


def test_a_probe_may_ask_for_the_headers_alone(guarded):
    connection = guarded.connect()
    connection.request("HEAD", "/healthz")
    assert connection.getresponse().status == 200
    connection.close()
