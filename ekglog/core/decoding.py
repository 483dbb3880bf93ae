"""Turns bytes into text, in the encodings that the manual promises: UTF-8, UTF-16 and Windows-1252."""

# UTF-16 without a byte order mark is left out, because a few Windows-1252 bytes pass for it.
_TEXT_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UTF_16_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be"]
JSON_SAMPLE_BYTES = 32


def decode_text(data: bytes) -> str:
    """Return the text of a file or a line, without its byte order mark. Bytes that cannot be read become U+FFFD."""
    try:
        return data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        readings = _readings(data, _TEXT_ENCODINGS)
    # One character that was cut in half must not garble the sound UTF-8 around it.
    if not data.decode(errors="ignore").isascii():
        readings.pop("cp1252", None)
    return next(iter(readings.values()), None) or data.decode("utf-8-sig", "replace")


def utf_16_codec(json_start: bytes) -> str | None:
    """Return the codec for JSON that starts with these bytes if it is in UTF-16, and otherwise None."""
    size = min(len(json_start) // 2 * 2, JSON_SAMPLE_BYTES)
    # One of the two cuts may fall inside an emoji.
    for sample in (json_start[:size], json_start[: size - 2]):
        for codec, text in _readings(sample, _UTF_16_ENCODINGS).items():
            # Almost any bytes pass for unmarked UTF-16, but only the right reading has JSON's punctuation.
            if codec == "utf_16" or sum(map(text.count, '{}[]":, \r\n')) > 1:
                return codec
    return None


def _readings(data: bytes, encodings: list[str]) -> dict[str, str]:
    """Return the text under each encoding that fits, the likeliest first."""
    # The import takes longer than a whole run of the hook.
    from charset_normalizer import from_bytes

    # Error messages are full of symbols and terminal codes, so no reading is refused for looking untidy.
    matches = from_bytes(data, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False)
    return {match.encoding: str(match) for match in matches}
