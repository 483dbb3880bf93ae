"""Turns OpenTelemetry spans into events, for the importer and the server alike."""
