"""Holds small helpers that every layer may use. Nothing is imported here, because the hook pays for every import."""

# The hook sets this as it starts, so that later imports can favour a quick start over speed in bulk.
is_hook_process = False
