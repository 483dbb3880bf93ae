"""Remembers the project's checks: what was already failing, what passes, and how long it takes."""
