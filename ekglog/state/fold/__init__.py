"""Catching up: folding the lines that are new in the log into the store."""
