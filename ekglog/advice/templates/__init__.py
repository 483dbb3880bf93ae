"""Session templates: the opening calls of a good session, replayed to seed a new one."""
