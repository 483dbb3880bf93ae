"""The formats that can be imported. A client's comes from the registry, and any other is listed here."""

from ekglog.clients import REGISTRY
from ekglog.clients.formats import hermes, openai_messages, otel, own_events
from ekglog.clients.readers.format import Format

CLIENT_FORMATS = {format.name: format for format in (client.format() for client in REGISTRY)}
# Detection tries them in this order, which runs from the most distinctive to the least.
FORMATS: dict[str, Format] = {
    format.name: format
    for format in (
        hermes.FORMAT,
        *CLIENT_FORMATS.values(),
        otel.FORMAT,
        openai_messages.FORMAT,
        own_events.FORMAT,
    )
}
ALIASES = {alias: format.name for format in FORMATS.values() for alias in format.aliases}
