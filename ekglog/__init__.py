"""A memory for failure, for AI agents."""

__version__ = "0.1.0"
