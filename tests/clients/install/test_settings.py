import json
import sys
from pathlib import Path

import pytest

from ekglog.clients import all_settings
from ekglog.clients.install import Installation, installed_hooks, remove_hooks
from ekglog.core.errors import EkglogError
from ekglog.core.layout import Layout
from tests.clients.install.projects import commit, git
from tests.support import run, run_json

pytestmark = pytest.mark.usefixtures("probed_once")
CLIENTS = all_settings()

THEIRS = {"type": "command", "command": "make lint"}
CLAUDE = Path(".claude/settings.json")


def install(client="claude-code", scope=None, enforce=False):
    return Installation(Layout("."), [client], scope, enforce=enforce).apply()[0]


def remove(client="claude-code", scope=None):
    return remove_hooks(Layout("."), [client], scope)


def put(path, content):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def files(*folders):
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in folder.rglob("*")}


@pytest.mark.parametrize("scope", ["local", "project", "user"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_second_run_changes_nothing_and_removal_leaves_nothing(repository, client, scope):
    (Path.home() / ".local/share").mkdir(parents=True)
    before = files(repository, Path.home())
    change = install(client, scope)
    text, installed = Path(change.file).read_text(), files(repository, Path.home())
    if change.file.endswith(".json"):
        assert tuple(json.loads(text)["hooks"]) == CLIENTS[client].events
        assert " /" not in text
    assert all(f'"{event}"' in text for event in CLIENTS[client].events)
    assert str(repository.parent) not in text and sys.prefix not in text
    assert bool(git("status", "--porcelain")) == (scope == "project")
    assert [(hook.client, hook.scope, hook.problem) for hook in installed_hooks(Layout("."))] == [(client, scope, None)]
    assert not install(client, scope).changed
    assert files(repository, Path.home()) == installed
    remove(client, scope)
    assert files(repository, Path.home()) == before


@pytest.mark.parametrize(
    "original",
    [
        "",
        "{ }",
        '{"hooks": {}}',
        '{"hooks":{"SessionStart":[]},"n":1.50}',
        '\ufeff{\r\n\t"name": "é \\u00e9",\r\n\t"url": "https://example.invalid"\r\n}',
        json.dumps({"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [THEIRS]}], "disabled": ["x"]}}, indent=4),
    ],
)
def test_removal_restores_every_byte(repository, original):
    put(CLAUDE, original)
    install(enforce=True)
    assert "PreToolUse" in json.loads(CLAUDE.read_bytes())["hooks"]
    assert ("make lint" in CLAUDE.read_text()) == ("make lint" in original)
    install()
    assert "PreToolUse" not in json.loads(CLAUDE.read_bytes())["hooks"]
    remove()
    assert CLAUDE.read_bytes() == original.encode()


@pytest.mark.parametrize("had_folder", [False, True])
def test_removal_follows_the_receipt_of_release_0_2(repository, had_folder):
    install()
    put(".git/ekglog/installed.json", json.dumps({f"../../{CLAUDE}": {"folder": had_folder, "hooks": False}}))
    remove()
    assert (CLAUDE.exists(), CLAUDE.parent.exists()) == (False, had_folder)


def test_removal_keeps_what_was_added_since(repository):
    install()
    content = json.loads(CLAUDE.read_text()) | {"model": "m"}
    content["hooks"]["PostToolUse"][0]["hooks"].append(THEIRS)
    put(CLAUDE, json.dumps(content))
    remove()
    assert json.loads(CLAUDE.read_text()) == {"hooks": {"PostToolUse": [{"hooks": [THEIRS]}]}, "model": "m"}


def test_a_hand_written_hook_is_replaced_not_doubled(repository):
    put(CLAUDE, json.dumps({"hooks": {"PostToolUse": [{"hooks": [THEIRS | {"command": "ekglog-hook claude-code"}]}]}}))
    install()
    assert len(json.loads(CLAUDE.read_text())["hooks"]["PostToolUse"]) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n/* open\n"a": 1}', "not valid JSON at line 2"),
        ('{"a": 1,}', "not valid JSON"),
        ("[]", "not a JSON object"),
        ('{"hooks": null}', "not a JSON object"),
        ('{"hooks": {"AfterTool": {}}}', "not a list"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_parsed_stops_everything(project, content, cause):
    put(".gemini/settings.json", content)
    before = files(project)
    assert cause in run("init", "--agent", "codex", "--agent", "gemini-cli", code=1).stderr
    assert files(project) == before


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_symlink_and_its_target_s_mode_are_kept(repository, tmp_path, mode):
    target = tmp_path / "dotfile.json"
    put(target, '{"a": 1}')
    target.chmod(mode)
    CLAUDE.parent.mkdir()
    CLAUDE.symlink_to(target)
    install()
    assert "ekglog-hook" in target.read_text()
    remove()
    assert (CLAUDE.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, '{"a": 1}', mode)


def test_local_hooks_stay_local_until_asked_and_never_enter_a_tracked_file(repository):
    install("codex", "local")
    assert install("codex").scope == "local"
    install("codex", "project")
    commit()
    with pytest.raises(EkglogError, match="git tracks"):
        install("codex", "local")


def test_hooks_in_another_scope_are_named(repository):
    install(scope="user")
    assert "--scope user --remove" in install().notes[-1]
    assert "--scope user --remove" in remove()[0].notes[-1]
    assert [hook.scope for hook in installed_hooks(Layout("."))] == ["user"]


@pytest.mark.parametrize(
    ("client", "file"),
    [("claude-code", "settings.json"), ("codex", "hooks.json"), ("gemini-cli", ".gemini/settings.json")],
)
def test_a_moved_user_folder_is_followed(project, tmp_path, monkeypatch, client, file):
    monkeypatch.setenv(CLIENTS[client].home_variable, str(tmp_path / "moved"))
    assert install(client, "user").file == str(tmp_path / "moved" / file)


def test_in_the_home_folder_the_project_s_file_is_the_user_s(monkeypatch):
    monkeypatch.chdir(Path.home())
    assert install().scope == "user"
    assert remove()[0].changed


def test_the_command_line(repository):
    told = run("init", "--agent", "codex", "--agent", "gemini-cli").stdout
    assert "/hooks" in told and "GEMINI_CLI_TRUST_WORKSPACE" in told and "Commit this file" in told
    assert (
        json.loads(Path(".gemini/settings.json").read_text())["hooks"]["AfterTool"][0]["hooks"][0]["timeout"] == 15000
    )
    run("record", "--status", "ok")
    assert "hooks removed" in run("init", "--agent", "codex", "--remove", cwd="src").stdout
    assert not run_json("init", "--agent", "codex", "--remove")["hooks"][0]["changed"]
    assert [(hook.client, hook.problem) for hook in installed_hooks(Layout("."))] == [("gemini-cli", None)]
    assert run_json("status")["events"] == 1
    for misuse in (["--remove"], ["--agent", "vim"], ["--agent", "codex", "--remove", "--enforce"]):
        run("init", *misuse, code=2)


def test_removal_makes_no_workspace(project):
    before = files(project)
    run("init", "--agent", "codex", "--remove")
    assert files(project) == before
