from pathlib import Path

import pytest

from ekglog import Workspace
from tests.support import line, run, write

SAMPLES = Path(__file__).parents[3] / "sample_logs"
HOSTILE = (
    "\"'></title></pre></style></svg><script>window.ran=1</script><img src=absent.png onerror=window.ran=1>"
    "`<b id=planted>`{{7*7}}\u202e"
)


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A workspace that holds the sample logs, consolidated."""
    workspace = Workspace(tmp_path_factory.mktemp("shop"))
    run("import", SAMPLES, "-w", workspace.layout.root)
    workspace.consolidate()
    yield workspace
    workspace.close()


@pytest.fixture
def hostile(ws):
    """Markup, and words too long for any screen, in every field that the page shows."""
    for number, text in enumerate((HOSTILE, "W" * 5000, "\ud800\x00\x1b[31m " + "宽" * 500)):
        who = {"session": text, "agent": text}
        write(ws, line(number, kind="prompt", summary=text, **who))
        for at in range(10, 14):
            write(ws, line(at, tool=text, args={"file_path": text}, status="error", log=text, **who))
            write(ws, line(at, provider=text, model=text, status="error", log=f"401 Invalid API key {text}", **who))
        for session in (text + "a", text + "b"):
            missing = {"tool": "Read", "args": {"file_path": text}, "log": "File does not exist."}
            write(ws, line(20, status="error", session=session, agent="codex", **missing))
    return ws
