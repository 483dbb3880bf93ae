"""Holds small helpers that every layer may use. Nothing is imported here, because the hook pays for every import."""
