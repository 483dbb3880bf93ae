"""The readers that clients and importable formats share. This file imports nothing, for the hook's sake."""
