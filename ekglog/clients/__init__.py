"""Agent clients' records, turned into events. Nothing is imported here, because a hook pays for every import."""
