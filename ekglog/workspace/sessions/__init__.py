"""What to record and what to say at each point of an agent's session. It never touches stdin or stdout."""
