"""The HTML report. Every list and text in it has a cap, so its size does not grow with the log."""
