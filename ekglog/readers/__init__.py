"""The readers that clients and importable formats share. Nothing is imported here, because the hook would pay for it."""
