"""What a tool call does, whatever the client calls it: its kind, its target, and whether two calls are the same."""
