"""The formats that can be imported. To add one, write a module that defines a `Format` and list it here."""

from ekglog.adapters import claude_code_transcript
from ekglog.adapters.base import Format

# Detection tries them in this order.
FORMATS: dict[str, Format] = {format.name: format for format in (claude_code_transcript.FORMAT,)}
