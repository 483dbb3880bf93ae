"""The formats that can be imported. To add one, write a module that defines a `Format` and list it here."""

from ekglog.adapters import (
    claude_code_transcript,
    codex_transcript,
    gemini_cli_transcript,
    hermes,
    openai_messages,
    otel,
    own_events,
    pi_transcript,
)
from ekglog.adapters.base import Format

# Detection tries them in this order, which runs from the most distinctive to the least.
FORMATS: dict[str, Format] = {
    format.name: format
    for format in (
        hermes.FORMAT,
        codex_transcript.FORMAT,
        gemini_cli_transcript.FORMAT,
        claude_code_transcript.FORMAT,
        pi_transcript.FORMAT,
        otel.FORMAT,
        openai_messages.FORMAT,
        own_events.FORMAT,
    )
}
ALIASES = {"openclaw": "pi", "otlp": "otel", "gemini": "gemini-cli", "events": "ekglog"}
