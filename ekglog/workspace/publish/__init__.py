"""The files that ekglog writes for agents and people to read."""
