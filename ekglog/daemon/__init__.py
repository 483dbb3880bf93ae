"""The watcher that keeps the published files current."""
