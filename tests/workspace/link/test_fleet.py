"""Three workspaces in different places learn from each other, seen only through the commands, hook and files."""

import json
import os
import subprocess
import sys

import pytest

from ekglog import Workspace
from tests.faults.processes import Processes
from tests.support import EKGLOG, eventually, published, run, run_json

ROOTS = {"laptop": "Users/ann/code/shop", "server": "srv/shop-main", "ci": "builds/7/checkout"}


class Host:
    """A checkout with a home folder of its own, as on a machine of its own."""

    def __init__(self, folder, name):
        self.name = name
        self.root = folder / name / ROOTS[name]
        self.root.mkdir(parents=True)
        home = folder / name / "home"
        home.mkdir()
        self.place = {"cwd": self.root, "env": {**os.environ, "HOME": str(home)}}
        self.run("init")

    def run(self, *arguments):
        return run(*arguments, **self.place)

    def hook(self, event, session, **fields):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.root), **fields}
        command = [sys.executable, "-m", "ekglog.hook", "claude-code"]
        done = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True, **self.place)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] if done.stdout else ""

    def call(self, tool, arguments, error=None):
        fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"{self.name}-{arguments}-{error}"}
        if error:
            self.hook("PostToolUseFailure", f"on-{self.name}", error=error, **fields)
        else:
            self.hook("PostToolUse", f"on-{self.name}", tool_response={"stdout": "", "stderr": ""}, **fields)

    def brief(self, session):
        return self.hook("SessionStart", session, source="startup")

    def published_order(self):
        """Return the ranks in the daemon's file. Unlike a query, reading it does none of the daemon's work."""
        return [rank["name"] for rank in published(self.root / "memory/ekg/advice.json").get("providers", [])]


@pytest.fixture
def join(broker, project, tmp_path):
    def linked(name, *options):
        host = Host(tmp_path, name)
        host.run("link", broker.url, "--project", project, "--host", name, *options)
        return host

    return linked


@pytest.fixture
def processes():
    started = Processes()
    yield started
    started.end_all()


def test_a_mistake_made_once_on_each_of_two_hosts_is_in_a_fresh_thirds_first_brief(join):
    laptop, server = join("laptop"), join("server")
    for host in (laptop, server):
        host.call("Read", {"file_path": f"{host.root}/config/app.yml"}, "File does not exist.")
        host.call("Bash", {"command": "npm run tests"}, 'Exit code 1\nnpm error Missing script: "tests"')
        host.call("Bash", {"command": "npm run test"})
        assert host.brief("alone") == ""
    laptop.run("sync")
    server.run("sync")

    ci = join("ci", "--pull-only")
    ci.run("sync")
    brief = ci.brief("first")
    assert "`config/app.yml` does not exist" in brief and "`npm run test`" in brief
    assert ROOTS["laptop"] not in brief and ROOTS["server"] not in brief

    laptop.run("sync")
    assert laptop.brief("later") == server.brief("later") == brief


def test_an_outage_seen_by_one_host_reorders_the_ranks_of_the_others(join, processes):
    hosts = laptop, *others = [join(name) for name in ROOTS]
    for host in hosts:
        processes.start([*EKGLOG, "daemon", "run"], **host.place)

    def all_rank(*order):
        eventually(lambda: all(host.published_order() == list(order) for host in hosts), patience=90)

    workspace = Workspace(laptop.root)
    for provider in ["alpha"] * 10 + ["beta"]:
        workspace.record(provider=provider, status="success")
    all_rank("alpha", "beta")

    workspace.record(provider="alpha", status="error", log="529 Overloaded", http_status=529, retry_after_sec=600)
    all_rank("beta", "alpha")
    for host in others:
        ranks = run_json("rank", "alpha", "beta", **host.place)["providers"]
        assert [(rank["name"], rank["state"]) for rank in ranks] == [("beta", "ok"), ("alpha", "cooling")]
        link = run_json("status", **host.place)["link"]
        assert (link["connected"], link["unsent"], link["unread"]) == (True, 0, 0)
