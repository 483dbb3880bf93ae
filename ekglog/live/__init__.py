"""What to record and what to say at each point of an agent's session. It never touches stdin or stdout."""

# A denial's reason starts with this, so that the denied call is recorded as cancelled and adds no strike.
DENIAL = "ekglog stopped this call"
