"""Holds the workspace's methods for sharing its history with other hosts."""

from __future__ import annotations

import os
from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ekglog.core.errors import EkglogError, how_to_install
from ekglog.workspace.facade.base import WorkspaceBase

if TYPE_CHECKING:
    from ekglog.workspace.upkeep.health import LinkState

File = str | os.PathLike[str] | None


class LinkMethods(WorkspaceBase):
    def link(
        self,
        url: str,
        project: str,
        *,
        host: str | None = None,
        pull_only: bool = False,
        send_content: bool = False,
        creds: File = None,
        tls_ca: File = None,
        tls_cert: File = None,
        tls_key: File = None,
    ) -> LinkState:
        """Share events through a NATS broker from the next `sync` on. If it is away, `cause` says so, and it links.

        A refused login, or a stream that would drop events, is an error and leaves the earlier link as it was.
        """
        from ekglog.workspace.link.logins import read_creds, tls_context
        from ekglog.workspace.link.relay import Relay, link_state
        from ekglog.workspace.link.settings import new_link, save_link

        if not find_spec("nats"):
            raise EkglogError(f"linking needs the `nats` extra; {how_to_install('nats')}")
        files = {"creds": creds, "tls_ca": tls_ca, "tls_cert": tls_cert, "tls_key": tls_key}
        link = new_link(url, project, host, files, pull_only=pull_only, send_content=send_content)
        # A file that cannot work must not replace a link that does.
        read_creds(link)
        if tls_ca or tls_cert:
            tls_context(link)
        self.layout.create()
        link.roots, _ = self.engine.read_within(lambda store: list(store.progress["roots"]), 0.5)
        with closing(Relay(self.layout, link)) as relay:
            relay.exchange(only_check=True)
        save_link(self.layout, link)
        if not (state := link_state(self.layout)):
            raise EkglogError("the link was removed while it was being made")
        return state

    def unlink(self) -> bool:
        """End the link, and tell whether there was one. The log keeps the events that it has."""
        from ekglog.workspace.link.ledger import ledger_path, locked_ledger
        from ekglog.workspace.link.settings import is_linked, remove_link

        was_linked = remove_link(self.layout)
        if is_linked(self.layout):
            raise EkglogError("$EKGLOG_LINK_URL still links this workspace; unset it")
        if os.path.exists(ledger_path(self.layout)):
            with locked_ledger(self.layout) as ledger:
                ledger.state.removed = True
                ledger.save()
        return was_linked

    def _exchange(self) -> str | None:
        """Exchange events if there is a link, and return the cause if that failed."""
        from ekglog.workspace.link.settings import is_linked

        if not is_linked(self.layout):
            return None
        from ekglog.workspace.link.relay import exchange_once

        return exchange_once(self.layout)
