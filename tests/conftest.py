import compileall
import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import ekglog
from benchmarks.data import DATA
from ekglog import Workspace
from ekglog.clients.install import launcher
from ekglog.core.trust import accept
from tests.support import PATIENT_HOOK

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
_probes = {}


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Start a spare worker, to use the time in which the others wait for daemons and brokers."""
    return (yield) + 1


def pytest_sessionstart(session):
    # Where PYTHONDONTWRITEBYTECODE is set, every process that a test starts would compile the package anew.
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(Path(ekglog.__file__).parent, quiet=2)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from walking, again and again, the large libraries that collecting imports."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Keep every test out of the real home folder and out of any real workspace."""
    # `mktemp` would list all the earlier folders to number each new one.
    base = tmp_path_factory.getbasetemp()
    monkeypatch.setenv("HOME", tempfile.mkdtemp(prefix="home", dir=base))
    for name in list(os.environ):
        if name.startswith(("EKGLOG_", "CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_", "XDG_")):
            monkeypatch.delenv(name)
    # A test of the hook's deadline sets its own.
    for name, value in PATIENT_HOOK.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CLAUDE_CODE_MANAGED_SETTINGS_PATH", f"{os.environ['HOME']}/managed")
    for name in ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_SETTINGS_PATH"):
        monkeypatch.setenv(name, f"{os.environ['HOME']}/system/settings.json")
    monkeypatch.chdir(tempfile.mkdtemp(prefix="cwd", dir=base))


@pytest.fixture
def probed_once(monkeypatch):
    """Start this Python only once to ask which ekglog it has. A launcher that names another is probed each time."""
    run, probe = subprocess.run, [sys.executable, "-E", "-P", "-c", launcher._PROBE]

    def remembering(command, **options):
        if command != probe:
            return run(command, **options)
        if probe[0] not in _probes:
            _probes[probe[0]] = run(command, **options)
        return _probes[probe[0]]

    monkeypatch.setattr(subprocess, "run", remembering)


@pytest.fixture
def data() -> Path:
    if not DATA.is_dir():
        pytest.skip("the evaluation data is absent; set EKGLOG_DATA to its folder")
    return DATA


@pytest.fixture
def ws():
    """An empty workspace in the test's working directory."""
    workspace = Workspace(Path.cwd())
    workspace.layout.create()
    accept(workspace.layout)
    yield workspace
    workspace.close()
