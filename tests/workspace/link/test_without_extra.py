import sys

import pytest

from ekglog import EkglogError


def test_linking_without_the_extra_is_refused(ws, broker, project, monkeypatch):
    monkeypatch.setitem(sys.modules, "nats", None)
    with pytest.raises(EkglogError, match=r"pip install '\.\[nats\]'"):
        ws.link(broker.url, project)
    assert ws.status().link is None
