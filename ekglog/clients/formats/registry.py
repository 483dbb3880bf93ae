"""The formats that can be imported. A client's comes from the registry, and any other is listed here."""

from ekglog.clients import REGISTRY
from ekglog.clients.formats import hermes, openai_messages, otel, own_events

_OF_CLIENTS = [client.format() for client in REGISTRY]
# Detection tries them in this order, which runs from the most distinctive to the least.
_IN_ORDER = (hermes.FORMAT, *_OF_CLIENTS, otel.FORMAT, openai_messages.FORMAT, own_events.FORMAT)
FORMATS = {format.name: format for format in _IN_ORDER}
ALIASES = {alias: format.name for format in FORMATS.values() for alias in format.aliases}
