"""The formats that can be imported. To add one, write a module that defines a `Format` and list it here."""

from ekglog.clients.claude_code import transcript as claude_code_transcript
from ekglog.clients.codex import transcript as codex_transcript
from ekglog.clients.gemini_cli import transcript as gemini_cli_transcript
from ekglog.clients.pi import transcript as pi_transcript
from ekglog.importing import hermes, openai_messages, otel, own_events
from ekglog.readers.format import Format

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
