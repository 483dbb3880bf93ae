"""Pins which modules each path of the hook loads, since imports are most of its time."""

import re

import pytest

from benchmarks.hook import LAUNCH, MISTAKES, Project
from tests.support import PATIENT_HOOK

LIST_MODULES = f"""
import os, sys
end = os._exit
os._exit = lambda code: (os.write(1, " ".join(["\\0", *sys.modules]).encode()), end(code))
{LAUNCH}
"""
NEVER = r"orjson|dataclasses|inspect|pathlib|subprocess|hashlib|logging|tomllib|tree_sitter|ekglog\.(cli|workspace)\b"
NOT_FOR_A_PASS = r"sqlite3|datetime|threading|ekglog\.(advice|fold|lessons|signatures|store|trackers)"
NOT_FOR_A_FAILURE = r"ekglog\.(lessons\.(audit|brief)|learning|advice\.(session|notes)|live\.catching_up)"
NOT_FOR_A_START = r"ekglog\.(learning|insights|advice\.(remarks|notes)|signatures\.headline)"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("imports"))
    project.environment |= PATIENT_HOOK
    project.teach()
    return project


def run(project, payload, unwanted):
    said, _, modules = project.run(payload, LIST_MODULES)[1].decode().partition("\0")
    assert "ekglog.live.recorder" in modules.split()
    assert [name for name in modules.split() if re.match(f"{NEVER}|{unwanted}", name)] == []
    return said


def test_a_passing_call_loads_neither_the_store_nor_the_shell_reader(project):
    assert not run(project, project.passing("plain", "git diff"), rf"{NOT_FOR_A_PASS}|ekglog\.calls\.shell|.*\.naming")


def test_a_passing_pipe_does_not_load_the_store(project):
    assert not run(project, project.passing("piped", "git diff | head"), NOT_FOR_A_PASS)


def test_a_failing_call_is_told_the_fix_without_the_audit_or_the_learners(project):
    wrong, error, right = MISTAKES[1]
    assert right in run(project, project.failing("failing", wrong, error), NOT_FOR_A_FAILURE)


def test_a_session_is_briefed_without_the_learners(project):
    assert "CLAUDE.md" in run(project, project.start("new"), NOT_FOR_A_START)
