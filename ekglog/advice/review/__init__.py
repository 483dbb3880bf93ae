"""Lets the user's own agent write lessons: the dossier that it reads, and the trial of what it proposes."""
