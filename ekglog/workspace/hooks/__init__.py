"""Answers a coding client's hook."""
