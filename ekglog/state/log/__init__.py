"""The log on disk: appending to it, decoding its lines, and following it through rotation."""
