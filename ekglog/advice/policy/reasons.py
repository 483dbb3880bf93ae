"""The backoffs in seconds, and the reasons for escalating, that both policies give."""

USUAL_BACKOFF = 30
ESCALATED_BACKOFF = 300
REPEATED = ("repeated_error_signature", "same task and error signature exceeded threshold")
MEMORY_LINKED = ("memory_linked_repeated_error_signature", "same errsig already recorded in memory incident")
