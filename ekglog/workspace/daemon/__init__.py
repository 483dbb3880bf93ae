"""Runs the daemon, which keeps the published files current."""
