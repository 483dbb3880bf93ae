"""What every client in the registry must do. A new client is tested here by being listed there."""

import json
import re
from pathlib import Path

import pytest

import ekglog
from ekglog.clients import REGISTRY, hooked_clients
from ekglog.clients.formats.registry import ALIASES, FORMATS
from ekglog.clients.install import Installation, installed_hooks, remove_hooks
from ekglog.clients.readers.format import SkippedRecords
from ekglog.clients.settings import ClientSettings
from ekglog.core.layout import Layout

PACKAGE = Path(ekglog.__file__).parent
every_client = pytest.mark.parametrize("client", REGISTRY, ids=lambda client: client.name)
every_hook = pytest.mark.parametrize("client", hooked_clients().values(), ids=hooked_clients())


def test_every_folder_is_in_the_registry():
    folders = {path.parent.name for path in PACKAGE.glob("clients/*/transcript.py")}
    assert folders == {client.name.replace("-", "_") for client in REGISTRY}


@every_client
def test_the_format_has_the_client_s_name_and_claims_no_other_file(client, tmp_path):
    (path := tmp_path / "other.jsonl").write_text('{"colour": "red"}\nnot JSON\n')
    format, skipped = FORMATS[client.name], SkippedRecords()
    assert format is client.format()
    assert not format.detect(path) and format.start(path) is None
    assert list(format.events(path, skipped)) == [] and skipped.skipped == 1


@every_hook
def test_the_settings_leave_nothing_out(client):
    needed = set(ClientSettings.__annotations__) - {"home_variable"}
    assert [name for name in needed if not hasattr(client.settings(), name)] == []
    assert client.settings().name == client.name


@every_hook
def test_the_hook_takes_empty_input_and_can_deny(client):
    hook_input = client.hook().read({})
    assert (hook_input.stage, hook_input.events, hook_input.recovered) == ("other", [], [])
    assert "a reason" in json.dumps(client.hook().deny("a reason"))


@every_hook
def test_the_installed_events_reach_the_stages_of_a_session(client):
    hook, settings = client.hook(), client.settings()
    payloads = {hook.read(payload := {"hook_event_name": event}).stage: payload for event in settings.events}
    assert {"start", "prompt", "after"} <= payloads.keys() and "before" not in payloads
    assert hook.read({"hook_event_name": settings.before_tool}).stage == "before"
    assert "some advice" in json.dumps(hook.tell(payloads["after"], "some advice"))


@every_hook
def test_the_hooks_go_in_once_and_come_out(client, tmp_path):
    name, project = client.name, tmp_path / "project"
    project.mkdir()
    layout = Layout(str(project))
    [change] = Installation(layout, [name], None, enforce=True).apply()
    assert f"ekglog-hook {name} --enforce" in Path(change.file).read_text()
    assert [(hook.client, hook.enforce) for hook in installed_hooks(layout)] == [(name, True)]
    assert not Installation(layout, [name], None, enforce=True).apply()[0].changed
    remove_hooks(layout, [name], None)
    assert not Path(change.file).exists()


@pytest.mark.parametrize(
    "folder", ["hook", "cli", "clients/install", "workspace/hooks", "workspace/importing", "workspace/sessions"]
)
def test_no_client_is_named_outside_its_folder(folder):
    names = [client.name for client in REGISTRY] + [name for client in REGISTRY for name in client.format().aliases]
    named = re.compile(rf"(?i)(?<![a-z])({'|'.join(name.partition('-')[0] for name in names)})(?![a-z])")
    files = list((PACKAGE / folder).rglob("*.py"))
    assert files and [(file.name, word) for file in files for word in named.findall(file.read_text())] == []


def test_the_released_formats_keep_their_order_and_aliases():
    released = ["hermes", "codex", "gemini-cli", "claude-code", "pi", "otel", "openai", "ekglog"]
    assert [name for name in FORMATS if name in released] == released
    assert ALIASES.items() >= {"openclaw": "pi", "otlp": "otel", "gemini": "gemini-cli", "events": "ekglog"}.items()
