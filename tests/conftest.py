import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.data import DATA
from ekglog import Workspace

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Keep every test out of the real home folder and out of any real workspace."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    for name in list(os.environ):
        if name.startswith(("EKGLOG_", "CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CLAUDE_CODE_MANAGED_SETTINGS_PATH", f"{os.environ['HOME']}/managed")
    for name in ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_SETTINGS_PATH"):
        monkeypatch.setenv(name, f"{os.environ['HOME']}/system/settings.json")
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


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
    yield workspace
    workspace.close()
