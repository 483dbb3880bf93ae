"""Puts the lower layers to work on one folder: the facade, live sessions, the daemon and the published files."""
