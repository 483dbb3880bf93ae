"""What differs on macOS, as far as any POSIX system can be made to show it."""

import os
import resource
from pathlib import Path

import pytest

from ekglog.advice.lessons.contrast.harm import is_tame
from ekglog.advice.lessons.forms import forms_of
from ekglog.core.errors import EkglogError
from ekglog.parse.calls.call import describe
from ekglog.parse.calls.paths import project_path
from tests.support import log_of, run_json, shell


@pytest.mark.parametrize("folder", ["/tmp/app", "/var/folders/x1/T/app"])
def test_a_checkout_under_private_is_known_by_both_its_names(folder):
    assert project_path(f"{folder}/src/a.py", f"/private{folder}") == "src/a.py"
    assert project_path(f"/private{folder}/src/a.py", folder) == "src/a.py"
    assert project_path(f"/private{folder}-2/a.py", folder) == f"/private{folder}-2/a.py"


@pytest.mark.parametrize(("path", "tame"), [("a.txt", True), ("/etc/passwd", False), ("/private/etc/passwd", False)])
def test_system_files_are_private_under_both_their_names(path, tame):
    (form,) = forms_of(describe("Bash", {"command": f"cat {path}"}, "/p"), "/p")
    assert is_tame(form) == tame


def test_no_output_may_replace_the_log_under_another_name(ws):
    os.link(ws.layout.log, "second-name")
    for name in ("memory/EKG-Events.jsonl", "second-name"):
        with pytest.raises(EkglogError, match="would replace the log"):
            ws.layout.check_not_log(name, "the report")


def test_more_parts_than_a_mac_lets_a_process_open_are_read(ws):
    for number in range(1, 301):
        Path(f"{log_of(ws)}.{number}").write_bytes(shell(1000 - number, f"echo {number}"))

    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    assert run_json("sync", preexec_fn=limit_files)["events"] == 300
