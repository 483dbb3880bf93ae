"""Relays the log between the hosts of one project. The local log stays the truth."""
