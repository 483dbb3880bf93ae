"""Understands one event: its command, its error's signature and its category. Nothing here reads or writes a file."""
