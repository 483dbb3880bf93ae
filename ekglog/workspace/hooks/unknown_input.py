"""Tells `ekglog status` of input that the hook did not understand, and so did not record."""

from contextlib import suppress

from ekglog.clients import Client, hooked_clients
from ekglog.clients.contract import understood
from ekglog.clients.hooks import event_name
from ekglog.clients.readers.values import Record
from ekglog.core.errors import EkglogError
from ekglog.core.hook_faults import last_fault, note_fault
from ekglog.core.layout import Layout, checkout_root

_NAMED_FIELDS = 12


def note_misfit(client: Client, payload: Record, start: str, layout: Layout) -> None:
    """Note a fault, unless the input is from a client that also runs these hooks, and whose own hooks record it."""
    if (sender := _borrower(client, payload)) is None:
        fields = ", ".join(sorted(payload)[:_NAMED_FIELDS]) or "none"
        fault = (
            f"the {client.name} hook recorded nothing, as it did not understand its input, which may be another "
            f"client's or a newer version's (event: {event_name(payload)[:40] or 'none'}; fields: {fields})"
        )
    elif _has_hooks(sender, checkout_root(start) or layout.root):
        return
    else:
        fault = (
            f"{sender.name} ran the hooks of {client.name}, which record nothing for it; "
            f"run `ekglog init --agent {sender.name}`"
        )
    if not ((last := last_fault(layout)) and last.error == fault):
        note_fault(layout.root, fault)


def _borrower(client: Client, payload: Record) -> Client | None:
    """Return the client whose input this is, among those that are known to run the hooks of `client`."""
    for other in hooked_clients().values():
        if client.name in getattr(other.package(), "RUNS_HOOKS_OF", ()) and understood(other.hook(), payload):
            return other
    return None


def _has_hooks(client: Client, project: str) -> bool:
    settings = client.settings()
    for scope in ("project", "local", "user"):
        with suppress(EkglogError):
            if settings.open(settings.settings_path(scope, project)).commands():
                return True
    return False
