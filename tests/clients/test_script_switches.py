"""The switches of the clients that run the hook from a script."""

import os

import pytest

from tests.clients.install.test_status import install

pytestmark = pytest.mark.usefixtures("probed_once")
PI_PROJECT, PI_USER = ".pi/settings.json", "~/.pi/agent/settings.json"
OFF = "-extensions/ekglog.js"


@pytest.mark.parametrize(
    ("entries", "culprit"),
    [
        ([OFF], OFF),
        (["+extensions/ekglog.js", "-./extensions/ekglog.js"], "-./extensions/ekglog.js"),
        (["!ekg*"], "!ekg*"),
        (["!extensions/**"], "!extensions/**"),
        (["!other.js", "!**/*.js"], "!**/*.js"),
        (["!/**/.pi/*/*"], "!/**/.pi/*/*"),
        (["!*.js", "+extensions/ekglog.js"], None),
        (["-ekglog.js", "-extensions/*", "!ext*", "!/**/extensions/*", "!*.ts"], None),
        (["", None, {}], None),
        (OFF, None),
    ],
)
def test_pi_names_the_entry_that_excludes_the_extension(ws, entries, culprit):
    install(ws, "pi", {PI_PROJECT: {"extensions": entries}})
    named = [problem.partition(" by ")[2].partition(". Change")[0] for problem in ws.status().problems]
    assert named == ([f'`"{culprit}" under extensions` in {os.path.abspath(PI_PROJECT)}'] if culprit else [])


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("file", [PI_PROJECT, PI_USER])
def test_pi_s_settings_reach_only_their_own_scope(ws, file, scope):
    install(ws, "pi", {file: {"extensions": [OFF]}}, scope)
    assert bool(ws.status().problems) == ((file == PI_USER) == (scope == "user"))


@pytest.mark.parametrize(
    ("variables", "scope", "culprit"),
    [
        ({"PURE": "1"}, "user", "PURE=1"),
        ({"PURE": "false", "DISABLE_DEFAULT_PLUGINS": "1"}, "project", None),
        ({"DISABLE_PROJECT_CONFIG": "TRUE"}, "project", "DISABLE_PROJECT_CONFIG=TRUE"),
        ({"DISABLE_PROJECT_CONFIG": "0"}, "project", None),
        ({"DISABLE_PROJECT_CONFIG": "1"}, "user", None),
        ({"DISABLE_PROJECT_CONFIG": "1", "CONFIG_DIR": ".opencode"}, "project", None),
    ],
)
def test_opencode_names_the_variable(ws, monkeypatch, variables, scope, culprit):
    install(ws, "opencode", scope=scope)
    for name, value in variables.items():
        monkeypatch.setenv(f"OPENCODE_{name}", value)
    named = [problem.partition(" by ")[2].partition(". Change")[0] for problem in ws.status().problems]
    assert named == ([f"`OPENCODE_{culprit}` in the environment"] if culprit else [])
