"""Passes events from one host to another with no broker."""

from itertools import count

import orjson

from ekglog.core.events import as_event
from ekglog.workspace.link.travel import incoming, outgoing
from tests.support import write

HOME, ROOT = "/home/annika", "/home/annika/work/shop"
_ids = count()


def sent(line: bytes, *, home=HOME, root=ROOT, send_content=False):
    event = as_event({"id": f"e{next(_ids)}", "time": 1772359200, **orjson.loads(line)})
    return outgoing(event, roots=[root], home=home, send_content=send_content)


def relayed(line: bytes, host="laptop", **options) -> bytes:
    return incoming(orjson.loads(orjson.dumps(sent(line, **options))), host=host, project="shop")


def relay(workspace, *lines: bytes, **options):
    write(workspace, *(relayed(line, **options) for line in lines))
