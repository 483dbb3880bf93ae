"""Puts the hook into coding clients' settings, and takes it out again."""

from ekglog.clients.install.installer import Change, Installation, remove_hooks
from ekglog.clients.install.listing import InstalledHook, installed_hooks

__all__ = ["Change", "Installation", "InstalledHook", "installed_hooks", "remove_hooks"]
