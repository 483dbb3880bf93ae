"""Connects other programs. Each module imports its own optional dependency, so this one imports nothing."""
