"""Words the fault for input that the hook did not understand, and so did not record."""

from contextlib import suppress

from ekglog.clients import Client, hooked_clients
from ekglog.clients.hooks import event_name
from ekglog.clients.readers.values import Record
from ekglog.core.errors import EkglogError

_NAMED_FIELDS = 12


def misfit(name: str, payload: Record, project: str) -> str:
    """Return the fault, or "" if the input is from a client that also runs these hooks and has its own as well."""
    for sender in hooked_clients().values():
        if name in sender.hook().runs_hooks_of and sender.hook().recognises(payload):
            remedy = f"run `ekglog init --agent {sender.name}`"
            fault = f"{sender.name} ran the hooks of {name}, which record nothing for it; {remedy}"
            return "" if _has_hooks(sender, project) else fault
    fields = ", ".join(sorted(payload)[:_NAMED_FIELDS]) or "none"
    return (
        f"the {name} hook recorded nothing, as it did not understand its input, which may be another "
        f"client's or a newer version's (event: {event_name(payload)[:40] or 'none'}; fields: {fields})"
    )


def _has_hooks(client: Client, project: str) -> bool:
    settings = client.settings()
    for scope in ("project", "local", "user"):
        with suppress(EkglogError):
            if settings.open(settings.settings_path(scope, project)).commands():
                return True
    return False
