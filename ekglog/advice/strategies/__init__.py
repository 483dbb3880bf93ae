"""Learning across tasks and agents: strategies, similar tasks, and the slow consolidation."""
