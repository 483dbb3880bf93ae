"""From state to answers: what a task should do next, and which provider to use."""
