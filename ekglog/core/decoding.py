"""Turns bytes into text: UTF-8, UTF-16 and Windows-1252."""

import codecs
from json import detect_encoding
from typing import cast

# Give this as `errors`, and a byte that is not UTF-8 is read as Windows means it. Several programs append to one log,
# so no single encoding need fit a whole file.
AS_WINDOWS_1252 = "ekglog.windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    fault = cast(UnicodeDecodeError, error)
    return fault.object[fault.start : fault.end].decode("cp1252", "replace"), fault.end


codecs.register_error(AS_WINDOWS_1252, _as_windows_1252)


def decode_text(data: bytes) -> str:
    """Return the text of a file or a line, without its byte order mark."""
    return data.decode(detect_encoding(data), AS_WINDOWS_1252)
