import json
import os
import shutil
import socket
from pathlib import Path

import pytest

from ekglog.core.layout import Layout
from ekglog.workspace.daemon import control
from tests.e2e import clients
from tests.e2e.copilot_cli import CopilotCli
from tests.e2e.opencode import OpenCode
from tests.e2e.pi import Pi
from tests.e2e.qwen_code import QwenCode

CLIENTS = (*clients.CLIENTS, CopilotCli, OpenCode, Pi, QwenCode)
MODULES = Path(os.environ.get("E2E_CLIENTS", ".e2e")).absolute() / "node_modules"


def pytest_terminal_summary(terminalreporter):
    for package in sorted({kind.package for kind in CLIENTS}):
        if (manifest := MODULES / package / "package.json").exists():
            terminalreporter.write_line(f"{package} {json.loads(manifest.read_text())['version']}")


@pytest.fixture(params=CLIENTS, ids=lambda kind: kind.__name__)
def client(request, tmp_path):
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] or not MODULES.is_dir():
        pytest.fail("these tests need fresh clients and no network; run them with `make e2e`")
    # Node and the system's tools, but not the environment that ekglog is installed in.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/node").symlink_to(shutil.which("node"))
    yield request.param(MODULES / ".bin", Path.home(), f"{tmp_path / 'bin'}:/usr/bin:/bin")
    for lock in (lock for folder in (tmp_path, Path.cwd(), Path.home()) for lock in folder.rglob("daemon.lock")):
        control.stop(Layout(lock.parents[2]))
