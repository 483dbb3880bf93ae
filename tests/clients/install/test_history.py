import hashlib
import json
import re
import shlex
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ekglog.clients import all_settings
from ekglog.clients.install.discovery import find_clients
from ekglog.clients.install.history import import_command, past_sessions
from ekglog.clients.readers.records import zstd
from tests.clients.install.projects import git
from tests.support import run, run_json

CLIENTS = all_settings()


def put(name, text=""):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def rollout(name, cwd):
    header = json.dumps({"type": "session_meta", "payload": {"cwd": str(cwd)}}, separators=(",", ":"))
    return str(put(f".codex/sessions/2026/03/01/rollout-{name}.jsonl", f"{header}\n"))


def offered(client, project):
    return import_command(CLIENTS[client], str(project))


@pytest.mark.parametrize("client", CLIENTS)
def test_nothing_is_offered_without_past_sessions(project, client):
    assert offered(client, project) is None


def test_claude_code(project, monkeypatch):
    folder = str(put(f".claude/projects/{re.sub('[^a-zA-Z0-9]', '-', str(project))}/s1.jsonl").parent)
    assert shlex.split(offered("claude-code", project)) == ["ekglog", "import", folder]
    monkeypatch.chdir(project.parent)
    assert shlex.split(offered("claude-code", project)) == ["ekglog", "import", "-w", str(project), folder]


def test_gemini_tells_projects_of_the_same_name_apart(project):
    for name, root in (("app", "/elsewhere/app"), ("app-1", project)):
        put(f".gemini/tmp/{name}/.project_root", str(root))
        chats = put(f".gemini/tmp/{name}/chats/session-1.jsonl").parent
    assert shlex.split(offered("gemini-cli", project)) == ["ekglog", "import", str(chats)]


def test_codex_offers_only_this_project_s_sessions(project):
    rollout("other", f"{project}-2")
    put(".codex/sessions/rollout-torn.jsonl", "{")
    ours = [rollout("a", project), rollout("b", project / "src")]
    assert shlex.split(offered("codex", project)) == ["ekglog", "import", *ours]
    ours += [rollout(name, project) for name in "cde"]
    assert offered("codex", project) == "ekglog import --agent codex"
    assert found("codex", project) == ours


def found(client, project):
    return [str(path) for path in past_sessions(CLIENTS[client], str(project))]


def test_codex_s_archived_and_compressed_sessions_are_found(project):
    paths = []
    for name, cwd in (("ours", project), ("theirs", f"{project}-2")):
        plain = Path(rollout(name, cwd))
        paths.append(put(f".codex/archived_sessions/{plain.name}", plain.read_text()))
        paths.append(plain.with_suffix(".jsonl.zst"))
        paths[-1].write_bytes(zstd.compress(plain.read_bytes()))
        plain.unlink()
    assert found("codex", project) == [str(path) for path in paths[:2]]


def claude_session(cwd, name="s1", folder=None):
    folder = folder or re.sub("[^a-zA-Z0-9]", "-", str(cwd))
    call = {"type": "tool_use", "id": f"toolu_{name}", "name": "Read", "input": {"file_path": "ci.yml"}}
    result = {"type": "tool_result", "tool_use_id": call["id"], "is_error": True, "content": "File does not exist."}
    shared = {"sessionId": name, "cwd": str(cwd), "timestamp": datetime.now(UTC).isoformat()}
    records = [{"type": "queue-operation"}] + [
        shared | {"type": role, "uuid": name + role, "message": {"role": role, "content": [block]}}
        for role, block in (("assistant", call), ("user", result))
    ]
    return put(f".claude/projects/{folder}/{name}.jsonl", "".join(f"{json.dumps(each)}\n" for each in records))


def test_claude_code_s_sessions_in_subfolders_and_worktrees_are_found(repository, tmp_path):
    git("worktree", "add", "--detach", tmp_path / "new tree")
    places = (repository, repository / "src/deep", repository / ".claude/worktrees/gone", tmp_path / "new tree/src")
    ours = sorted(claude_session(place).parent for place in places)
    claude_session(f"{repository}-2")
    claude_session(tmp_path / "new tree 2")
    assert found("claude-code", repository) == list(map(str, ours))


def test_claude_code_s_folder_may_be_shared_with_a_sibling(project):
    ours = claude_session(project / "src", "ours")
    assert claude_session(f"{project}-src", "theirs").parent == ours.parent
    (ours.parent / "ours/subagents").mkdir(parents=True)
    claude_session(str(project).replace(" ", "."), "same name as the project")
    assert found("claude-code", project) == [str(ours.with_suffix("")), str(ours)]


def test_claude_code_s_long_names_are_cut(project):
    deep = project / "\N{ROCKET}" / ("x" * 200)
    cut = re.sub("[^a-zA-Z0-9]", "-", str(deep).replace("\N{ROCKET}", "--"))[:200]
    ours = claude_session(deep / "app", folder=f"{cut}-1abc")
    claude_session(deep / "other", folder=f"{cut}-2def")
    (deep / "app").mkdir(parents=True)
    assert found("claude-code", deep / "app") == [str(ours.parent)]


def gemini_chats(cwd, *, is_marked=True):
    digest = hashlib.sha256(str(cwd).encode()).hexdigest()
    name = digest[:8] if is_marked else digest
    if is_marked:
        put(f".gemini/tmp/{name}/.project_root", f"{cwd}\n")
    return put(f".gemini/tmp/{name}/chats/session-1.json").parent


def qwen_session(cwd, name="s1", part="chats"):
    folder = re.sub("[^a-zA-Z0-9]", "-", str(cwd).replace("\N{ROCKET}", "--"))
    return put(f".qwen/projects/{folder}/{part}/{name}.jsonl", json.dumps({"sessionId": name, "cwd": str(cwd)}) + "\n")


@pytest.mark.parametrize(
    ("client", "begin"),
    [
        ("gemini-cli", gemini_chats),
        ("gemini-cli", lambda cwd: gemini_chats(cwd, is_marked=False)),
        ("qwen-code", lambda cwd: qwen_session(cwd).parent),
    ],
)
def test_sessions_in_subfolders_and_worktrees_are_found(repository, tmp_path, client, begin):
    tree = tmp_path / "new \N{ROCKET} tree"
    git("worktree", "add", "--detach", tree)
    places = (repository, repository / "src/deep", tree, tree / "lib")
    for place in places:
        place.mkdir(parents=True, exist_ok=True)
    for other in (f"{repository}-2", f"{tree} 2", repository.parent):
        begin(other)
    ours = sorted(map(begin, places))
    assert found(client, repository) == list(map(str, ours))


def test_qwen_code_s_folder_may_be_shared_with_a_look_alike(project):
    qwen_session(str(project).replace(" ", "."), "same name as the project")
    assert found("qwen-code", project) == []
    ours, theirs = qwen_session(project / "src", "ours"), qwen_session(f"{project}-src", "theirs")
    assert ours.parent == theirs.parent
    subagent = qwen_session(project / "src", "agent-a", "subagents/ours")
    qwen_session(f"{project}-src", "agent-b", "subagents/theirs")
    assert found("qwen-code", project) == [str(ours), str(subagent.parent)]


@pytest.fixture
def programs(tmp_path, monkeypatch):
    (folder := tmp_path / "programs").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return folder


def test_auto_connects_what_it_finds_and_takes_it_out(project, programs):
    (programs / "codex").touch(0o755)
    Path(".gemini").mkdir()
    Path(".github").mkdir()
    answer = run_json("init", "--agent", "auto")
    assert answer["found"] == {"codex": str(programs / "codex"), "gemini-cli": str(project / ".gemini")}
    assert [hook["client"] for hook in answer["hooks"]] == ["codex", "gemini-cli"]
    (programs / "codex").unlink()
    run("init", "--agent", "auto", "--remove")
    assert run_json("status")["hooks"] == []


@pytest.mark.parametrize("client", CLIENTS)
def test_auto_knows_each_client_by_its_folder_in_the_home(project, programs, client):
    Path(CLIENTS[client].settings_path("user", str(project))).parent.mkdir(parents=True)
    assert list(find_clients(str(project))) == [client]


def test_auto_says_when_it_finds_nothing(project, programs):
    done = run("init", "--agent", "auto", "--import")
    assert "No coding client was found" in done.stderr and "No past session" in done.stderr
    assert sorted(path.name for path in project.iterdir()) == ["memory", "src"]
    assert "No past session of codex" in run("import", "--agent", "codex", code=1).stderr


def test_one_step_connects_imports_and_shows_the_lessons(project, programs):
    for name in ("one", "two"):
        claude_session(project, name)
    claude_session(f"{project}-2", "theirs")
    said = run("init", "--agent", "auto", "--import").stdout
    assert "claude-code: hooks installed" in said and "2 tool calls" in said and "ekglog import" not in said
    lessons = said[said.index("\n1 lesson") :]
    assert "ci.yml" in lessons and run("import", "--agent", "claude-code").stdout.endswith(lessons)
    again = run_json("init", "--import")["import"]
    assert again["imported"] == 0 and again["duplicates"] >= 2
