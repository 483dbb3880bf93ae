"""How the server starts and ends, and what becomes of its daemon."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from http.client import HTTPException, parse_headers

from ekglog.core.system import locked
from ekglog.state.fold.builds import daemon_record
from ekglog.workspace.daemon import control
from ekglog.workspace.upkeep.health import daemon_state
from tests.faults.processes import await_strikes
from tests.faults.test_upgrades import install
from tests.integrations.server.support import Server
from tests.support import error, eventually, run


def daemon_pid(ws):
    return daemon_state(ws.layout).pid


def without(module):
    return [sys.executable, "-c", f"import sys; sys.modules[{module!r}] = None; from ekglog.cli import main; main()"]


def test_acknowledged_events_survive_a_kill_and_no_daemon_does(ws):
    acknowledged = []

    def send():
        with suppress(OSError, HTTPException):
            while server.ask("/v1/events", {"status": "success", "id": str(len(acknowledged))}).status == 200:
                acknowledged.append(str(len(acknowledged)))

    with Server(ws.layout.root) as server:
        first = eventually(lambda: daemon_pid(ws))
        os.kill(first, signal.SIGKILL)
        eventually(lambda: daemon_pid(ws) not in (None, first))
        server.ask("/v1/events", error() * 3)
        await_strikes(ws, 3)
        sender = threading.Thread(target=send)
        sender.start()
        eventually(lambda: len(acknowledged) > 20)
        server.process.kill()
        sender.join()
        assert set(acknowledged) <= {event.get("id") for event in server.logged()}
    eventually(lambda: not daemon_state(ws.layout).running)


def test_it_takes_over_from_another_daemon_and_respects_daemon_stop(ws, capfd):
    with locked(ws.layout.daemon_lock):
        server = Server(ws.layout.root, command=without("mcp"))
        absent = server.ask("/mcp", {})
    with server:
        assert absent.status == 501 and "`mcp` extra" in absent.json["error"]
        assert eventually(lambda: daemon_pid(ws)) == control.stop(ws.layout)
        eventually(lambda: "the daemon was stopped" in capfd.readouterr().err)
        server.ask("/v1/events", error())
        assert server.ask("/v1/advice?task=t1&timeout=30").json["strikes"] == 1
        assert server.samples()["ekglog_daemon_up",] == 0

        # Writing to this device fails as writing to a full disk does.
        if os.path.exists("/dev/full"):
            os.rename(ws.layout.log, "kept")
            os.symlink("/dev/full", ws.layout.log)
            full = server.ask("/v1/events", error())
            assert full.status == 503 and "No space left on device" in full.json["error"]
            os.replace("kept", ws.layout.log)
            assert server.ask("/v1/events", error()).status == 200 and len(server.logged()) == 2
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 0 and "Traceback" not in capfd.readouterr().err


def test_after_an_upgrade_it_answers_on_the_same_port(ws, tmp_path):
    with Server(ws.layout.root, PYTHONPATH=install(tmp_path)["PYTHONPATH"]) as server:
        assert server.ask("/healthz").status == 200
        install(tmp_path, ".post1")

        def is_upgraded():
            with suppress(ConnectionError):
                return server.ask("/openapi.json").json["info"]["version"].endswith(".post1")

        eventually(is_upgraded, 90)
        eventually(lambda: ".post1" in (daemon_record(ws.layout) or {}).get("build", ""))
    assert server.process.returncode == 0 and not daemon_state(ws.layout).running


def test_an_escalation_reaches_the_webhook_though_it_came_before_the_daemon(ws):
    with socket.create_server(("127.0.0.1", 0)) as webhook:
        webhook.settimeout(60)
        for _ in range(3):
            ws.record(task_id="old-task", status="error", log="it is history")
        with Server(ws.layout.root, "--notify", f"http://127.0.0.1:{webhook.getsockname()[1]}/hook") as server:
            server.ask("/v1/events", [{"task_id": "stuck-task", "status": "error", "log": "disk full"}] * 3)
            with webhook.accept()[0] as connection, connection.makefile("rb") as request:
                assert request.readline().startswith(b"POST /hook ")
                posted = request.read(int(parse_headers(request)["Content-Length"]))
                assert b"stuck-task" in posted and b"old-task" not in posted
                connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")


def test_a_port_in_use_gets_one_line(server):
    said = run("serve", "--port", server.port, code=1).stderr
    assert said.count("\n") == 1 and f"port {server.port} is in use" in said and not os.listdir()


def test_a_missing_extra_gets_one_line():
    done = subprocess.run([*without("uvicorn"), "serve", "--port", "0"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "`serve` extra" in done.stderr
