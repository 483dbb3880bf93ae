"""Serves a workspace over HTTP. Every module here but `address` needs the `serve` extra."""
