"""Holds what every layer uses: the event, the settings, errors, files, trust and redaction."""
