"""Creates, lists and injects a workspace's templates."""

import logging
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import orjson

from ekglog.advice.templates.extract import opening_calls
from ekglog.advice.templates.inject import Message, anonymous, with_examples
from ekglog.advice.templates.template import Template, check_type, existing_path, load, path_of
from ekglog.core.errors import EkglogError
from ekglog.core.files import replace_file, trying_to
from ekglog.core.redact import redact_value
from ekglog.core.system import locked
from ekglog.core.text import excerpt, one_line, safe_log, safe_name, without_addresses
from ekglog.core.times import format_time
from ekglog.parse.calls.call import relative
from ekglog.parse.calls.work import SESSION_TYPES, session_type
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.fold.engine import Engine
from ekglog.state.log.append import encode
from ekglog.state.log.spare import safeguarding
from ekglog.state.trackers.sessions import full_name
from ekglog.state.trackers.tasks import summary_of
from ekglog.state.trackers.templates import usage_of

_RESULT_CHARS = 1000


class Templates:
    """What `Workspace.template` is. Its methods are the `ekglog template` commands."""

    def __init__(self, engine: Engine, record: Callable[..., None]) -> None:
        self._engine = engine
        self._layout = engine.layout
        self._record = record

    def create(
        self,
        session: str,
        *,
        name: str | None = None,
        type: str | None = None,
        description: str | None = None,
        tags: Iterable[str] = (),
        max: int = 10,
        force: bool = False,
    ) -> Template:
        """Save up to `max` of the session's first successful calls. Only `force` overwrites a template."""
        if max < 1:
            raise EkglogError(f"a template needs at least one call, so max cannot be {max}")
        # The log may hold a task, or a session that the store has let go, of exactly this name.
        events = opening_calls(self._layout, session, max)
        if not events and (whole := self._engine.read(lambda store: full_name(store.tables, session))):
            session, events = whole, opening_calls(self._layout, whole, max)
        summary = self._engine.read(lambda store: summary_of(store.tables, safe_name(session)))
        passed = [event for event in events if event.status == "success"][:max]
        if not passed:
            cause = "has no successful call" if events else "has no tool calls in the log"
            raise EkglogError(f"session {one_line(session)!r} {cause}; name another")
        type = type or session_type(((event.call.name, event.call.kind) for event in events), self._engine.settings)
        check_type(type)
        template = Template(
            name="-".join((type, *re.findall(r"\w+", safe_name(session))))[:60] if name is None else name,
            id=os.urandom(8).hex(),
            type=type,
            description=one_line(description or without_addresses(summary or ""), 500),
            tags=_tags(tags),
            session=safe_name(session),
            created_at=format_time(int(time.time())),
            calls=[_stored_call(event, self._layout.root) for event in passed],
        )
        self._save(template, force=force)
        return template

    def _save(self, template: Template, *, force: bool) -> None:
        path, mode = path_of(self._layout.templates, template.name), self._layout.file_mode()
        lock = self._layout.own("templates.lock")
        with trying_to("save the template"), safeguarding(self._layout), locked(lock, mode):
            if os.path.lexists(path) and not force:
                raise EkglogError(f"the template {template.name!r} exists; use another --name, or --force")
            os.makedirs(self._layout.templates, exist_ok=True)
            replace_file(path, template.serialized(), mode)

    def show(self, name: str) -> Template:
        template = load(self._layout.templates, name)
        usage = self._engine.read(lambda store: usage_of(store.tables, template.id))
        template.uses, template.successes, template.failures = usage.uses, usage.successes, usage.failures
        return template

    def list(self, type: str | None = None, *, tags: Iterable[str] = ()) -> Sequence[Template]:
        """List those of the type that have all the tags, by name. One that cannot be read is logged and left out."""
        if type is not None:
            check_type(type)
        folder, wanted, found = self._layout.templates, set(_tags(tags)), []
        for file in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            try:
                if file.endswith(".json") and not file.startswith("."):
                    found.append(self.show(file.removesuffix(".json")))
            except EkglogError as error:
                logging.getLogger("ekglog").warning("%s", error)
        return [template for template in found if type in (None, template.type) and wanted <= set(template.tags)]

    def get(self, type: str, *, tags: Iterable[str] = ()) -> Template | None:
        """Return the one whose uses went best, and among equals the least used. An untried one counts as even odds."""
        found = self.list(type, tags=tags)
        return min(found, key=lambda t: (-(t.successes + 1) / (t.successes + t.failures + 2), t.uses), default=None)

    def delete(self, name: str) -> None:
        with trying_to("delete the template"), safeguarding(self._layout):
            os.unlink(existing_path(self._layout.templates, name))

    def stats(self) -> dict[str, Any]:
        templates = self.list()
        types = Counter(template.type for template in templates)
        totals = {key: sum(getattr(each, key) for each in templates) for key in ("uses", "successes", "failures")}
        return {"total": len(templates), "by_type": {name: types[name] for name in SESSION_TYPES}, **totals}

    def inject(
        self, name: str, messages: Sequence[Message], *, format: str = "openai", session: str | None = None
    ) -> Sequence[Message]:
        """Return a copy of `messages` with the examples. The use is recorded, and judged by how `session` ends."""
        template = load(self._layout.templates, name)
        seeded = with_examples(messages, template.calls, format)
        self._record(kind="template_use", item=template.id, value=name, session=session)
        return seeded


def _tags(tags: Iterable[str]) -> list[str]:
    given = tags.split(",") if isinstance(tags, str) else tags
    return list(dict.fromkeys(filter(None, (one_line(tag, 60) for tag in given))))


def _stored_call(event: PreparedEvent, root: str) -> dict[str, Any]:
    """Return the call as it would be logged, with no e-mail address and with paths relative to the checkout."""
    checkout = (event.checkout or root).rstrip("/")
    line = encode({"status": "success", "args": anonymous(redact_value(event.written.get("args")))})
    args = orjson.loads(line).get("args", {})
    call = {
        "tool": event.call.tool,
        "args": {key: relative(value, checkout) if isinstance(value, str) else value for key, value in args.items()},
        "result": relative(excerpt(without_addresses(safe_log(event.log)), _RESULT_CHARS), checkout),
    }
    return call if event.batch is None else call | {"batch": f"{event.batch:08x}"}
