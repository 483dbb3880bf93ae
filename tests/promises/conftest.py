import os
import shutil
from pathlib import Path

import pytest

from ekglog import Workspace


@pytest.fixture
def released():
    """A copy of the workspace that release 0.1 wrote. Its events are made up. Never change it: add another."""
    shutil.copytree(Path(__file__).with_name("workspace-0.1"), ".", dirs_exist_ok=True)
    # An event from after its file's last change is taken for a mistake, and this machine's clock may be behind.
    for part in Path("memory").glob("ekg-events*"):
        os.utime(part, (4_000_000_000,) * 2)
    workspace = Workspace(".")
    yield workspace
    workspace.close()
