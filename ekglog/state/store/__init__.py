"""Derived state: keyed tables in SQLite, committed together with the log position."""
