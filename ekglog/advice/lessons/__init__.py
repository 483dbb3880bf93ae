"""The learner: which mistakes recur across sessions, what fixes them, and how to tell an agent."""
